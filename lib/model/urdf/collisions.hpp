// A link's <collision> elements.
#pragma once

#include "model/description.hpp"
#include "model/xml/element.hpp"

namespace dynjit::model {

/// Never throws: a flawed one is left out, as a defect in the link's report. `count` runs over the whole file.
std::vector<CollisionEntry> read_collisions(const Element& link, int& count);

}  // namespace dynjit::model
