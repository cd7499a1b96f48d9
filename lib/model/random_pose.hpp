#pragma once

#include "model/tree.hpp"
#include "support/uniform.hpp"

namespace dynjit::model {

/// A q that is uniform within the joints' limits. A hinge with none covers a turn, and a slide -1 to 1 m.
std::vector<double> random_pose(const Tree& tree, Uniform& uniform);

}  // namespace dynjit::model
