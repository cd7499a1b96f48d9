// The autotuner, driven by injected timings.
#include <cmath>
#include <cstring>
#include <thread>

#include "backends/cuda/compile/layout.hpp"
#include "backends/cuda/emulated_gpu.hpp"
#include "backends/cuda/tune/tuner.hpp"
#include "cache/store.hpp"

namespace dynjit::testing {
namespace {

const emulator::Configuration kTimingOnly = {.execute = false};

std::int64_t batch_of(const emulator::Launch& launch) {
  std::int64_t batch = 0;
  std::memcpy(&batch, launch.parameters.data() + launch.parameters.size() - 16, sizeof batch);
  return batch;
}

/// Makes one block size the quickest up to 500 samples, and another above.
void favour_blocks(int for_small, int for_large) {
  emulator::set_timing([=](const emulator::Launch& launch) {
    return 1.0 + std::abs(launch.block - (batch_of(launch) <= 500 ? for_small : for_large));
  });
}

TEST_CASE("preparing tunes the block size for small and large batches, once") {
  EmulatedGpu gpu(kTimingOnly);
  const Toy toy;
  const int untuned = launch_for(*prepare_toy(toy), toy, 10).block;
  CHECK(emulator::count_calls("cuEventRecord") == 0);
  REQUIRE((untuned != 128 && untuned != 256));

  favour_blocks(1000, 128);
  prepare_toy(toy, {});
  for (const emulator::Launch& launch : emulator::launches()) {
    CHECK(launch.block <= cuda::launch_bound(Tier::shared));
    CHECK(launch.stream != nullptr);
  }

  gpu.restart(kTimingOnly);
  {
    const auto runner = prepare_toy(toy, {.autotune = GENERATE(true, false)});
    CHECK(emulator::count_calls("cuLaunchKernel") == 0);
    CHECK(launch_for(*runner, toy, 10).block == 256);
    CHECK(launch_for(*runner, toy, 20000).block == 128);
    CHECK(launch_for(*prepare_toy(toy, {.block_size = 96}), toy, 10).block == 96);
  }

  gpu.restart({.devices = {{90, 5}}, .execute = false});
  favour_blocks(128, 128);
  CHECK(launch_for(*prepare_toy(toy, {}), toy, 10).block == 128);
  CHECK(*toy.generations == 1);
}

TEST_CASE("the wide search finds the best tier, samples and block size for each batch, and they persist") {
  EmulatedGpu gpu(kTimingOnly);
  const Toy toy;
  // Small batches: 2 samples in 384 threads, which only lite has with shared memory. Large ones: 16 in 768.
  emulator::set_timing([](const emulator::Launch& launch) {
    const bool best = batch_of(launch) == 16 ? launch.shared_bytes == 2 * 5 * 4 && launch.block == 384
                                             : launch.grid == 4 && launch.block == 768 && batch_of(launch) == 64;
    return best ? 1.0 : 2.0;
  });
  std::vector<gpu::TuneProgress> steps;
  const auto note = [&](const gpu::TuneProgress& progress) { steps.push_back(progress); };
  const gpu::TuneResult result =
      cuda::tune(toy.recipe(), 0, {}, {.budget_seconds = 1e6, .batches = {64, 16}, .progress = note});

  CHECK(result.complete);
  // The untuned layout, and in each tier six numbers of samples, with three classes at 32. Only 18 differ in code.
  CHECK(*toy.generations == 1 + 3 * 8);
  REQUIRE(steps.size() == 25);
  CHECK((steps.back().layouts_done == 24 && steps.back().layouts == 25));
  CHECK(result.trials.size() == 2 * 6 * (6 + 8 + 10));
  for (const gpu::Trial& trial : result.trials) CHECK(trial.block_size <= cuda::launch_bound(trial.tier));
  REQUIRE(result.winners.size() == 2);
  const auto fields = [](const gpu::Trial& trial) {
    return std::tuple(trial.batch, trial.tier, trial.samples_per_block, trial.block_size);
  };
  CHECK(fields(result.winners[0]) == std::tuple(16, Tier::lite, 2, 384));
  CHECK(fields(result.winners[1]) == std::tuple(64, Tier::minimal, 16, 768));
  CHECK(result.winners[0].seconds == Approx(1e-3).epsilon(0.01));
  CHECK(emulator::live_resources().device_allocations == 0);

  gpu.restart();
  const ScopedVariable no_nvrtc = without_nvrtc();
  const HostContext host;
  const auto runner = prepare_toy(toy, {});
  CHECK(emulator::count_calls("cuLaunchKernel") == 0);
  CHECK(runner->make_scratch(Extents{32})->bytes() == 0);
  const auto scratch = runner->make_scratch(Extents{1000});
  for (const std::int64_t batch : {1, 32, 33, 1000}) {
    DeviceToyArrays arrays({toy, {batch}});
    runner->launch(arrays.batch(), *scratch, host.stream);
    CHECK(arrays.hold_the_result(host.stream));
    CHECK(emulator::launches().back().block == (batch <= 32 ? 384 : 768));
  }
  CHECK(launch_for(*prepare_toy(toy, {.tier = Tier::shared, .autotune = false}), toy, 16).shared_bytes == 32 * 5 * 4);
}

/// The block size that each of the two tunings settles on, for a toy whose untuned one is 64.
int tuned_block_size(bool wide) {
  const Toy toy;
  const GpuOptions fixed = {.tier = Tier::shared, .samples_per_block = 32, .autotune = !wide};
  if (wide) cuda::tune(toy.recipe(), 0, fixed, {.batches = {64}});
  return launch_for(*prepare_toy(toy, fixed), toy, 64).block;
}

TEST_CASE("a rival must beat the default by the margin, whatever the clocks do") {
  const EmulatedGpu gpu(kTimingOnly);
  const bool wide = GENERATE(false, true);
  // The rival's share of the default's time, and the winner.
  const auto [share, winner] = GENERATE(std::pair(1.0, 64), std::pair(0.99, 64), std::pair(0.9, 256));
  // How many times slower the GPU is, after working for so many milliseconds.
  using Slowness = std::function<double(double)>;
  const auto [clocks, slowness] = GENERATE(table<std::string, Slowness>({
      {"steady", [](double) { return 1.0; }},
      {"waking up", [](double busy) { return std::max(1.0, 9 - busy / 10); }},
      {"never done rising", [](double busy) { return 1 + 200 / (busy + 100); }},
      {"throttling", [](double busy) { return 1 + busy / 500; }},
  }));
  CAPTURE(wide, share, clocks);
  emulator::set_timing([busy = 0.0, share = share, slowness = slowness](const emulator::Launch& launch) mutable {
    const double milliseconds = slowness(busy) * (launch.block == 256 ? share : 1);
    busy += milliseconds;
    return milliseconds;
  });
  CHECK(tuned_block_size(wide) == winner);
}

TEST_CASE("a layout is judged against the default as timed beside it") {
  const EmulatedGpu gpu(kTimingOnly);
  // The GPU gets twice as quick with each layout, and the only true gain is early on: 4 samples in 128 threads.
  const auto speed = std::make_shared<double>(1);
  emulator::set_timing([=](const emulator::Launch& launch) {
    return (launch.shared_bytes == 4 * 5 * 4 && launch.block == 128 ? 4000 : 5000) / *speed;
  });
  const gpu::TuneResult result = cuda::tune(Toy().recipe(), 0, {.tier = Tier::shared},
                                            {.batches = {64}, .progress = [=](const auto&) { *speed *= 2; }});
  CHECK(result.winners.at(0).samples_per_block == 4);
  CHECK(result.winners.at(0).block_size == 128);
}

TEST_CASE("each batch keeps the layout that it has untuned, unless a rival is quicker") {
  const EmulatedGpu gpu(kTimingOnly);
  const Toy toy;
  const GpuOptions options = {.tier = Tier::shared, .expected_batch = GENERATE(0, 300)};
  emulator::set_timing([](const emulator::Launch&) { return 10.0; });
  cuda::tune(toy.recipe(), 0, options, {.budget_seconds = GENERATE(0.0, 1e6)});

  const cuda::Device device = cuda::query_device(0);
  const std::optional<cuda::Tuning> search = cuda::stored_search(toy.recipe(), device, options);
  REQUIRE((search && search->winners.size() == 4));
  for (const cuda::Winner& winner : search->winners) {
    const std::int64_t batch = options.expected_batch != 0 ? options.expected_batch : winner.batch;
    CHECK(winner.layout == cuda::layout_for({.expected_batch = batch}, device.architecture));
  }
}

TEST_CASE("the search tries each class of batch where that changes the code") {
  const EmulatedGpu gpu(kTimingOnly);
  cuda::Recipe recipe = Toy().recipe();
  recipe.generate = [](const cuda::Layout& layout) {
    cuda::KernelSource source = Toy().generate(layout);
    if (layout.batch_class == cuda::BatchClass::medium) source.launch.shared_bytes = 1000;
    return source;
  };
  emulator::set_timing([](const emulator::Launch& launch) { return launch.shared_bytes == 1000 ? 5.0 : 10.0; });
  const GpuOptions fixed = {.tier = Tier::shared, .samples_per_block = 32, .block_size = 64};
  CHECK(cuda::tune(recipe, 0, fixed, {.batches = {65536}}).trials.size() == 2);
  CHECK(cuda::stored_search(recipe, cuda::query_device(0), fixed).value().winners.at(0).layout.batch_class ==
        cuda::BatchClass::medium);
}

TEST_CASE("warming up and taking turns stay within the budget") {
  const EmulatedGpu gpu(kTimingOnly);
  prepare_toy({});
  emulator::set_timing([](const emulator::Launch&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return 50.0;
  });
  if (GENERATE(false, true)) {
    CHECK_FALSE(cuda::tune(Toy().recipe(), 0, kUntuned, {.budget_seconds = 0.5, .batches = {8, 64}}).complete);
  } else {
    prepare_toy({}, {});
  }
  // Ten fit in half a second. The last rival's two turns may run over, and so may the second batch's default.
  CHECK(emulator::count_calls("cuLaunchKernel") <= 10 + 2 + 1);
}

TEST_CASE("the search holds fixed what the options set") {
  const EmulatedGpu gpu(kTimingOnly);
  const Toy toy;
  favour_blocks(512, 512);
  const GpuOptions fixed = {.tier = Tier::lite, .samples_per_block = 8};
  const gpu::TuneResult result = cuda::tune(toy.recipe(), 0, fixed, {.budget_seconds = 1e6});
  CHECK(result.complete);
  CHECK(result.winners.size() == 4);
  for (const gpu::Trial& trial : result.trials) CHECK((trial.tier == Tier::lite && trial.samples_per_block == 8));
  CHECK(result.trials.size() == 4 * 8);
  CHECK(launch_for(*prepare_toy(toy, fixed), toy, 100).block == 512);
  CHECK(*toy.generations == 3);  // One for each class of batch.
}

TEST_CASE("a spent budget leaves the untuned shape") {
  const EmulatedGpu gpu;
  const Toy toy{.timed = true};
  const int untuned = launch_for(*prepare_toy(toy), toy, 10).block;
  const gpu::TuneResult result = cuda::tune(toy.recipe(), 0, kUntuned, {.budget_seconds = 0, .batches = {40}});
  CHECK_FALSE(result.complete);
  REQUIRE(result.trials.size() == 1);
  CHECK(result.winners.at(0).block_size == untuned);
  CHECK(*toy.generations == 1);
}

TEST_CASE("the search makes do with the memory and the kernels that there are") {
  const EmulatedGpu gpu({.devices = {{.memory_bytes = 8 * 44000}}, .execute = false});
  const Toy toy;
  prepare_toy(toy);
  const ScopedVariable no_nvrtc = without_nvrtc();
  const gpu::TuneResult result = cuda::tune(toy.recipe(), 0, {}, {});
  CHECK_FALSE(result.complete);
  REQUIRE(result.winners.size() == 3);
  CHECK(result.winners.back().batch == 1000);
}

TEST_CASE("a kernel still runs when there is no memory to tune it, or its record is unreadable") {
  const EmulatedGpu gpu(kTimingOnly);
  const Toy toy;
  const int untuned = launch_for(*prepare_toy(toy), toy, 10).block;
  favour_blocks(128, 128);
  emulator::fail_call("cuMemAlloc", CUDA_ERROR_OUT_OF_MEMORY);
  CHECK(launch_for(*prepare_toy(toy, {}), toy, 10).block == untuned);
  CHECK(launch_for(*prepare_toy(toy, {}), toy, 10).block == 128);

  const std::string details =
      GENERATE(R"({"format":99})", R"({"format":1,"device":"","complete":true,"winners":[]})",
               R"({"format":1,"device":"","complete":true,"winners":[{"batch":1,"block_size":4096,"seconds":1,
          "layout":{"tier":"shared","shared_budget":0,"max_samples":32,"exact_samples":false}}]})");
  const cache::Store store;
  for (const cache::Address& address : store.all()) {
    if (address.variant.starts_with("tuning-")) store.replace(address, {{.details = details}});
  }
  CHECK(launch_for(*prepare_toy(toy), toy, 10).block == untuned);
  CHECK(launch_for(*prepare_toy(toy, {}), toy, 10).block == 128);
  CHECK(launch_for(*prepare_toy(toy), toy, 10).block == 128);
}

TEST_CASE("an earlier release's search serves until this one has its own, but its block sizes are for its own code") {
  const EmulatedGpu gpu(kTimingOnly);
  const Toy earlier{.release = 1};
  const Toy later{.release = 2};
  const GpuOptions fixed = {.tier = Tier::shared, .samples_per_block = 32, .autotune = false};
  const auto search = [&](const Toy& toy, int best) {
    favour_blocks(best, best);
    cuda::tune(toy.recipe(), 0, fixed, {.batches = {64}});
  };
  search(earlier, 128);
  CHECK(launch_for(*prepare_toy(later, fixed), later, 64).block == 128);
  search(later, 192);
  CHECK(launch_for(*prepare_toy(earlier, fixed), earlier, 64).block == 128);
  CHECK(launch_for(*prepare_toy(later, fixed), later, 64).block == 192);

  REQUIRE(launch_for(*prepare_toy(earlier, {}), earlier, 64).block == 192);
  CHECK(launch_for(*prepare_toy(later), later, 64).block != 192);
}

TEST_CASE("a winner serves the whole of its own range of batches") {
  const EmulatedGpu gpu(kTimingOnly);
  const Toy toy;
  emulator::set_timing(
      [](const emulator::Launch& launch) { return launch.block == (batch_of(launch) == 256 ? 96 : 192) ? 1.0 : 2.0; });
  const GpuOptions fixed = {.tier = Tier::shared, .samples_per_block = 32};
  cuda::tune(toy.recipe(), 0, fixed, {.budget_seconds = 1e6, .batches = {256, 4096}});
  const auto runner = prepare_toy(toy, fixed);
  CHECK(launch_for(*runner, toy, 512).block == 96);
  CHECK(launch_for(*runner, toy, 513).block == 192);
}

TEST_CASE("senseless tuning options are refused") {
  const EmulatedGpu gpu;
  const auto refusal = [](const gpu::TuneOptions& tuning) {
    return message_of(Code::invalid_argument, [&] { cuda::tune(Toy().recipe(), 0, {}, tuning); });
  };
  CHECK_THAT(refusal({.budget_seconds = -1}), ContainsSubstring("budget"));
  CHECK_THAT(refusal({.budget_seconds = std::nan("")}), ContainsSubstring("budget"));
  CHECK_THAT(refusal({.batches = {}}), ContainsSubstring("batches"));
  CHECK_THAT(refusal({.batches = {16, 0}}), ContainsSubstring("[16, 0]"));
  CHECK_THAT(refusal({.steps = 0}), ContainsSubstring("steps"));
}

}  // namespace
}  // namespace dynjit::testing
