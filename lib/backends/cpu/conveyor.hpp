// Transposing needs the processor's shuffle units, and a kernel needs its multipliers. So a small kernel has a second
// form, whose code also writes the rows of the group before and reads those of the group after, a tile at a time.
#pragma once

#include "backends/cpu/assembler.hpp"
#include "backends/cpu/scratch_map.hpp"

namespace dynjit::cpu {

/// A tile, and the place in the listing at which it moves.
struct Stop {
  std::size_t before = 0;  ///< The instruction; the listing's length is its end.
  RowTile tile;
};

/// The task that is the whole kernel, if that would gain from the second form. Otherwise null.
const ir::Listing* listing_to_convey(const ir::Schedule& schedule, int tile_width);

/// The stops in their order, for all of the arrays. The groups share their slots, so a tile leaves before the listing
/// overwrites any of it, and arrives once the listing has read all of it.
std::vector<Stop> plan_stops(const ir::Schedule& schedule, const ir::Listing& listing, const ScratchMap& map,
                             int tile_width);

}  // namespace dynjit::cpu
