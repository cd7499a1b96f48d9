// Running on host arrays, launch shapes and workspaces.
#include <set>
#include <thread>

#include "backends/cuda/emulated_gpu.hpp"

namespace dynjit::testing {
namespace {

TEMPLATE_TEST_CASE("run takes any batch, strides and shared rows", "", float, double) {
  const EmulatedGpu gpu;
  const Toy toy{.timed = GENERATE(false, true), .dtype = sizeof(TestType) == 4 ? Dtype::f32 : Dtype::f64};
  const auto runner = prepare_toy(toy, {.tier = GENERATE(Tier::shared, Tier::minimal), .autotune = false});
  CHECK(runner->executor().kind == ExecutorKind::cuda);
  for (const std::int64_t batch : {1, 31, 33, 5000}) {
    const Extents extents = {batch, toy.timed ? 1 + batch % 3 : 0};
    CAPTURE(batch, toy.timed);
    CHECK(ToyArrays<TestType>(toy, extents).run(*runner));
    CHECK(ToyArrays<TestType>(toy, extents, 3, true).run(*runner));
  }
}

TEST_CASE("run with no steps writes nothing") {
  const EmulatedGpu gpu;
  const Toy toy{.timed = true};
  CHECK(ToyArrays<float>(toy, {7, 0}, 2).run(*prepare_toy(toy)));
}

TEST_CASE("a large batch goes in chunks that overlap, through bounded memory") {
  const EmulatedGpu gpu;
  const Toy toy{.width = 64};
  const auto runner = prepare_toy(toy, {.tier = Tier::minimal, .autotune = false});
  emulator::clear_logs();
  CHECK(ToyArrays<float>(toy, {17001}, 1, true).run(*runner));

  std::set<CUstream> streams;
  for (const emulator::Launch& launch : emulator::launches()) streams.insert(launch.stream);
  CHECK(emulator::launches().size() > 3);
  CHECK(streams.size() == 3);
  int launches_before_any_wait = 0;
  for (const emulator::Call& call : emulator::calls()) {
    if (call.name.ends_with("Synchronize")) break;
    launches_before_any_wait += call.name == "cuLaunchKernel";
  }
  CHECK(launches_before_any_wait == 3);

  const emulator::Resources before = emulator::live_resources();
  CHECK(before.host_allocations == 3);
  emulator::set_execution(false);
  emulator::clear_logs();
  ToyArrays<float>(toy, {50000}, 1, true).run(*runner);
  CHECK(emulator::live_resources() == before);
  CHECK(emulator::count_calls("cuMemAlloc") == 0);
}

TEST_CASE("kernels share their staging buffers, which can be released and made again") {
  const EmulatedGpu gpu;
  const Toy other{.gain = 3};
  const auto first = prepare_toy({});
  const auto second = prepare_toy(other);
  CHECK(computes(*first, {}));
  CHECK(computes(*second, other));
  CHECK(emulator::live_resources().host_allocations == 1);
  cuda::release_unused();
  CHECK(emulator::live_resources() == emulator::Resources{.primary_retains = 1, .modules = 2});
  CHECK(computes(*first, {}));
}

TEST_CASE("threads run one kernel at once") {
  const EmulatedGpu gpu;
  const Toy toy;
  const auto runner = prepare_toy(toy, {.tier = Tier::minimal, .autotune = false});
  std::atomic<int> correct = 0;
  {
    std::vector<std::jthread> threads(6);
    for (int i = 0; i < 6; ++i) {
      threads[i] = std::jthread([&, i] {
        for (int round = 1; round <= 10; ++round) correct += computes(*runner, toy, 17 * round + i);
      });
    }
  }
  CHECK(correct == 60);
}

TEST_CASE("a workspace grows with the resident blocks, and only the tape with the batch") {
  EmulatedGpu gpu;
  const GpuOptions spilled = {.tier = Tier::minimal, .block_size = 1024};
  const auto bytes = [](const Toy& toy, const GpuOptions& options, Extents capacity) {
    return static_cast<std::int64_t>(prepare_toy(toy, options)->make_scratch(capacity)->bytes());
  };
  const std::int64_t block_bytes = 32 * 8 * 4;
  CHECK(bytes({.width = 8}, kUntuned, {1 << 30}) == 0);
  CHECK(bytes({.width = 8}, spilled, {33}) == 2 * block_bytes);
  CHECK(bytes({.width = 8}, spilled, {1 << 30}) == bytes({.width = 8}, spilled, {1000}));
  CHECK(bytes({.width = 8}, spilled, {1 << 30}) <= 4 * 2 * block_bytes);
  CHECK(bytes({.width = 8, .timed = true}, kUntuned, {1000, 7}) == 1000 * 7 * 8 * 4);

  gpu.restart({.devices = {{.memory_bytes = 3 * 32 * block_bytes}}});
  CHECK(bytes({.width = 8}, spilled, {1 << 30}) == 3 * block_bytes);
}

TEST_CASE("what does not fit in memory is refused with its size") {
  const EmulatedGpu gpu({.devices = {{.memory_bytes = 1 << 20}}});
  const Toy toy{.timed = true};
  const auto runner = prepare_toy(toy, {});
  CHECK_THAT(message_of(Code::out_of_memory,
                        [&] {
                          runner->make_scratch(Extents{100000, 10});
                        }),
             ContainsSubstring("needs 20000000 bytes"));
  const std::int64_t huge = std::int64_t{1} << 40;
  CHECK_THAT(message_of(Code::limit_exceeded,
                        [&] {
                          runner->make_scratch(Extents{huge, huge});
                        }),
             ContainsSubstring("smaller batch"));
  CHECK(computes(*runner, toy));
}

TEST_CASE("each tier has its budget of shared memory") {
  const EmulatedGpu gpu;
  const Toy toy{.width = 600};
  const auto shared_bytes = [&](GpuOptions options) {
    options.autotune = false;
    const auto runner = prepare_toy(toy, options);
    CHECK(computes(*runner, toy, 2));
    return emulator::launches().back().shared_bytes;
  };
  CHECK(shared_bytes({}) == 76800);
  CHECK(shared_bytes({.shared_budget = 76799}) == 0);
  CHECK(shared_bytes({.tier = Tier::lite}) == 0);
  CHECK(shared_bytes({.tier = Tier::lite, .samples_per_block = 16}) == 38400);
  CHECK(shared_bytes({.tier = Tier::minimal, .samples_per_block = 1}) == 0);
}

TEST_CASE("options that no launch could follow are refused before anything is compiled") {
  const EmulatedGpu gpu;
  const Toy toy;
  const auto refusal = [&](const GpuOptions& options) {
    return message_of(Code::invalid_argument, [&] { prepare_toy(toy, options); });
  };
  for (const int samples : {-1, 3, 64})
    CHECK_THAT(refusal({.samples_per_block = samples}), ContainsSubstring("16 or 32"));
  for (const int size : {-32, 31, 257})
    CHECK_THAT(refusal({.block_size = size}), ContainsSubstring("32 to 256 threads"));
  CHECK_THAT(refusal({.tier = Tier::minimal, .block_size = 1025}), ContainsSubstring("32 to 1024 threads"));
  CHECK_THAT(refusal({.shared_budget = -1}), ContainsSubstring("shared_budget is -1"));
  CHECK_THAT(refusal({.expected_batch = -1}), ContainsSubstring("expected_batch is -1"));
  CHECK(*toy.generations == 0);
}

}  // namespace
}  // namespace dynjit::testing
