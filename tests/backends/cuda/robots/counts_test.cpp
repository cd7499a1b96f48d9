// What the emulated driver counts of a launch: memory traffic, bank passes and the longest path.
#include <cstdio>

#include "backends/cuda/robots/cases.hpp"
#include "backends/cuda/robots/gpu_under_test.hpp"
#include "emulator/emulator.hpp"

namespace dynjit::testing {
namespace {

constexpr double kSectorBytes = 32;
constexpr int kFirstRungInPlace = 5;

double ratio(std::int64_t part, std::int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(whole, 1));
}

emulator::Counters count(const RobotCase& robot_case, const CaseBatch& batch, const KernelOptions& options) {
  const AnyKernel kernel = robot_case.model.compile(robot_case.algorithm, robot_case.dtype, options);
  emulator::clear_logs();
  batch.run(kernel);
  check_no_findings();
  REQUIRE(emulator::launches().size() == 1);
  return emulator::launches().front().counters;
}

/// At 32 samples in a block.
struct Throughput {
  bool uses_workspace;
  bool writes_in_place;
  double traffic;  ///< Over the inputs and outputs. The index tables, which every block shares, are counted apart.
  double table_traffic;
  double bank_passes;
  double instructions;  ///< Of a sample: what the warps of a block issue for its 32.
};

/// Staged rows move once, in whole sectors. An output in place is cleared so too, and then each value that is stored
/// takes a sector to itself, since the emulator has no cache to merge them.
double most_traffic(const CaseBatch& batch, bool writes_in_place) {
  return 1.15 + (writes_in_place ? kSectorBytes * ratio(batch.nonzero_outputs(), batch.bytes()) : 0);
}

Throughput checked_throughput(const RobotCase& robot_case, std::optional<std::int64_t> shared_budget = {}) {
  const KernelOptions options = on_gpu({.shared_budget = shared_budget, .samples_per_block = 32});
  const gpu::CompileReport report = gpu::compile(robot_case.model, robot_case.algorithm, robot_case.dtype, options);
  const CaseBatch batch(robot_case, 32);
  const emulator::Counters counters = count(robot_case, batch, options);
  const std::int64_t sectors = counters.global_load_sectors - counters.table_sectors + counters.global_store_sectors;
  const Throughput found = {.uses_workspace = report.workspace_bytes > 0,
                            .writes_in_place = report.rung >= kFirstRungInPlace,
                            .traffic = kSectorBytes * ratio(sectors, batch.bytes()),
                            .table_traffic = kSectorBytes * ratio(counters.table_sectors, batch.bytes()),
                            .bank_passes = ratio(counters.shared_passes, counters.shared_accesses),
                            .instructions = static_cast<double>(counters.warp_instructions)};
  CAPTURE(robot_case.label);
  if (!found.uses_workspace) CHECK(found.traffic <= most_traffic(batch, found.writes_in_place));
  CHECK(found.bank_passes < 1.2);
  return found;
}

/// Of one sample in a block of its own.
double longest_path(const RobotCase& robot_case) {
  const KernelOptions options = on_gpu({.block_size = 256, .expected_batch = 1});
  return static_cast<double>(count(robot_case, CaseBatch(robot_case, 1), options).longest_path);
}

TEST_CASE("global accesses are coalesced and shared ones do not conflict") {
  for (const char* algorithm : {"inverse_dynamics", "mass_matrix", "forward_dynamics_gradient"}) {
    const Throughput found = checked_throughput(example_case("arm", algorithm));
    CHECK_FALSE(found.uses_workspace);
    CHECK(found.traffic >= 1);
  }
}

TEST_CASE("the latency schedule spreads one sample over a block") {
  const RobotCase gradient = example_case("quadruped", "forward_dynamics_gradient");
  CHECK(longest_path(gradient) <= checked_throughput(gradient).instructions / 4);
}

TEST_CASE("a floating robot's kernels keep to the bounds on traffic and bank passes") {
  for (const char* algorithm : kFirstOrder) checked_throughput(example_case("quadruped", algorithm));

  const Throughput in_place = checked_throughput(example_case("quadruped", "inverse_dynamics_gradient"), 100'000);
  CHECK(in_place.writes_in_place);
  CHECK_FALSE(in_place.uses_workspace);
  CHECK(in_place.traffic > 2);
}

TEST_CASE("sweep: counts", "[.sweep]") {
  for (const RobotCase& robot_case : sweep_cases()) {
    const Throughput found = checked_throughput(robot_case);
    const double path = longest_path(robot_case);
    std::printf("%-48s traffic %.3f%s%s, tables %.3f, bank passes %.3f, instructions %.0f, longest path %.0f (%.3f)\n",
                robot_case.label.c_str(), found.traffic, found.writes_in_place ? " in place" : "",
                found.uses_workspace ? " with a workspace" : "", found.table_traffic, found.bank_passes,
                found.instructions, path, path / found.instructions);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace dynjit::testing
