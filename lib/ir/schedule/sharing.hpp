// One body of code for listings that do the same work on other data, as a robot's left and right legs do.
#pragma once

#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

/// Replaces each group of like listings with one loop, which has the rows of all its members in turn. Where their
/// constants or signs differ, it reads them from a table. Every member keeps its bits, down to the sign of a zero.
/// Listings stay apart where the loop would run too many more instructions. Call it before the arena is allocated.
void share_like_listings(Phase& phase, Dtype dtype);

}  // namespace dynjit::ir
