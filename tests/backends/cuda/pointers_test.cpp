// Which memory `launch` takes on a machine with two GPUs.
#include "backends/cuda/emulated_gpu.hpp"

namespace dynjit::testing {
namespace {

TEST_CASE("launch refuses another GPU's memory by name, unless peer access reaches it") {
  const EmulatedGpu gpu({.devices = {{90}, {90}}});
  const Toy toy;
  const HostContext other(HostContext::primary, 1);
  const DeviceToyArrays far({toy, {4}});
  const HostContext host(HostContext::primary, 0);
  DeviceToyArrays arrays({toy, {4}});
  arrays.inputs[1] = far.inputs[1];
  const auto runner = prepare_toy(toy);
  const auto scratch = runner->make_scratch(Extents{4});
  const auto launch = [&] { runner->launch(arrays.batch(), *scratch, host.stream); };

  CHECK_THAT(message_of(Code::invalid_argument, launch),
             ContainsSubstring("c is in the memory of device 1, but the kernel is on device 0"));
  REQUIRE_CUDA(cuCtxEnablePeerAccess(other.handle, 0));
  launch();
  CHECK(arrays.hold_the_result(host.stream));
}

TEST_CASE("launch takes managed and pinned memory, whichever GPU allocated it") {
  const EmulatedGpu gpu({.devices = {{90}, {90}}});
  const Toy toy;
  const ToyArrays<float> values(toy, {4});
  const HostContext other(HostContext::primary, 1);
  CUdeviceptr managed = 0;
  void* pinned = nullptr;
  REQUIRE_CUDA(cuMemAllocManaged(&managed, values.x.size() * sizeof(float), CU_MEM_ATTACH_GLOBAL));
  REQUIRE_CUDA(cuMemAllocHost(&pinned, values.c.size() * sizeof(float)));
  std::ranges::copy(values.x, reinterpret_cast<float*>(managed));
  std::ranges::copy(values.c, static_cast<float*>(pinned));

  const HostContext host(HostContext::primary, 0);
  DeviceToyArrays arrays(values);
  arrays.inputs[0].data = reinterpret_cast<void*>(managed);
  arrays.inputs[1].data = pinned;
  const auto runner = prepare_toy(toy);
  runner->launch(arrays.batch(), *runner->make_scratch(Extents{4}), host.stream);
  CHECK(arrays.hold_the_result(host.stream));
  REQUIRE_CUDA(cuMemFree(managed));
  REQUIRE_CUDA(cuMemFreeHost(pinned));
}

}  // namespace
}  // namespace dynjit::testing
