// A schedule as machine code for one kind of lanes. Its phases are generated, with the branches around them. Plain C++
// runs its other repeats and its transfers, and calls the code between them.
#pragma once

#include <variant>

#include "backends/cpu/brake.hpp"
#include "backends/cpu/target.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

/// Memory aligned for the widest registers.
struct alignas(kLineBytes) CacheLine {
  std::byte bytes[kLineBytes];
};

inline std::size_t lines_for(std::size_t bytes) { return (bytes + sizeof(CacheLine) - 1) / sizeof(CacheLine); }

class LaneKernel {
 public:
  LaneKernel(const Target& target, const ir::Schedule& schedule, Lanes lanes);

  int lanes() const { return lane_count_; }
  std::size_t scratch_lines(const Sizes& sizes) const { return fixed_lines_ > 0 ? fixed_lines_ : lines_at(sizes); }
  /// Computes samples [first, end) of the batch, unless the brake stops it. That may be null.
  void run(const Batch& batch, std::int64_t first, std::int64_t end, CacheLine* scratch, Brake* brake) const;

  /// Whether it is one piece of generated code, with no repeat or transfer.
  bool is_straight() const { return straight_ != nullptr; }
  /// The same as `run` for such a kernel and a batch of 1. A control loop's call is so short that this is worth having.
  void run_straight(const Batch& batch, CacheLine* scratch) const;

 private:
  class Builder;
  struct Pass;
  struct Trip;

  /// The turns whose outer products are added together. More would not stay in the first-level cache.
  static constexpr int kTurnsAtOnce = 17;

  struct Read {
    int array;
    int width;
    std::size_t offset;  ///< In the scratch, like all offsets here.
  };
  struct Write {
    int array;
    bool is_from_table;
    Sources sources;
  };
  struct Stage;
  struct Body {
    std::vector<Read> reads;
    std::vector<Stage> stages;
    std::vector<Write> writes;
    std::int64_t work = 0;
    SegmentFunction conveyed = nullptr;  ///< The form of conveyor.hpp, if it has one.
  };
  /// An outer product whose operands are put aside, so that several turns pass over the matrix at once.
  struct Deferred {
    ir::Transfer outer;
    std::size_t pairs;   ///< From the first of all pairs.
    std::size_t matrix;  ///< From the start of the tables.
  };
  struct Repeat {
    ir::Count turns;
    bool backward;
    std::optional<std::size_t> guard, turn;
    Body body;
    std::vector<Deferred> deferred;  ///< Of its body's stages.
  };
  struct Stage {
    std::variant<SegmentFunction, Access, Deferred, Repeat> work;
  };

  std::size_t lines_at(const Sizes& sizes) const;
  /// These are false if the brake stopped them. `waiting` counts the turns whose outer products are put aside.
  bool run_body(const Body& body, std::int64_t row, int waiting, const Pass& pass) const;
  bool run_repeat(const Repeat& repeat, const Pass& pass) const;
  bool run_conveyed(const Body& body, const Trip& trip, Pass pass) const;

  void read_rows(const Body& body, std::int64_t row, const Pass& pass) const;
  void write_rows(const Body& body, std::int64_t row, const Pass& pass) const;
  RowAim& aim_of(int array, const Pass& pass) const;
  /// Tells the generated code where the rows are that it prefetches: this group's outputs, and the inputs of the one
  /// that starts at `coming`.
  void aim_prefetches(const Pass& pass, std::int64_t coming, std::int64_t end) const;
  /// Asks for the rows of a later turn. Each lane of each array is a stream of its own, too many for the processor to
  /// follow.
  void prefetch_rows(const Repeat& repeat, std::int64_t turn, std::int64_t turns, const Group& group) const;

  Lanes lanes_;
  int lane_count_;
  Transposer transposer_;
  TransferRoutines routines_;
  std::unique_ptr<Assembler> code_;
  const std::uint32_t* index_tables_ = nullptr;
  std::vector<CacheLine> constants_;
  std::vector<LaneTable> tables_;
  Body top_;
  SegmentFunction straight_ = nullptr;
  bool prefetches_ = false;
  std::size_t aims_offset_ = 0;
  std::size_t idle_row_offset_ = 0;  ///< The conveyor moves this row where it has no pass to move.
  std::size_t zero_offset_ = 0;
  std::size_t arena_offset_ = 0;
  std::size_t pairs_offset_ = 0;
  std::size_t tables_offset_ = 0;  ///< The scratch tables follow all other slots.
  ir::Amount table_slots_;
  std::size_t fixed_lines_ = 0;                      ///< Of the scratch, unless it grows with a named size.
  std::optional<std::int64_t> most_cached_samples_;  ///< Null if it never writes past the caches.
};

}  // namespace dynjit::cpu
