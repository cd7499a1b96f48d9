// Living inside a program that uses CUDA itself: contexts, streams, graphs and failures.
#include <set>
#include <thread>
#include <utility>

#include "backends/cuda/emulated_gpu.hpp"
#include "backends/cuda/graph.hpp"
#include "backends/cuda/tune/tuner.hpp"

namespace dynjit::testing {
namespace {

constexpr GpuOptions kWithWorkspace = {.tier = Tier::minimal, .autotune = false};

TEST_CASE("launch works on the caller's stream and strided arrays, and only launches") {
  const EmulatedGpu gpu;
  const HostContext host;
  const Toy toy{.timed = true};
  const auto runner = prepare_toy(toy, kWithWorkspace);
  const auto scratch = runner->make_scratch(Extents{100, 5});
  DeviceToyArrays arrays({toy, {70, 4}, 3, true});

  for (const bool first : {true, false}) {
    emulator::clear_logs();
    runner->launch(arrays.batch(), *scratch, host.stream);
    std::set<std::string> calls;
    for (const emulator::Call& call : emulator::calls()) calls.insert(call.name);
    CHECK(calls.erase("cuPointerGetAttributes") == (first ? 1 : 0));
    CHECK(calls == std::set<std::string>{"cuDevicePrimaryCtxGetState", "cuCtxGetId", "cuCtxPushCurrent",
                                         "cuStreamIsCapturing", "cuLaunchKernel", "cuCtxPopCurrent"});
    CHECK(arrays.hold_the_result(host.stream));
    CHECK(emulator::launches().at(0).stream == host.stream);
  }
}

TEST_CASE("launch refuses pointers that would fault") {
  const EmulatedGpu gpu;
  const HostContext host;
  const auto runner = prepare_toy({});
  const auto scratch = runner->make_scratch(Extents{4});
  DeviceToyArrays arrays({{}, {4}});
  const auto refusal = [&] {
    return message_of(Code::invalid_argument, [&] { runner->launch(arrays.batch(), *scratch, nullptr); });
  };
  std::array<float, 20> on_the_host{};
  arrays.outputs[0].data = on_the_host.data();
  CHECK_THAT(refusal(), ContainsSubstring("y is not in GPU memory"));
  arrays.inputs[1].data = static_cast<const char*>(arrays.inputs[1].data) + 2;
  CHECK_THAT(refusal(), ContainsSubstring("c starts at") && ContainsSubstring("multiple of 4"));
  CHECK(current_context() == host.handle);
}

TEST_CASE("a launch is captured and replayed, even after its kernel and workspace are gone") {
  const EmulatedGpu gpu;
  const HostContext host;
  const Toy toy;
  DeviceToyArrays arrays({toy, {70}});
  auto runner = prepare_toy(toy, {.tier = Tier::minimal});
  auto scratch = runner->make_scratch(Extents{70});
  emulator::clear_logs();
  const Graph graph(host.stream, [&] { runner->launch(arrays.batch(), *scratch, host.stream); });
  CHECK_FALSE(arrays.hold_the_result(host.stream));
  graph.replay(host.stream);
  CHECK(arrays.hold_the_result(host.stream));

  scratch.reset();
  runner.reset();
  for (int i = 0; i < 70; ++i) prepare_toy(toy, kWithWorkspace)->make_scratch(Extents{70});
  CHECK(emulator::live_resources().modules < 10);
  graph.replay(host.stream);
  CHECK(arrays.hold_the_result(host.stream));
  CHECK(emulator::launches().size() == 2);
}

TEST_CASE("a capture survives a garbage collector, and another thread that prepares, tunes and runs") {
  const EmulatedGpu gpu;
  const HostContext host;
  const Toy toy;
  DeviceToyArrays arrays({toy, {9}});
  const auto runner = prepare_toy(toy);
  const auto scratch = runner->make_scratch(Extents{9});
  auto garbage = prepare_toy(toy, kWithWorkspace);
  auto garbage_scratch = garbage->make_scratch(Extents{9});

  bool other_thread_computed = false;
  const Graph graph(host.stream, [&] {
    garbage_scratch.reset();
    garbage.reset();
    std::jthread([&] { other_thread_computed = computes(*prepare_toy(toy, {}), toy); }).join();
    runner->launch(arrays.batch(), *scratch, host.stream);
  });
  graph.replay(host.stream);
  CHECK(arrays.hold_the_result(host.stream));
  CHECK(other_thread_computed);
}

TEST_CASE("a kernel lives in the caller's own context, and works from threads that have none") {
  const EmulatedGpu gpu;
  const HostContext host(HostContext::created);
  const Toy toy;
  DeviceToyArrays arrays({toy, {40}});
  {
    const auto runner = prepare_toy(toy, {});
    const auto scratch = runner->make_scratch(Extents{40});
    CHECK(current_context() == host.handle);
    CHECK(emulator::count_calls("cuDevicePrimaryCtxRetain") == 0);

    CUcontext left_behind = host.handle;
    std::jthread([&] {
      runner->launch(arrays.batch(), *scratch, host.stream);
      cuCtxGetCurrent(&left_behind);
    }).join();
    CHECK(left_behind == nullptr);
    CHECK(arrays.hold_the_result(host.stream));
    CHECK(computes(*runner, toy));
  }
  cuda::release_unused();
  CHECK(emulator::live_resources().modules == 0);
  CHECK(current_context() == host.handle);
}

TEST_CASE("a kernel outlives the caller's hold on the primary context, but not a context of the caller's own") {
  const EmulatedGpu gpu;
  std::shared_ptr<Runner> in_primary;
  std::shared_ptr<Runner> in_created;
  CUcontext destroyed = nullptr;
  {
    const HostContext primary;
    in_primary = prepare_toy({});
    const HostContext created(HostContext::created);
    in_created = prepare_toy({});
    destroyed = created.handle;
    CHECK(emulator::live_resources().primary_retains == 2);
  }
  CHECK(computes(*in_primary, {}));
  CHECK(current_context() == nullptr);
  cuda::release_unused();  // It must not give the driver the dangling handle.

  // Using the kernel is defined only once a new context has taken over that handle.
  const HostContext successor(HostContext::created);
  REQUIRE(successor.handle == destroyed);
  CHECK_THAT(message_of(Code::device, [&] { computes(*in_created, {}); }), ContainsSubstring("has been destroyed"));
  CHECK(computes(*prepare_toy({}), {}));
}

TEST_CASE("a reset of the primary context ends its kernels, and new ones work") {
  const EmulatedGpu gpu;
  std::optional<HostContext> host;
  if (GENERATE(false, true)) {  // As cudaDeviceReset finds it: current to the thread.
    host.emplace();
    REQUIRE_CUDA(cuStreamDestroy(std::exchange(host->stream, nullptr)));
  }
  const auto before = prepare_toy({});
  const auto refusal = [&] { return message_of(Code::device, [&] { computes(*before, {}); }); };
  CHECK(computes(*before, {}));
  REQUIRE_CUDA(cuDevicePrimaryCtxReset(0));
  CHECK_THAT(refusal(), ContainsSubstring("destroyed or reset"));
  if (GENERATE(false, true)) cuda::release_unused();

  CHECK(computes(*prepare_toy({}), {}));
  CHECK_THAT(refusal(), ContainsSubstring("destroyed or reset"));
  CHECK(current_context() == (host ? host->handle : nullptr));
}

TEST_CASE("a kernel's stack is reserved when it is loaded, and the limit never falls") {
  const EmulatedGpu gpu;
  const HostContext host;
  const auto stack_limit = [] {
    std::size_t bytes = 0;
    REQUIRE_CUDA(cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE));
    return bytes;
  };
  prepare_toy({});
  CHECK(emulator::count_calls("cuCtxSetLimit") == 0);

  const Toy deep{.frame_bytes = 4000};
  CHECK_FALSE(launch_for(*prepare_toy(deep), deep, 10).grew_stack);
  CHECK(stack_limit() >= 4000);
  REQUIRE_CUDA(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 9000));
  const auto runner = prepare_toy(deep);
  CHECK(stack_limit() == 9000);

  REQUIRE_CUDA(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1024));
  CHECK(launch_for(*runner, deep, 10).grew_stack);
  REQUIRE_CUDA(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1024));
  emulator::fail_call("cuCtxSetLimit", CUDA_ERROR_OUT_OF_MEMORY);
  CHECK_THAT(message_of(Code::out_of_memory, [&] { prepare_toy(deep); }), ContainsSubstring("bytes of stack"));
}

TEST_CASE("each GPU gets its own kernel, whichever context is current") {
  EmulatedGpu gpu({.devices = {{90}, {75}}});
  const HostContext host(HostContext::primary, 0);
  const Toy toy;
  const auto first = prepare_toy(toy, kUntuned, 0);
  const auto second = prepare_toy(toy, kUntuned, 1);
  CHECK(computes(*second, toy));
  CHECK(computes(*first, toy));
  CHECK(emulator::launches().at(0).device == 1);
  CHECK(emulator::launches().at(1).device == 0);
  CHECK(current_context() == host.handle);

  const HostContext other(HostContext::primary, 1);
  const DeviceToyArrays arrays({toy, {4}});
  CHECK_THAT(message_of(Code::invalid_argument,
                        [&] { second->launch(arrays.batch(), *second->make_scratch(Extents{4}), host.stream); }),
             ContainsSubstring("the stream belongs to another CUDA context"));
  gpu.expected_findings = 1;
}

TEST_CASE("a sticky error stops the work and says what to do") {
  const EmulatedGpu gpu;
  {
    const auto runner = prepare_toy({});
    emulator::fail_call("cuLaunchKernel", CUDA_ERROR_ILLEGAL_ADDRESS);
    for (int i = 0; i < 2; ++i) {
      CHECK_THAT(message_of(Code::device, [&] { computes(*runner, {}); }), ContainsSubstring("restart the process"));
    }
    CHECK(emulator::count_calls("cuLaunchKernel") == 1);
  }
  CHECK_THAT(message_of(Code::device, cuda::release_unused), ContainsSubstring("restart the process"));
}

/// Fails each driver call of `scenario` in turn, and returns the names of those that were failed.
std::set<std::string> fail_each_call(const std::function<void()>& before, const std::function<void()>& scenario) {
  std::set<std::string> failed;
  for (std::int64_t n = 1;; ++n) {
    before();
    const emulator::Resources held = emulator::live_resources();
    CUcontext context = current_context();
    emulator::clear_logs();
    emulator::fail_call(n);
    std::string message;
    try {
      scenario();
      cuda::release_unused();
    } catch (const Error& error) {
      message = error.what();
    }
    if (emulator::cancel_failures() > 0) {
      REQUIRE(message.empty());
      return failed;
    }
    const std::string name = emulator::calls().at(n - 1).name;
    CAPTURE(n, name);
    failed.insert(name);
    REQUIRE_THAT(message, ContainsSubstring(name) && ContainsSubstring("CUDA_ERROR_UNKNOWN") &&
                              ContainsSubstring("dynjit doctor"));
    cuda::release_unused();
    REQUIRE(emulator::live_resources() == held);
    REQUIRE(current_context() == context);
  }
}

void forget_tunings() {
  for (const CacheEntry& entry : Cache().list()) {
    if (entry.variant.starts_with("tuning-")) std::filesystem::remove(entry.path);
  }
}

TEST_CASE("a failure of each driver call in turn gives a clear error and leaks nothing") {
  const EmulatedGpu gpu({.execute = false});
  REQUIRE_CUDA(cuInit(0));
  const Toy toy{.timed = true};
  const auto nothing = [] {};

  SECTION("preparing and running") {
    const auto failed = fail_each_call(nothing, [&] { computes(*prepare_toy(toy, kWithWorkspace), toy); });
    for (const char* name : {"cuInit", "cuModuleLoadData", "cuMemAllocHost", "cuLaunchKernel", "cuMemFree",
                             "cuModuleUnload", "cuDevicePrimaryCtxRelease"}) {
      CHECK(failed.contains(name));
    }
  }
  SECTION("launching in the caller's context") {
    const HostContext host(GENERATE(HostContext::primary, HostContext::created));
    const DeviceToyArrays arrays({toy, {4, 2}});
    const auto failed = fail_each_call(nothing, [&] {
      const auto runner = prepare_toy(toy, kWithWorkspace);
      runner->launch(arrays.batch(), *runner->make_scratch(Extents{4, 2}), host.stream);
    });
    CHECK(failed.contains("cuStreamIsCapturing"));
  }
  SECTION("tuning") {
    emulator::set_timing([](const emulator::Launch&) { return 100.0; });  // So that few launches warm the clocks.
    const GpuOptions fixed = {.tier = Tier::minimal, .samples_per_block = 4, .block_size = 64};
    const auto failed = fail_each_call(nothing, [&] { cuda::tune(toy.recipe(), 0, fixed, {.batches = {8}}); });
    CHECK(failed.contains("cuEventElapsedTime"));
  }
  SECTION("tuning while preparing") {
    for (const char* name :
         {"cuStreamCreate", "cuEventCreate", "cuMemAlloc", "cuLaunchKernel", "cuEventElapsedTime", "cuEventDestroy"}) {
      forget_tunings();
      emulator::fail_call(name);
      CHECK_THAT(message_of(Code::device, [&] { prepare_toy(toy, {}); }), ContainsSubstring(name));
    }
  }
}

}  // namespace
}  // namespace dynjit::testing
