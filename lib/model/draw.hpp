#pragma once

#include "model/tree.hpp"

namespace dynjit::model {

/// The tree as text, with masses, limits and coordinate indices.
std::string draw(const Tree& tree);

}  // namespace dynjit::model
