// Valid inputs for tests, benchmarks and `dynjit eval --random`.
#include "algorithms/configuration.hpp"
#include "api/model_state.hpp"
#include "model/random_pose.hpp"
#include "support/fail.hpp"

namespace dynjit {
namespace {

std::vector<double> random_rotations(std::int64_t count, Uniform& uniform) {
  std::vector<double> entries;
  for (std::int64_t n = 0; n < count; ++n) {
    const std::vector<double> turn = uniform(4, -1, 1);
    for (const auto& row : spatial::Quaternion<double>{{turn[0], turn[1], turn[2]}, turn[3]}.rotation().rows)
      entries.insert(entries.end(), row.xyz.begin(), row.xyz.end());
  }
  return entries;
}

std::vector<double> random_row(const Model& model, const ArrayInfo& input, std::int64_t steps,
                               const KernelOptions& options, Uniform& uniform) {
  const std::string& name = input.name;
  const std::int64_t size = input.size(steps);
  if (name == "q" || name == "q0" || name == "q1") {
    return algo::integrate(*model.state().skeleton, model.neutral(), uniform(model.nv(), -1.5, 1.5));
  }
  if (name == "rotation") return random_rotations(size / 9, uniform);
  if (name == "dt") return uniform(size, 1e-3, 1e-2);
  if (name == "armature" || name == "damping" || name == "friction") return uniform(size, 0.01, 0.1);
  if (name == "gravity") return algo::add_scaled(model.parameter(name), 1, uniform(3, -1, 1));
  if (name != "inertia") return uniform(size, -1, 1);

  // A denser or lighter body stays physical.
  std::vector<double> inertias = model.parameter(name, options);
  double density = 1;
  for (std::size_t i = 0; i < inertias.size(); ++i) {
    if (i % std::tuple_size_v<model::InertialParameters> == 0) density = uniform(0.8, 1.25);
    inertias[i] *= density;
  }
  return inertias;
}

}  // namespace

std::vector<double> Model::random_configuration(std::int64_t n, std::uint64_t seed) const {
  if (n < 0) fail(Code::invalid_argument, "random_configuration: n is {}; ask for 0 or more samples", n);
  std::vector<double> rows;
  if (nq() == 0) return rows;
  try {
    if (static_cast<std::size_t>(n) > rows.max_size() / nq()) throw std::bad_alloc();
    rows.reserve(n * nq());
  } catch (const std::bad_alloc&) {
    fail(Code::out_of_memory, "random_configuration: {} samples cannot be allocated; ask for fewer", n);
  }
  Uniform uniform(seed);
  for (std::int64_t sample = 0; sample < n; ++sample) {
    const std::vector<double> q = model::random_pose(state_->tree(), uniform);
    rows.insert(rows.end(), q.begin(), q.end());
  }
  return rows;
}

std::vector<double> Model::random(const ArrayInfo& input, Extents extents, std::uint64_t seed,
                                  const KernelOptions& options) const {
  if (extents.batch < 0 || extents.steps < 0)
    fail(Code::invalid_argument, "the batch and the steps cannot be negative");
  Uniform uniform(Hasher().add(seed, input.name).hash().low);
  std::vector<double> rows;
  for (std::int64_t sample = 0; sample < extents.batch; ++sample) {
    const std::vector<double> row = random_row(*this, input, extents.steps, options, uniform);
    if (std::ssize(row) != input.size(extents.steps)) {
      fail(Code::shape_mismatch,
           "{} has {} values here, not {}; pass the model and the options that the kernel was compiled with",
           input.name, row.size(), input.size(extents.steps));
    }
    rows.insert(rows.end(), row.begin(), row.end());
  }
  return rows;
}

}  // namespace dynjit
