#include "algorithms/centroidal/centroidal.hpp"
#include "algorithms/families.hpp"

namespace dynjit::algo {

std::vector<Algorithm> centroidal_rows() {
  const auto [q, v, a, tau] = JointArguments();
  return {
      {.name = "center_of_mass",
       .summary = "Centre of mass and its Jacobian",
       .inputs = {q},
       .outputs = {{"com", {3}}, {"Jcom", {3, kNv}}},
       .traits = kDividesByMass,
       .body =
           [](auto& c) {
             const MassDistribution mass(c.robot, c.poses(), c.at_rest());
             c.give(mass.center(), mass.center_jacobian());
           }},
      {.name = "centroidal_momentum",
       .summary = "Momentum about the centre of mass, its map from v, and that map's rate",
       .inputs = {q, v},
       .outputs = {{"h", {6}}, {"Ag", {6, kNv}}, {"Ag_dot", {6, kNv}}},
       .traits = kDividesByMass,
       .body =
           [](auto& c) {
             const MassDistribution mass(c.robot, c.poses(), c["v"]);
             c.give(mass.momentum(), mass.momentum_map(), mass.momentum_map_rate());
           }},
      {.name = "centroidal_momentum_gradient",
       .summary = "Derivative of the centroidal momentum map",
       .inputs = {q},
       .outputs = {{"dAg_dq", {6, kNv, kNv}}},
       .traits = kDividesByMass,
       .body = [](auto& c) { c.give(MassDistribution(c.robot, c.poses(), c.at_rest()).momentum_map_gradient()); }},
  };
}

}  // namespace dynjit::algo
