// Stands in for x86/ on other processors.
#include "backends/cpu/executor.hpp"
#include "support/fail.hpp"

namespace dynjit::cpu {

std::optional<std::string> why_unavailable(VectorUnit) {
  return "the cpu executor generates x86-64 code only; choose the cuda or the reference executor";
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the x86 version moves from it
std::shared_ptr<Runner> prepare(Signature, const ir::Program&, Executor executor) {
  fail(Code::unavailable, "{}", *why_unavailable(executor.vector_unit));
}

}  // namespace dynjit::cpu
