// The robots and algorithms under test, and a batch to run them on.
#pragma once

#include <cstddef>

#include "dynjit/gpu.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {

inline constexpr std::array kFirstOrder = {
    "inverse_dynamics",    "forward_dynamics",          "mass_matrix",
    "mass_matrix_inverse", "inverse_dynamics_gradient", "forward_dynamics_gradient"};

struct RobotCase {
  std::string label;
  Model model;
  std::string algorithm;
  Dtype dtype = Dtype::f32;
};

/// "arm", "quadruped" or "humanoid". The last two float.
RobotCase example_case(const std::string& robot, const std::string& algorithm, Dtype dtype = Dtype::f32);

/// For the hidden tests: each robot of DYNJIT_SWEEP_ROBOTS, such as "a.urdf,b.urdf:floating", with each algorithm of
/// DYNJIT_SWEEP_ALGORITHMS. The defaults are the example robots and the six first-order algorithms.
std::vector<RobotCase> sweep_cases();

/// On the first GPU, untuned.
KernelOptions on_gpu(GpuOptions options = {});

/// Random inputs, the same for every kernel of a case.
class CaseBatch {
 public:
  using Bytes = std::vector<std::byte>;

  CaseBatch(const RobotCase& robot_case, std::int64_t batch);

  /// The outputs' bytes.
  std::vector<Bytes> run(const AnyKernel& kernel) const;
  /// The largest relative 2-norm error of an output, against the reference executor.
  double error_of(const std::vector<Bytes>& outputs) const;
  /// Of the inputs and the outputs.
  std::int64_t bytes() const;
  /// Values that the reference executor gives as other than zero.
  std::int64_t nonzero_outputs() const;

 private:
  AnyKernel reference_;
  Extents extents_;
  std::vector<Bytes> inputs_;
};

}  // namespace dynjit::testing
