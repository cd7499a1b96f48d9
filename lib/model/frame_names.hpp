// From the name that a user gives a frame to the frame.
#pragma once

#include <string_view>

#include "model/tree.hpp"

namespace dynjit::model {

/// Before a name, it means the site of that name, which a body may have too.
inline constexpr std::string_view kSitePrefix = "site:";

/// An index in `Tree::frames`. The error lists the near matches.
int find_frame(const Tree& tree, std::string_view name);

}  // namespace dynjit::model
