// What is simulated: a robot, its scene, and the scene's run-time parameters.
// Simulation needs loops that depend on values, so its code is only ever traced. The reference interprets the program.
#pragma once

#include "algorithms/robot.hpp"
#include "ir/trace/function.hpp"
#include "ir/trace/loops.hpp"
#include "model/scene.hpp"

namespace dynjit::algo::simulation {

using ir::Traced, ir::Variables;
using Values = Vector<Traced>;

struct Plant {
  Robot<Traced> robot;
  Values geom_friction;  ///< Three for each geom, or none if the pairs' own apply.
  Values friction_loss;  ///< By coordinate.
  Values actuator_gain;
  Values actuator_bias;  ///< Three for each actuator.

  const Skeleton& skeleton() const { return robot.skeleton; }
  const model::Scene& scene() const { return *robot.skeleton.tree.scene; }
  const KernelOptions& options() const { return robot.settings.options; }
};

/// Makes functions whose bodies use the plant. Its parameters that are not constants become their last argument.
class Closure {
 public:
  using Arrays = std::vector<Values>;

  explicit Closure(const Plant& plant);

  /// The program of a body whose arguments have the sizes of `like`.
  ir::Program program(const Arrays& like, const std::function<Arrays(const Plant&, const Arrays&)>& body) const;
  Arrays call(const ir::FunctionPtr& function, Arrays arguments) const;

 private:
  const Plant& plant_;
  const ir::Graph& graph_;
  Values captured_;
};

inline std::vector<ir::Value> nodes_of(Values values) { return Variables::of(values).get(); }
inline Values values_of(const std::vector<ir::Value>& nodes) { return Values(nodes.begin(), nodes.end()); }

/// Its derivatives stay finite at zero.
inline Traced length_from_square(Traced square) { return sqrt(max(square, 1e-20)); }

}  // namespace dynjit::algo::simulation
