// What the assembler makes of the kernels: registers, spills, and each architecture's limits.
#include <cstdio>
#include <map>

#include "backends/cuda/robots/cases.hpp"

namespace dynjit::testing {
namespace {

const std::map<std::string, std::int64_t> kSharedKibibytes = {{"sm_75", 64}, {"sm_80", 163}, {"sm_86", 99},
                                                              {"sm_89", 99}, {"sm_90", 227}, {"sm_120", 99}};

gpu::CompileReport compile_within_limits(const RobotCase& robot_case, const std::string& architecture,
                                         std::int64_t expected_batch = 0) {
  gpu::CompileReport report = gpu::compile(robot_case.model, robot_case.algorithm, robot_case.dtype,
                                           on_gpu({.expected_batch = expected_batch}), architecture);
  CAPTURE(robot_case.label, architecture);
  CHECK(report.shared_bytes <= 1024 * kSharedKibibytes.at(architecture));
  CHECK(report.registers > 0);
  CHECK(report.occupancy > 0);
  // Only a large batch's single task may spill, and its frame must stay within the driver's default stack.
  const bool may_spill = expected_batch == 0 && report.longest_path == report.instructions;
  if (architecture == "sm_90") CHECK(report.spill_bytes <= (may_spill ? 1024 : 0));
  return report;
}

void print_resources(const RobotCase& robot_case, const gpu::CompileReport& report) {
  std::printf("%-48s %-6s S %2d block %3d registers %3d spill %5ld shared %6ld workspace %7ld rung %d/%d, %.2f s%s\n",
              robot_case.label.c_str(), report.architecture.c_str(), report.samples_per_block, report.block_size,
              report.registers, report.spill_bytes, report.shared_bytes, report.workspace_bytes, report.rung,
              report.last_rung, report.seconds, report.cache_hit ? " (cached)" : "");
  std::fflush(stdout);
}

TEST_CASE("no kernel of the arm spills more than its layout allows, nor the quadruped's gradient") {
  for (const char* algorithm : kFirstOrder) {
    for (const int batch : {1024, 0}) compile_within_limits(example_case("arm", algorithm), "sm_90", batch);
  }
  compile_within_limits(example_case("quadruped", "forward_dynamics_gradient"), "sm_90");
}

TEST_CASE("the untuned layout suits the batch") {
  const auto report = [](const char* robot, const char* algorithm, std::int64_t batch) {
    return compile_within_limits(example_case(robot, algorithm), "sm_90", batch);
  };
  SECTION("a long program has a thread for each sample only in a large batch") {
    CHECK(report("arm", "forward_dynamics_gradient", 0).barriers == 2);
    CHECK(report("arm", "forward_dynamics_gradient", 1024).barriers > 2);
  }
  SECTION("a small batch takes fewer samples only where there are loops") {
    CHECK(report("arm", "forward_dynamics_gradient", 1024).samples_per_block == 32);
    CHECK(report("quadruped", "forward_dynamics_gradient", 16).samples_per_block == 1);
  }
  SECTION("a small batch stages no short rows of a single task") {
    CHECK(report("arm", "inverse_dynamics", 16).shared_bytes == 0);
    CHECK(report("arm", "inverse_dynamics", 1024).shared_bytes > 0);
    CHECK(report("arm", "mass_matrix", 16).shared_bytes > 0);
  }
  SECTION("a large batch keeps its samples, and puts cold slots in the workspace") {
    const gpu::CompileReport large = report("quadruped", "forward_dynamics_gradient", 0);
    CHECK(large.samples_per_block == 32);
    CHECK(large.workspace_bytes > 0);
    CHECK(large.code_bytes > 16 * large.longest_path / 2);
    CHECK(large.code_bytes < 128 * 1024);
  }
  SECTION("shared memory ends where a widened load would") {
    const KernelOptions options = on_gpu({.samples_per_block = 1});
    const Model arm = example_case("arm", "").model;
    for (const char* algorithm : {"inverse_dynamics", "mass_matrix"})
      CHECK(gpu::compile(arm, algorithm, Dtype::f32, options).shared_bytes % 16 == 0);
  }
}

TEST_CASE("a kernel compiles for each architecture within its limits") {
  const RobotCase robot_case = example_case("quadruped", "mass_matrix");
  for (const auto& [architecture, limit] : kSharedKibibytes) compile_within_limits(robot_case, architecture);
}

TEST_CASE("sweep: spills", "[.sweep]") {
  for (const RobotCase& robot_case : sweep_cases())
    print_resources(robot_case, compile_within_limits(robot_case, "sm_90"));
}

TEST_CASE("sweep: architectures", "[.sweep]") {
  for (const RobotCase& robot_case : sweep_cases()) {
    for (const auto& [architecture, limit] : kSharedKibibytes) {
      print_resources(robot_case, compile_within_limits(robot_case, architecture));
    }
  }
}

}  // namespace
}  // namespace dynjit::testing
