// What release 48c4d96 left on its users' disks still works. release-48c4d96/make.sh says how it was made.
#include <nlohmann/json.hpp>

#include "backends/cuda/emulated_gpu.hpp"
#include "dynjit/cache.hpp"
#include "dynjit/model.hpp"
#include "support/kernel_runs.hpp"

namespace dynjit::testing {
namespace {

namespace fs = std::filesystem;

const fs::path kRelease = DYNJIT_SOURCE_DIR "/tests/backends/cuda/api/release-48c4d96";
constexpr std::size_t kStoredKernels = 6;
constexpr std::size_t kStoredTunings = 4;

enum class Form { loose, bundle };

void fill_cache(Form form) {
  const Cache cache;
  if (form == Form::bundle) {
    const CacheTally tally = cache.import_bundle(kRelease / "kernels.bundle");
    CHECK(tally.entries == kStoredKernels + kStoredTunings);
    CHECK(tally.left_alone == 0);
    return;
  }
  fs::copy(kRelease / "cache", cache.folder(), fs::copy_options::recursive);
  // A checkout may let the group write, and the cache would not trust that.
  for (const auto& file : fs::recursive_directory_iterator(cache.folder())) fs::permissions(file, fs::perms::owner_all);
}

/// Runs a batch on the GPU, holds it to the reference, and returns its launch.
emulator::Launch checked_launch(const std::string& algorithm, std::int64_t batch, const GpuOptions& options = {}) {
  const Model model = Model::load(kRelease / "robot.urdf");
  const AnyKernel reference = model.compile(algorithm, Dtype::f64, {.executor = Executor::reference()});
  const Extents extents = {batch, algorithm.starts_with("rollout") ? 3 : 0};
  Arrays inputs;
  for (const ArrayInfo& input : reference.inputs()) {
    inputs.push_back(rounded_to_float(model.random(input, extents, inputs.size())));
  }
  emulator::clear_logs();
  const AnyKernel kernel = model.compile(algorithm, Dtype::f32, {.executor = Executor::cuda(), .gpu = options});
  CHECK(error_of(run_guarded(kernel, inputs, extents), run_guarded(reference, inputs, extents)) < 1e-4);
  REQUIRE(emulator::launches().size() == 1);  // So nothing was timed again.
  return emulator::launches().front();
}

TEST_CASE("the release's entries verify, list and show whole") {
  const EmulatedGpu gpu;
  fill_cache(GENERATE(Form::loose, Form::bundle));
  const Cache cache;
  CHECK(cache.prune().entries == 0);
  CHECK(cache.list({.robot = "pendulum", .architecture = "sm_90"}).size() == kStoredKernels + kStoredTunings);
  std::size_t kernels = 0;
  std::size_t tunings = 0;
  for (const CacheEntry& entry : cache.verify()) {
    CAPTURE(entry.variant, entry.problem);
    REQUIRE(entry.state == CacheState::ok);
    const nlohmann::json details = nlohmann::json::parse(entry.description.details);
    if (entry.variant.starts_with("tuning-")) {
      ++tunings;
      CHECK(details.at("winners").size() == 2);
      continue;
    }
    ++kernels;
    CHECK(details.at("resources").at("registers") > 0);
    for (const CacheSection& section : entry.sections) CHECK(cache.read(entry, section.name).size() == section.bytes);
    CHECK(cache.read(entry, "cubin").starts_with("\177ELF"));
    CHECK_THAT(cache.read(entry, "ptx"), ContainsSubstring(".target sm_90"));
    CHECK_THAT(cache.read(entry, "source"), ContainsSubstring(entry.description.algorithm));
  }
  CHECK(kernels == kStoredKernels);
  CHECK(tunings == kStoredTunings);
}

TEST_CASE("without NVRTC, the release's kernels run with the release's tuning") {
  const EmulatedGpu gpu;
  fill_cache(GENERATE(Form::loose, Form::bundle));
  const ScopedVariable no_nvrtc = without_nvrtc();

  // Untuned, this kernel has 64 threads.
  CHECK(checked_launch("inverse_dynamics", 70).block == 64);
  CHECK(checked_launch("inverse_dynamics", 2000).block == 32);
  CHECK(checked_launch("rollout", 70).grid == 3);
  CHECK(checked_launch("rollout_vjp", 70).grid == 3);

  // Both winners are of the minimal tier, while the untuned kernel is in the cache too.
  for (const auto& [batch, blocks] : {std::pair(10, 10), {1000, 32}}) {
    const emulator::Launch launch = checked_launch("forward_dynamics", batch);
    CHECK(launch.grid == blocks);
    CHECK(launch.shared_bytes == 0);
  }
  CHECK(Cache().list().size() == kStoredKernels + kStoredTunings);
}

TEST_CASE("the release's wide search chooses the layouts that are compiled today") {
  const EmulatedGpu gpu;
  fill_cache(Form::bundle);
  const std::string release = Cache().list().at(0).generator;
  CHECK(checked_launch("forward_dynamics", 10).block == 32);
  std::size_t compiled = 0;
  for (const CacheEntry& entry : Cache().list()) {
    if (entry.generator == release) continue;
    ++compiled;
    CHECK_THAT(entry.variant, Catch::Matchers::Matches(R"(sm_90-minimal-0-s(1|32)-medium-cu1\d)"));
  }
  CHECK(compiled > 0);
}

}  // namespace
}  // namespace dynjit::testing
