// No tier, spill, number of samples in a block or block size changes a bit of the result.

#include "backends/cuda/robots/cases.hpp"
#include "backends/cuda/robots/gpu_under_test.hpp"

namespace dynjit::testing {
namespace {

/// Holds other layouts to the default one, and that to the reference executor.
class SameBits {
 public:
  explicit SameBits(RobotCase robot_case, std::int64_t batch = 37)
      : case_(std::move(robot_case)), batch_(case_, batch) {
    require_gpu();
    expected_ = run({});
    CAPTURE(case_.label);
    CHECK(batch_.error_of(expected_) < (case_.dtype == Dtype::f32 ? 5e-3 : 1e-9));
  }

  void with(const GpuOptions& options) const {
    CAPTURE(case_.label, name_of(options.tier.value_or(Tier::shared)), options.shared_budget.value_or(-1),
            options.samples_per_block, options.block_size, options.expected_batch);
    const bool identical = run(options) == expected_;
    CHECK(identical);
  }

  void with_each_block_size(Tier tier) const {
    const int largest = tier == Tier::shared ? 256 : tier == Tier::lite ? 512 : 1024;
    for (const int block_size : {32, 96, 256, largest}) with({.tier = tier, .block_size = block_size});
  }

  void with_each_range_of_batches() const {
    for (const int batch : {16, 256, 1024}) with({.expected_batch = batch});
  }

  /// With a quarter of the shared memory that the default layout takes.
  void with_a_deep_spill() const {
    const gpu::CompileReport roomy = report({});
    const GpuOptions tight = {.shared_budget = roomy.shared_bytes / 4, .samples_per_block = roomy.samples_per_block};
    with(tight);
    const gpu::CompileReport spilled = report(tight);
    CAPTURE(case_.label);
    CHECK(spilled.shared_bytes <= *tight.shared_budget);
    CHECK((spilled.rung > roomy.rung || roomy.rung == roomy.last_rung));
  }

 private:
  gpu::CompileReport report(const GpuOptions& options) const {
    return gpu::compile(case_.model, case_.algorithm, case_.dtype, on_gpu(options));
  }

  std::vector<CaseBatch::Bytes> run(const GpuOptions& options) const {
    auto outputs = batch_.run(case_.model.compile(case_.algorithm, case_.dtype, on_gpu(options)));
    check_no_findings();
    return outputs;
  }

  RobotCase case_;
  CaseBatch batch_;
  std::vector<CaseBatch::Bytes> expected_;
};

TEST_CASE("every number of samples in a block gives the same bits") {
  const SameBits same(example_case("arm", "inverse_dynamics"), 75);
  for (const int samples : {1, 2, 4, 8, 16}) same.with({.samples_per_block = samples});
  same.with({.samples_per_block = 1, .block_size = 50});
  same.with_each_range_of_batches();
}

TEST_CASE("tiers, a deep spill and block sizes give the same bits") {
  const SameBits same(example_case("arm", "forward_dynamics_gradient"));
  for (const Tier tier : {Tier::shared, Tier::lite, Tier::minimal}) same.with_each_block_size(tier);
  same.with_a_deep_spill();
  same.with({.samples_per_block = 1});
  same.with({.expected_batch = 1024});
}

TEST_CASE("limbs that share code give the bits of limbs that do not") {
  const SameBits same(example_case("humanoid", "forward_dynamics"));
  same.with({.expected_batch = 1024});
  same.with({.samples_per_block = 8});
}

TEST_CASE("loops that limbs share give the same bits for each range of batches") {
  SameBits(example_case("quadruped", "forward_dynamics_gradient")).with_each_range_of_batches();
}

TEST_CASE("a floating tree gives the same bits in double precision") {
  const SameBits same(example_case("quadruped", "forward_dynamics", Dtype::f64));
  same.with({.tier = Tier::minimal, .samples_per_block = 4, .block_size = 96});
  same.with_a_deep_spill();
}

TEST_CASE("a Hessian gives the same bits at each tier and in a deep spill") {
  const SameBits same(example_case("arm", "forward_dynamics_hessian"));
  same.with({.tier = Tier::lite});
  same.with({.tier = Tier::minimal});
  same.with_a_deep_spill();
}

TEST_CASE("sweep: tiers", "[.sweep]") {
  for (const RobotCase& robot_case : sweep_cases()) {
    const SameBits same(robot_case);
    for (const Tier tier : {Tier::shared, Tier::lite, Tier::minimal}) same.with_each_block_size(tier);
    same.with_a_deep_spill();
  }
}

TEST_CASE("sweep: samples", "[.sweep]") {
  for (const RobotCase& robot_case : sweep_cases()) {
    const SameBits same(robot_case);
    for (const int samples : {1, 2, 4, 8, 16, 32}) same.with({.samples_per_block = samples});
    same.with_each_range_of_batches();
  }
}

}  // namespace
}  // namespace dynjit::testing
