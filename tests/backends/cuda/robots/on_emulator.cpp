#include "backends/cuda/robots/gpu_under_test.hpp"
#include "emulator/emulator.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {

void require_gpu() { REQUIRE(cuInit(0) == CUDA_SUCCESS); }

void check_no_findings() {
  for (const emulator::Finding& finding : emulator::findings()) FAIL(finding.message);
}

}  // namespace dynjit::testing
