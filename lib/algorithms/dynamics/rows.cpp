#include "algorithms/dynamics/forward_dynamics.hpp"
#include "algorithms/families.hpp"

namespace dynjit::algo {

std::vector<Algorithm> dynamics_rows() {
  const auto [q, v, a, tau] = JointArguments();
  return {
      {.name = "inverse_dynamics",
       .alias = "rnea",
       .summary = "Joint forces that produce a given acceleration",
       .inputs = {q, v, a},
       .outputs = {tau},
       .traits = kTakesWrenches,
       .body = [](auto& c) { c.give(inverse_dynamics(c.robot, c.poses(), c["v"], c["a"])); }},
      {.name = "forward_dynamics",
       .alias = "aba",
       .summary = "Acceleration that given joint forces produce",
       .inputs = {q, v, tau},
       .outputs = {a},
       .traits = kTakesWrenches | kInvertsMass,
       .body = [](auto& c) { c.give(forward_dynamics(c.robot, c.poses(), c["v"], c["tau"])); }},
      {.name = "mass_matrix",
       .alias = "crba",
       .summary = "Joint-space inertia",
       .inputs = {q},
       .outputs = {{"M", {kNv, kNv}}},
       .body = [](auto& c) { c.give(mass_matrix(c.robot, c.poses())); }},
      {.name = "mass_matrix_inverse",
       .alias = "minv",
       .summary = "Inverse of the joint-space inertia",
       .inputs = {q},
       .outputs = {{"Minv", {kNv, kNv}}},
       .traits = kInvertsMass,
       .body = [](auto& c) { c.give(articulated_factor(c.robot, c.poses()).inverse()); }},
  };
}

}  // namespace dynjit::algo
