#include <cstdio>
#include <cstdlib>

#include "backends/cuda/robots/gpu_under_test.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::testing {

void require_gpu() {
  constexpr int kSkipped = 77;
  const gpu::LibraryInfo driver = gpu::diagnose().driver;
  if (driver.usable) return;
  std::printf("skipped: %s\n", driver.problem.c_str());
  std::exit(kSkipped);
}

// Hardware reports its faults as errors of the calls.
void check_no_findings() {}

}  // namespace dynjit::testing
