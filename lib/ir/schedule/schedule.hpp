// The one form that every back end lowers: phases of straight-line blocks around an arena of slots.
#pragma once

#include "dynjit/options.hpp"
#include "ir/schedule/instruction.hpp"
#include "ir/trace/program.hpp"

namespace dynjit::ir {

/// An entry of a column at which a row stores nothing. Only stores to an output array have them.
inline constexpr int kNoStore = -1;

/// A task, which runs once, or the body of a parallel loop.
struct Block {
  std::vector<Instruction> code;
  int rows = 0;                           ///< 0 for a task.
  std::vector<std::vector<int>> columns;  ///< One entry for each row.
  int members = 1;                        ///< The like blocks that share this code. Each has an equal run of the rows.
  std::vector<std::vector<double>> numbers;  ///< The constants in which they differ: one entry for each row.

  bool is_loop() const { return rows > 0; }
  /// Instructions in one pass, constants aside.
  std::int64_t length() const;
};

/// Blocks that do not depend on each other.
using Phase = std::vector<Block>;

struct Segment {
  std::vector<Phase> phases;
  bool repeats = false;  ///< Once for each step.
  bool backward = false;
  std::vector<int> reads;   ///< The arrays to fetch before it,
  std::vector<int> writes;  ///< and those that are complete after it.
};

struct ScheduledArray {
  /// In `sources`: the element is structurally zero.
  static constexpr int kZero = -1;

  Array::Role role = Array::Role::input;
  int width = 0;
  bool per_step = false;
  bool has_zeros = false;    ///< No block stores these elements.
  std::vector<int> sources;  ///< The slot of each written element, unless they are stored in place.
};

struct Schedule {
  std::vector<Segment> segments;
  std::vector<ScheduledArray> arrays;
  int slots = 0;  ///< Of the arena. The lower a slot, the more it is used.
};

struct ScheduleOptions {
  Dtype dtype = Dtype::f32;
  bool side_by_side = false;     ///< Like blocks then share code. Otherwise a phase has one block, in traced order.
  std::size_t task_size = 0;     ///< The most operations in a task; 0 is no limit.
  int split_ways = 1;            ///< A task that is alone in its phase may be split in up to this many.
  bool stores_in_place = false;  ///< Otherwise outputs stay in the arena, for the back end to gather.
};

/// Lowers an optimised program. The options other than `dtype` never change a bit of the result.
Schedule make_schedule(const Program& program, const ScheduleOptions& options);

/// Calls `visit` on each block, in order.
template <class Plan, class Visit>
void for_each_block(Plan& schedule, Visit visit) {
  for (auto& segment : schedule.segments) {
    for (auto& phase : segment.phases) {
      for (auto& block : phase) visit(block);
    }
  }
}

}  // namespace dynjit::ir
