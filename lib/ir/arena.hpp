// Gives values that cross blocks their slots, by liveness.
#pragma once

#include "ir/schedule.hpp"

namespace dynjit::ir {

/// Hands out provisional slots in cells, which are runs that have to stay together.
class Arena {
 public:
  /// The first slot of a new cell.
  int reserve(int size);

  /// Renumbers the schedule's slots, so that cells which are never alive together share theirs and the most used
  /// come first. Then merges the columns of each loop that differ only by a constant.
  void allocate(Schedule& schedule);

 private:
  struct Cell {
    int provisional = 0;
    int size = 0;
    int first_phase = -1;
    int last_phase = -1;
    std::int64_t accesses = 0;
    int slot = 0;
  };

  int measure_lifetimes(const Schedule& schedule);
  int pack(int phases);

  std::vector<Cell> cells_;
  std::vector<int> cell_of_slot_;
};

}  // namespace dynjit::ir
