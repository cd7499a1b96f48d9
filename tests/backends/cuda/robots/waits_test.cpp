// How often a block waits for global memory, and whether the compile report tells what the emulated driver counts.
#include "backends/cuda/robots/cases.hpp"
#include "backends/cuda/robots/gpu_under_test.hpp"
#include "emulator/emulator.hpp"

namespace dynjit::testing {
namespace {

class OnArchitecture {
 public:
  explicit OnArchitecture(int architecture) {
    gpu::release_unused();
    emulator::reset({.devices = {{architecture}}});
  }
  ~OnArchitecture() {
    gpu::release_unused();
    emulator::reset();
  }
};

/// Of one launch on device arrays that have `gap` values after each row.
emulator::Counters launch_counters(const AnyKernel& kernel, Extents extents, std::int64_t gap = 0) {
  std::vector<gpu::DeviceBuffer> buffers;
  const auto view_of = [&](const ArrayInfo& array) {
    const std::int64_t stride = array.size(extents.steps) + gap;
    const std::vector<float> values(stride * extents.batch, 0.5F);
    gpu::DeviceBuffer& buffer = buffers.emplace_back(values.size() * sizeof(float));
    buffer.upload(values.data(), buffer.bytes());
    return std::pair(buffer.data(), stride);
  };
  std::vector<InputView> inputs;
  std::vector<OutputView> outputs;
  for (const ArrayInfo& input : kernel.inputs()) inputs.push_back(std::make_from_tuple<InputView>(view_of(input)));
  for (const ArrayInfo& output : kernel.outputs()) outputs.push_back(std::make_from_tuple<OutputView>(view_of(output)));
  Workspace workspace = kernel.workspace(extents.batch, extents.steps);
  emulator::clear_logs();
  kernel.launch(inputs, outputs, extents, workspace);
  check_no_findings();
  return emulator::launches().at(0).counters;
}

TEST_CASE("full, partial and strided groups wait for their inputs once, with and without asynchronous copies") {
  const OnArchitecture machine(GENERATE(90, 75));
  const auto [robot, algorithm, expected_batch] =
      GENERATE(table<const char*, const char*, int>({{"arm", "inverse_dynamics", 16},
                                                     {"arm", "inverse_dynamics", 65536},
                                                     {"quadruped", "mass_matrix_inverse", 1024},
                                                     {"humanoid", "inverse_dynamics", 1024}}));
  const RobotCase robot_case = example_case(robot, algorithm);
  const AnyKernel kernel = robot_case.model.compile(algorithm, Dtype::f32, on_gpu({.expected_batch = expected_batch}));
  for (const auto& [batch, gap] : {std::pair(32, 0), std::pair(19, 0), std::pair(32, 5), std::pair(1, 0)}) {
    CAPTURE(robot_case.label, expected_batch, batch, gap);
    const emulator::Counters counters = launch_counters(kernel, {batch}, gap);
    CHECK(counters.serial_loads == 1);
    CHECK(counters.load_waits == 1);
  }
}

TEST_CASE("each step of a rollout waits once") {
  const OnArchitecture machine(GENERATE(90, 75));
  const auto [algorithm, scans] = GENERATE(table<const char*, int>({{"rollout", 1}, {"rollout_vjp", 2}}));
  const RobotCase robot_case = example_case("arm", algorithm);
  const AnyKernel kernel = robot_case.model.compile(algorithm, Dtype::f32, on_gpu({.expected_batch = 1024}));
  for (const auto& [batch, steps] : {std::pair(32, 1), std::pair(32, 6), std::pair(19, 6)}) {
    CAPTURE(algorithm, batch, steps);
    CHECK(launch_counters(kernel, {batch, steps}).load_waits == 1 + scans * steps);
  }
  const CaseBatch batch(robot_case, 37);
  CHECK(batch.error_of(batch.run(kernel)) < 1e-4);
}

TEST_CASE("the report's waits and shares of work are those that a launch shows") {
  const auto [robot, algorithm, expected_batch] =
      GENERATE(table<const char*, const char*, int>({{"arm", "forward_dynamics_gradient", 1024},
                                                     {"arm", "forward_dynamics_gradient", 65536},
                                                     {"quadruped", "forward_dynamics_gradient", 16}}));
  const RobotCase robot_case = example_case(robot, algorithm);
  CAPTURE(robot_case.label, expected_batch);
  const KernelOptions options = on_gpu({.block_size = expected_batch == 16     ? 64
                                                      : expected_batch == 1024 ? 128
                                                                               : 32,
                                        .expected_batch = expected_batch});
  const gpu::CompileReport report = gpu::compile(robot_case.model, algorithm, Dtype::f32, options);
  const emulator::Counters counters =
      launch_counters(robot_case.model.compile(algorithm, Dtype::f32, options), {report.samples_per_block});
  CHECK(report.serial_loads == counters.serial_loads);
  // The emulator also counts staging, in which all warps and lanes take part.
  CHECK(std::abs(report.warps_at_work - counters.warps_at_work()) < 0.15);
  CHECK(std::abs(report.lanes_at_work - counters.lanes_at_work()) < 0.25);
}

}  // namespace
}  // namespace dynjit::testing
