// Transposing needs the processor's shuffle units, and arithmetic needs its multipliers. So a small body has a second
// form, whose code also writes the rows of the pass before and reads those of the pass after, a tile at a time. A pass
// is a group of the batch, or a turn of a repeat.
#pragma once

#include "backends/cpu/assembler.hpp"
#include "backends/cpu/scratch_map.hpp"

namespace dynjit::cpu {

/// A tile, and the place in a listing at which it moves.
struct Stop {
  std::size_t before = 0;  ///< The instruction; the listing's length is its end.
  RowTile tile;
};

struct ConveyedTask {
  const ir::Listing* listing;
  std::vector<Stop> stops;  ///< In their order.
};

/// The second form of the repeat's body, or with no repeat of the top. It has no tasks if it would gain nothing.
/// The passes share their slots, so a tile leaves before any of it is overwritten, and arrives once all of it is read.
std::vector<ConveyedTask> plan_conveyor(const ir::Schedule& schedule, const ir::Repeat* repeat, const ScratchMap& map,
                                        Lanes lanes, int tile_width);

/// What the second forms may add to `most_instructions`.
std::size_t most_conveyed_instructions(const ir::Schedule& schedule);

}  // namespace dynjit::cpu
