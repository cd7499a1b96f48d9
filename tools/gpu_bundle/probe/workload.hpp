// What is checked and timed: a kernel, some states, and the results that they should give.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "dynjit/dynjit.hpp"
#include "gpu.hpp"

namespace dynjit::probe {

using Json = nlohmann::json;

/// A batch repeats a few states, so that the reference need not compute 100,000. Their number should be prime: then a
/// row that lands a whole number of blocks or waves from its place meets another state's result.
struct Workload {
  /// Either an "algorithm" of a "urdf", on random states that the reference executor computes, or a saved "function"
  /// with its "inputs" and "wanted" results.
  explicit Workload(const Json& request);

  std::int64_t value_bytes() const { return dtype == Dtype::f32 ? 4 : 8; }
  /// `batch` rows in the kernel's precision, from `states` rows of doubles.
  Bytes repeated(const std::vector<double>& rows, std::int64_t batch) const;

  std::function<AnyKernel(Executor, const GpuOptions&)> compile;
  std::int64_t nq = 0;  ///< This and `nv` are a robot's, and 0 for a saved function.
  std::int64_t nv = 0;
  std::string algorithm;
  Dtype dtype;
  std::int64_t steps;
  std::int64_t states;
  double tolerance;  ///< Of a row's relative 2-norm error.

  std::vector<std::vector<double>> inputs;  ///< `states` rows each.
  std::vector<std::int64_t> output_sizes;   ///< Values in a row of each output.
  std::vector<std::vector<double>> wanted;  ///< For each state, its outputs joined.

 private:
  void draw_for_robot(const Json& request);
  void read_for_function(const Json& request);
};

}  // namespace dynjit::probe
