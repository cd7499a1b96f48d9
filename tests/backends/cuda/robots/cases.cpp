#include "backends/cuda/robots/cases.hpp"

#include <cmath>
#include <cstring>
#include <sstream>

#include "support/temporary_folder.hpp"

namespace dynjit::testing {
namespace {

/// The tests stay out of the user's cache, unless DYNJIT_CACHE_DIR names one to reuse.
const struct OwnCache {
  OwnCache() { setenv("DYNJIT_CACHE_DIR", folder.path().c_str(), 0); }
  TemporaryFolder folder;
} own_cache;

std::string example_path(const std::string& robot) {
  const char* moved = std::getenv("DYNJIT_SOURCE_DIR");  // The GPU bundle sets it.
  return (moved != nullptr ? moved : DYNJIT_SOURCE_DIR) + ("/examples/robots/" + robot + ".urdf");
}

std::vector<std::string> listed_in(const char* variable, const std::string& otherwise) {
  const char* value = std::getenv(variable);
  std::istringstream text(value != nullptr ? value : otherwise);
  std::vector<std::string> items;
  for (std::string item; std::getline(text, item, ',');) items.push_back(item);
  return items;
}

std::size_t width_of(Dtype dtype) { return dtype == Dtype::f32 ? sizeof(float) : sizeof(double); }

template <class T>
CaseBatch::Bytes bytes_as(const std::vector<double>& values) {
  const std::vector<T> converted(values.begin(), values.end());
  const auto bytes = std::as_bytes(std::span(converted));
  return {bytes.begin(), bytes.end()};
}

template <class T>
double relative_error(const CaseBatch::Bytes& actual, const CaseBatch::Bytes& expected) {
  double error = 0;
  double norm = 0;
  for (std::size_t offset = 0; offset < expected.size(); offset += sizeof(T)) {
    T got = 0;
    T wanted = 0;
    std::memcpy(&got, &actual[offset], sizeof got);
    std::memcpy(&wanted, &expected[offset], sizeof wanted);
    error += std::pow(got - wanted, 2);
    norm += std::pow(wanted, 2);
  }
  return std::isnan(error) ? INFINITY : std::sqrt(error / std::max(norm, 1e-30));
}

}  // namespace

RobotCase example_case(const std::string& robot, const std::string& algorithm, Dtype dtype) {
  return {robot + " " + algorithm, Model::load(example_path(robot), {.floating_base = robot != "arm"}), algorithm,
          dtype};
}

std::vector<RobotCase> sweep_cases() {
  const std::string floating = ":floating";
  const std::string examples =
      example_path("arm") + "," + example_path("quadruped") + floating + "," + example_path("humanoid") + floating;
  std::string first_order;
  for (const char* algorithm : kFirstOrder) first_order.append(algorithm) += ',';
  std::vector<RobotCase> cases;
  for (const std::string& robot : listed_in("DYNJIT_SWEEP_ROBOTS", examples)) {
    const bool floats = robot.ends_with(floating);
    const Model model =
        Model::load(robot.substr(0, robot.size() - (floats ? floating.size() : 0)), {.floating_base = floats});
    for (const std::string& algorithm : listed_in("DYNJIT_SWEEP_ALGORITHMS", first_order)) {
      cases.push_back({std::filesystem::path(robot).filename().string() + " " + algorithm, model, algorithm});
    }
  }
  return cases;
}

KernelOptions on_gpu(GpuOptions options) {
  options.autotune = false;
  if (options.expected_batch == 0) options.expected_batch = 1 << 20;  // Else `run` would choose by its batch.
  return {.executor = Executor::cuda(), .gpu = options};
}

CaseBatch::CaseBatch(const RobotCase& robot_case, std::int64_t batch)
    : reference_(robot_case.model.compile(robot_case.algorithm, robot_case.dtype, {.executor = Executor::reference()})),
      extents_{batch} {
  for (const ArrayInfo& input : reference_.inputs()) {
    if (input.per_step()) extents_.steps = 3;
  }
  for (const ArrayInfo& input : reference_.inputs()) {
    const std::vector<double> values = robot_case.model.random(input, extents_, inputs_.size());
    inputs_.push_back(robot_case.dtype == Dtype::f32 ? bytes_as<float>(values) : bytes_as<double>(values));
  }
}

std::vector<CaseBatch::Bytes> CaseBatch::run(const AnyKernel& kernel) const {
  std::vector<InputView> input_views(inputs_.size());
  for (std::size_t i = 0; i < inputs_.size(); ++i) input_views[i].data = inputs_[i].data();
  std::vector<Bytes> outputs;
  std::vector<OutputView> output_views;
  for (const ArrayInfo& output : kernel.outputs()) {
    const std::size_t bytes = extents_.batch * output.size(extents_.steps) * width_of(kernel.dtype());
    output_views.emplace_back(outputs.emplace_back(bytes).data());
  }
  kernel.run(input_views, output_views, extents_);
  return outputs;
}

double CaseBatch::error_of(const std::vector<Bytes>& outputs) const {
  const std::vector<Bytes> expected = run(reference_);
  const auto error = reference_.dtype() == Dtype::f32 ? relative_error<float> : relative_error<double>;
  double worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) worst = std::max(worst, error(outputs[i], expected[i]));
  return worst;
}

std::int64_t CaseBatch::nonzero_outputs() const {
  const std::size_t width = width_of(reference_.dtype());
  const Bytes zero(width);
  std::int64_t count = 0;
  for (const Bytes& output : run(reference_)) {
    for (std::size_t at = 0; at < output.size(); at += width)
      count += std::memcmp(&output[at], zero.data(), width) != 0;
  }
  return count;
}

std::int64_t CaseBatch::bytes() const {
  std::int64_t values = 0;
  for (const ArrayInfo& input : reference_.inputs()) values += input.size(extents_.steps);
  for (const ArrayInfo& output : reference_.outputs()) values += output.size(extents_.steps);
  return values * extents_.batch * static_cast<std::int64_t>(width_of(reference_.dtype()));
}

}  // namespace dynjit::testing
