// What the assembler makes of the kernels: registers, spills, and each architecture's limits.
#include <cstdio>
#include <map>

#include "backends/cuda/robots/cases.hpp"

namespace dynjit::testing {
namespace {

const std::map<std::string, std::int64_t> kSharedKibibytes = {{"sm_75", 64}, {"sm_80", 163}, {"sm_86", 99},
                                                              {"sm_89", 99}, {"sm_90", 227}, {"sm_120", 99}};

gpu::CompileReport compile_within_limits(const RobotCase& robot_case, const std::string& architecture) {
  gpu::CompileReport report = gpu::compile(robot_case.model, robot_case.algorithm, robot_case.dtype, {}, architecture);
  CAPTURE(robot_case.label, architecture);
  CHECK(report.shared_bytes <= 1024 * kSharedKibibytes.at(architecture));
  CHECK(report.registers > 0);
  CHECK(report.occupancy > 0);
  if (architecture == "sm_90") CHECK(report.spill_bytes == 0);
  return report;
}

void print_resources(const RobotCase& robot_case, const gpu::CompileReport& report) {
  std::printf("%-48s %-6s S %2d block %3d registers %3d spill %5ld shared %6ld workspace %7ld rung %d/%d, %.2f s%s\n",
              robot_case.label.c_str(), report.architecture.c_str(), report.samples_per_block, report.block_size,
              report.registers, report.spill_bytes, report.shared_bytes, report.workspace_bytes, report.rung,
              report.last_rung, report.seconds, report.cache_hit ? " (cached)" : "");
  std::fflush(stdout);
}

TEST_CASE("no kernel of the arm spills a register, nor the quadruped's gradient") {
  for (const char* algorithm : {"inverse_dynamics", "forward_dynamics", "mass_matrix", "mass_matrix_inverse",
                                "inverse_dynamics_gradient", "forward_dynamics_gradient"}) {
    compile_within_limits(example_case("arm", algorithm), "sm_90");
  }
  compile_within_limits(example_case("quadruped", "forward_dynamics_gradient"), "sm_90");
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
