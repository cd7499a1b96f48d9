// Gives values that cross listings their slots, by liveness.
#pragma once

#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

/// Hands out provisional slots in cells, which are runs that have to stay together.
class Arena {
 public:
  /// The first slot of a new cell.
  int reserve(int size);

  /// Renumbers the schedule's slots, so that cells which are never alive together share theirs, the most used come
  /// first, and those that the members of a shared listing use alike lie side by side. Then merges the columns of each
  /// loop that differ only by a constant.
  void allocate(Schedule& schedule);

 private:
  struct Cell {
    int provisional = 0;
    int size = 0;
    int first_phase = -1;
    int last_phase = -1;
    std::int64_t accesses = 0;
    int slot = 0;
    int host = -1;  ///< The cell that it has become a part of, from `slot` on.
  };

  Cell& cell_at(int provisional);
  void line_up_members(const Listing& listing);
  void join(const std::vector<int>& slots);
  void touch(int slot, int times);
  void measure_lifetimes(const Schedule& schedule, const Body& body);
  int pack(int phases);

  std::vector<Cell> cells_;
  std::vector<int> cell_of_slot_;

  /// A repeat that lifetimes are being measured in.
  struct OpenRepeat {
    int first_phase;
    std::vector<Cell*> found;  ///< The cells that were alive when it began, and that it touches.
  };
  std::vector<OpenRepeat> repeats_;
  int now_ = 0;  ///< Counts the statements, and the gathering of outputs after each body.
};

}  // namespace dynjit::ir
