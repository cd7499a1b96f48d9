// Runs a schedule's transfers on a group of lanes.
#pragma once

#include "backends/cpu/lanes.hpp"
#include "backends/runner.hpp"
#include "ir/schedule/transfer.hpp"

namespace dynjit::cpu {

/// The samples that are being computed, and their memory.
struct Group {
  const Batch& batch;
  std::int64_t first;
  int count;  ///< Spare lanes repeat the last sample.
  std::byte* arena;
  std::byte* tables;  ///< The scratch ones.
};

/// A table as the routines see it.
struct LaneTable {
  LaneTable(const ir::ScheduledTable& scheduled, Dtype dtype);

  ir::Table::Kind kind;
  ir::Count rows;
  int width;
  int array;
  bool accumulates;
  ir::Amount start;
  std::vector<std::byte> numbers;  ///< Of a constant, in the kernel's precision.
};

/// The slots between the operands of outer products that wait to be added. Near a multiple of 4 KiB, all of them would
/// meet in a few sets of the first-level cache.
inline int pair_slots(const ir::Grid& grid) { return (grid.rows + grid.columns + 15) / 16 * 16 + 10; }

/// A transfer with what is known about it before any call.
struct Access {
  using Routine = void (*)(const Access& access, const Group& group, std::int64_t turn);

  Routine run;
  ir::Transfer transfer;
  const LaneTable* table;
  std::int64_t span;  ///< Of its grid.
  /// The slot of the innermost guard around it. Nothing that the other lanes compute in there is kept, so they may
  /// read any entry. A transfer's mask, if it has one, is the same slot.
  int guard;
};

struct TransferRoutines {
  Access::Routine (*routine_for)(const ir::Transfer& transfer, const LaneTable& table);
  void (*copy)(const std::byte* from, int slots, std::byte* to);
  /// Adds `count` outer products to the same place of a table. Each one's `values` and `factors` lie in `pairs`.
  void (*add_outer_products)(std::byte* matrix, const ir::Grid& grid, const std::byte* pairs, int count);
  /// Whether the slot is negative in some lane.
  bool (*any_negative)(const std::byte* slot);
  void (*fill)(std::byte* slot, std::int64_t number);
};

}  // namespace dynjit::cpu
