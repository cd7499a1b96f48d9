// Everything in dynjit::gpu works on the model's device, unless the kernel's options name another.
#include "backends/cuda/emulated_gpu.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::testing {
namespace {

TEST_CASE("compiling, emitting and tuning take the model's device") {
  const EmulatedGpu gpu({.devices = {{90}, {75}}, .execute = false});
  const Model model = Model::load(DYNJIT_SOURCE_DIR "/examples/robots/arm.urdf", {.executor = Executor::cuda(1)});
  const char* const algorithm = "inverse_dynamics";

  CHECK(gpu::compile(model, algorithm, Dtype::f32).architecture == "sm_75");
  CHECK(gpu::compile(model, algorithm, Dtype::f32, {.executor = Executor::cuda(0)}).architecture == "sm_90");
  CHECK(gpu::tune(model, algorithm, Dtype::f32, {}, {.budget_seconds = 0, .batches = {1 << 16}}).device ==
        "Emulated GPU (sm_75)");

  const Model astray = Model::load(DYNJIT_SOURCE_DIR "/examples/robots/arm.urdf", {.executor = Executor::cuda(2)});
  CHECK_THAT(message_of(Code::unavailable, [&] { gpu::cuda_source(astray, algorithm, Dtype::f32); }),
             ContainsSubstring("no CUDA device 2"));
}

}  // namespace
}  // namespace dynjit::testing
