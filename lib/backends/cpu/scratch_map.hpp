#pragma once

#include "backends/cpu/lanes.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

/// Where a schedule's places lie in the scratch, in slots.
struct ScratchMap {
  std::vector<int> arrays;  ///< The start of each array that is read.
  int arena = 0;
  int zero = 0;  ///< Holds 0, for the outputs that are structurally so.
  int aims = 0;  ///< Holds a RowAim for each array.
  int first_spill = 0;

  int slot_of(ir::Place place) const {
    return place.offset + (place.array == ir::Place::kArena ? arena : arrays[place.array]);
  }
  /// Of each element of an array that is read, or that is written from the arena.
  std::vector<int> slots_of(const ir::Schedule& schedule, int array) const;
};

ScratchMap map_scratch(const ir::Schedule& schedule, Lanes lanes);

}  // namespace dynjit::cpu
