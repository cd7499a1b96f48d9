// Which layout serves a batch, and which calls may compile one.
#include <cstring>
#include <future>

#include "backends/cuda/compile/ahead_of_time.hpp"
#include "backends/cuda/compile/layout.hpp"
#include "backends/cuda/emulated_gpu.hpp"
#include "backends/cuda/tune/tuner.hpp"

namespace dynjit::testing {
namespace {

constexpr std::int64_t kTiny = 8;
constexpr std::int64_t kMiddling = 1000;
constexpr std::int64_t kLarge = 20000;

std::shared_ptr<Runner> adapting(const cuda::Recipe& recipe, GpuOptions options = {}) {
  options.autotune = false;
  return cuda::prepare(recipe, Executor::cuda(), options);
}

std::int64_t samples_suiting(std::int64_t batch) { return cuda::kBatchRanges[cuda::range_of(batch)].max_samples; }

/// Of a toy whose arena is in shared memory.
std::int64_t samples_of(const emulator::Launch& launch, const Toy& toy) {
  return launch.shared_bytes / toy.width / static_cast<std::int64_t>(sizeof(float));
}

std::int64_t samples_in_run(const Runner& runner, const Toy& toy, std::int64_t batch) {
  CHECK(computes(runner, toy, batch));
  return samples_of(emulator::launches().back(), toy);
}

TEST_CASE("run compiles the layout for its batch on first use, and only that") {
  const EmulatedGpu gpu;
  const Toy toy;
  const auto runner = adapting(toy.recipe(), {.first_batch = kTiny});
  int layouts = 0;
  for (const std::int64_t batch : {kTiny, kLarge, kMiddling}) {
    CHECK(runner->would_compile(batch) == (batch != kTiny));
    CHECK(samples_in_run(*runner, toy, batch) == samples_suiting(batch));
    CHECK(samples_in_run(*runner, toy, batch + 1) == samples_suiting(batch));
    CHECK(*toy.generations == ++layouts);
  }
  CHECK(emulator::live_resources().modules == 3);
  CHECK_THAT(message_of(Code::invalid_argument, [&] { adapting(toy.recipe(), {.first_batch = -1}); }),
             ContainsSubstring("first_batch is -1"));
}

TEST_CASE("the short last chunk of a run has the layout of the others") {
  const EmulatedGpu gpu({.execute = false});
  const Toy toy{.width = 64};
  const auto runner = adapting(toy.recipe());
  const emulator::Launch first = launch_for(*runner, toy, kLarge);
  std::int64_t chunk = 0;
  std::memcpy(&chunk, &first.parameters.at(first.parameters.size() - 16), sizeof chunk);
  launch_for(*runner, toy, 5 * chunk + 1);
  REQUIRE(emulator::launches().size() == 6);
  CHECK(emulator::launches().back().grid == 1);
  CHECK(*toy.generations == 1);
}

TEST_CASE("after prepare, a call takes the nearest layout that is loaded") {
  const EmulatedGpu gpu;
  const Toy toy;
  const auto runner = adapting(toy.recipe(), {.first_batch = kTiny});
  runner->prepare(std::array{kTiny, kLarge});
  CHECK_FALSE(runner->would_compile(kMiddling));
  runner->adapt_to(kMiddling, {});
  CHECK(samples_in_run(*runner, toy, kMiddling) == samples_suiting(kLarge));
  CHECK(samples_in_run(*runner, toy, 100) == samples_suiting(kTiny));
  CHECK(*toy.generations == 2);

  runner->prepare(std::array{kMiddling});
  CHECK(samples_in_run(*runner, toy, kMiddling) == samples_suiting(kMiddling));
}

TEST_CASE("what was chosen on purpose wins over the batch") {
  const EmulatedGpu gpu;
  const Toy toy;
  GpuOptions options;
  std::int64_t samples = 8;
  SECTION("an expected batch") {
    options = {.expected_batch = kMiddling, .first_batch = kLarge};
    samples = samples_suiting(kMiddling);
  }
  SECTION("samples in a block") { options = {.samples_per_block = 8, .first_batch = kTiny}; }
  SECTION("a stored search") {
    cuda::tune(toy.recipe(), 0, kUntuned, {.budget_seconds = 0, .batches = {40}});
    samples = samples_in_run(*prepare_toy(toy), toy, kTiny);
    REQUIRE(samples != samples_suiting(kTiny));
  }
  const auto runner = adapting(toy.recipe(), options);
  CHECK(samples_in_run(*runner, toy, kTiny) == samples);
  CHECK(samples_in_run(*runner, toy, 100) == samples);
  CHECK(*toy.generations == 1);
}

TEST_CASE("without NVRTC a run takes what is cached or loaded, and looks only once") {
  const EmulatedGpu gpu;
  const Toy toy;
  const auto runner = adapting(toy.recipe());
  cuda::compile(toy.recipe(), {.gpu = {.expected_batch = kTiny}}, "sm_90");
  {
    const ScopedVariable no_nvrtc = without_nvrtc();
    CHECK(samples_in_run(*runner, toy, kTiny) == samples_suiting(kTiny));
    CHECK(samples_in_run(*runner, toy, 100) == samples_suiting(kTiny));
    CHECK(emulator::live_resources().modules == 2);

    for (const CacheEntry& entry : Cache().list()) std::filesystem::remove(entry.path);
    CHECK(samples_in_run(*runner, toy, kMiddling) == samples_suiting(kLarge));
  }
  CHECK(samples_in_run(*runner, toy, kMiddling) == samples_suiting(kLarge));
  CHECK(*toy.generations == 2);
}

TEST_CASE("neither launch nor a capture compiles, and launch takes a layout once it is loaded") {
  const EmulatedGpu gpu;
  const HostContext host;
  const Toy toy;
  const auto runner = adapting(toy.recipe());
  const auto scratch = runner->make_scratch(Extents{kTiny});
  DeviceToyArrays arrays({toy, {kTiny}});
  const auto samples_in_launch = [&] {
    runner->launch(arrays.batch(), *scratch, host.stream);
    CHECK(arrays.hold_the_result(host.stream));
    return samples_of(emulator::launches().back(), toy);
  };

  CUgraph graph = nullptr;
  REQUIRE_CUDA(cuStreamBeginCapture(host.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  runner->adapt_to(kTiny, host.stream);
  REQUIRE_CUDA(cuStreamEndCapture(host.stream, &graph));
  REQUIRE_CUDA(cuGraphDestroy(graph));
  CHECK(samples_in_launch() == samples_suiting(kLarge));
  CHECK(*toy.generations == 1);

  runner->adapt_to(kTiny, host.stream);
  CHECK(samples_in_launch() == samples_suiting(kTiny));
}

TEST_CASE("a workspace outlives the loading of a layout that needs a larger one") {
  const EmulatedGpu gpu;
  const HostContext host;
  const Toy toy;
  // Only the layout for tiny batches fits this budget, and so needs no workspace.
  const auto runner = adapting(toy.recipe(), {.shared_budget = 4 * toy.width, .first_batch = kTiny});
  const auto before = runner->make_scratch(Extents{kMiddling});
  runner->adapt_to(kMiddling, {});
  const auto after = runner->make_scratch(Extents{kMiddling});
  REQUIRE(before->bytes() < after->bytes());

  DeviceToyArrays arrays({toy, {kMiddling}});
  for (Scratch* scratch : {before.get(), after.get()}) {
    runner->launch(arrays.batch(), *scratch, host.stream);
    CHECK(arrays.hold_the_result(host.stream));
    CHECK((emulator::launches().back().shared_bytes == 0) == (scratch == after.get()));
  }
}

TEST_CASE("launch, and a run whose layout is loaded, do not wait for another thread's compile") {
  const EmulatedGpu gpu;
  const HostContext host;
  const Toy toy;
  std::promise<void> started;
  std::promise<void> may_end;
  std::future_status wait = std::future_status::timeout;
  cuda::Recipe recipe = toy.recipe();
  recipe.generate = [&](const cuda::Layout& layout) {
    if (*toy.generations == 1) {
      started.set_value();
      wait = may_end.get_future().wait_for(std::chrono::seconds(30));
    }
    return toy.generate(layout);
  };
  const auto runner = adapting(recipe, {.first_batch = kMiddling});
  DeviceToyArrays arrays({toy, {kTiny}});

  auto compiling = std::async(std::launch::async, [&] { return computes(*runner, toy, kTiny); });
  started.get_future().wait();
  runner->launch(arrays.batch(), *runner->make_scratch(Extents{kTiny}), host.stream);
  CHECK(arrays.hold_the_result(host.stream));
  CHECK(computes(*runner, toy, kMiddling));
  may_end.set_value();
  CHECK(compiling.get());
  CHECK(wait == std::future_status::ready);
}

}  // namespace
}  // namespace dynjit::testing
