#include "backends/cpu/lane_kernel.hpp"

#include <algorithm>
#include <cstring>

namespace dynjit::cpu {

/// One group's way through the kernel.
struct LaneKernel::Pass {
  Group group;
  std::byte* scratch;
  Brake* brake;
  bool is_large;

  bool streams(std::ptrdiff_t row_bytes) const { return is_large && row_bytes >= kShortestStreamedRow; }
};

/// The passes over a conveyed body. From each to the next, either the samples or the row move on.
struct LaneKernel::Trip {
  std::int64_t passes;
  std::int64_t end;  ///< Of the samples.
  std::int64_t sample_step = 0;
  std::int64_t first_row = 0;
  std::int64_t row_step = 0;
  std::optional<std::size_t> turn;  ///< Is to hold the row's number.
};

std::size_t LaneKernel::lines_at(const Sizes& sizes) const {
  // Sizes up to `kLargestExtent` could overflow; no memory is that large either.
  constexpr double kMostSlots = 0x1p50;
  double slots = static_cast<double>(table_slots_.fixed);
  for (int k = 0; k < kMaxSizes; ++k)
    slots += static_cast<double>(table_slots_.per_size[k]) * static_cast<double>(sizes.named[k]);
  return lines_for(tables_offset_ + static_cast<std::size_t>(std::min(slots, kMostSlots)) * lanes_.slot_bytes());
}

[[gnu::always_inline]] inline void LaneKernel::read_rows(const Body& body, std::int64_t row, const Pass& pass) const {
  const Group& group = pass.group;
  const std::ptrdiff_t bytes = lanes_.value_bytes();
  for (const Read& read : body.reads) {
    const InputView& view = group.batch.inputs[read.array];
    const std::byte* rows =
        static_cast<const std::byte*>(view.data) + (group.first * view.stride + row * read.width) * bytes;
    transposer_.to_slots(rows, view.stride * bytes, group.count, read.width, pass.scratch + read.offset);
  }
}

[[gnu::always_inline]] inline void LaneKernel::write_rows(const Body& body, std::int64_t row, const Pass& pass) const {
  const Group& group = pass.group;
  const std::ptrdiff_t bytes = lanes_.value_bytes();
  for (const Write& write : body.writes) {
    const OutputView& view = group.batch.outputs[write.array - group.batch.inputs.size()];
    const std::ptrdiff_t row_bytes = write.sources.width * bytes;
    std::byte* rows = static_cast<std::byte*>(view.data) + group.first * view.stride * bytes + row * row_bytes;
    const bool streams =
        pass.streams(row_bytes) && group.count == lane_count_ && reinterpret_cast<std::uintptr_t>(rows) % bytes == 0;
    const std::byte* slots = write.is_from_table ? group.tables - lanes_.slot_bytes() : pass.scratch;
    (streams ? transposer_.stream_to_rows : transposer_.to_rows)(slots, write.sources, rows, view.stride * bytes,
                                                                 group.count);
  }
}

[[gnu::always_inline]] inline bool LaneKernel::run_body(const Body& body, std::int64_t row, int waiting,
                                                        const Pass& pass) const {
  if (pass.brake != nullptr && pass.brake->stops_before(body.work)) return false;
  const Group& group = pass.group;
  read_rows(body, row, pass);
  for (const Stage& stage : body.stages) {
    if (const auto* code = std::get_if<SegmentFunction>(&stage.work)) {
      (*code)(pass.scratch, index_tables_, reinterpret_cast<const std::byte*>(constants_.data()));
    } else if (const auto* access = std::get_if<Access>(&stage.work)) {
      access->run(*access, group, row);
    } else if (const auto* deferred = std::get_if<Deferred>(&stage.work)) {
      const ir::Transfer& outer = deferred->outer;
      const std::size_t slot = lanes_.slot_bytes();
      std::byte* const pair = pass.scratch + pairs_offset_ + deferred->pairs + slot * waiting * pair_slots(outer.grid);
      routines_.copy(group.arena + outer.values * slot, outer.grid.rows, pair);
      routines_.copy(group.arena + outer.factors * slot, outer.grid.columns, pair + outer.grid.rows * slot);
    } else if (!run_repeat(std::get<Repeat>(stage.work), pass)) {
      return false;
    }
  }
  write_rows(body, row, pass);
  return true;
}

[[gnu::always_inline]] inline void LaneKernel::prefetch_rows(const Repeat& repeat, std::int64_t turn,
                                                             std::int64_t turns, const Group& group) const {
  constexpr std::int64_t kTurnsAhead = 3;
  const std::int64_t coming = repeat.backward ? turn - kTurnsAhead : turn + kTurnsAhead, bytes = lanes_.value_bytes();
  if (coming < 0 || coming >= turns) return;
  const auto prefetch = [&](const auto& view, std::int64_t width) {
    const auto* const rows = static_cast<const std::byte*>(view.data) + group.first * view.stride * bytes;
    // One byte in every line's length of each sample, so that short rows do not ask for a line again.
    const std::int64_t begin = (coming * width * bytes + kLineBytes - 1) / kLineBytes * kLineBytes;
    for (std::int64_t at = begin; at < (coming + 1) * width * bytes; at += kLineBytes) {
      for (int lane = 0; lane < group.count; ++lane) __builtin_prefetch(rows + lane * view.stride * bytes + at, 0, 2);
      asm volatile("");  // g++ takes a function that only prefetches for one with no effect, and drops it.
    }
  };
  for (const Read& read : repeat.body.reads) prefetch(group.batch.inputs[read.array], read.width);
  for (const Write& write : repeat.body.writes) {
    if (write.sources.width * bytes < kShortestStreamedRow)
      prefetch(group.batch.outputs[write.array - group.batch.inputs.size()], write.sources.width);
  }
}

bool LaneKernel::run_repeat(const Repeat& repeat, const Pass& pass) const {
  const std::int64_t turns = pass.group.batch.sizes.of(repeat.turns);
  if (const Group& group = pass.group; repeat.body.conveyed != nullptr && group.count == lane_count_ && turns > 1) {
    const Trip trip{.passes = turns,
                    .end = group.first + lane_count_,
                    .first_row = repeat.backward ? turns - 1 : 0,
                    .row_step = repeat.backward ? -1 : 1,
                    .turn = repeat.turn};
    return run_conveyed(repeat.body, trip, pass);
  }
  int waiting = 0;
  const auto add_waiting = [&] {
    for (const Deferred& deferred : repeat.deferred) {
      routines_.add_outer_products(pass.group.tables + deferred.matrix, deferred.outer.grid,
                                   pass.scratch + pairs_offset_ + deferred.pairs, waiting);
    }
    waiting = 0;
  };
  for (std::int64_t done = 0; done < turns; ++done) {
    if (repeat.guard && !routines_.any_negative(pass.scratch + *repeat.guard)) break;
    const std::int64_t turn = repeat.backward ? turns - 1 - done : done;
    if (repeat.turn) routines_.fill(pass.scratch + *repeat.turn, turn);
    if (lane_count_ > 1) prefetch_rows(repeat, turn, turns, pass.group);
    if (!run_body(repeat.body, turn, waiting, pass)) return false;
    if (++waiting == kTurnsAtOnce) add_waiting();
  }
  if (waiting > 0) add_waiting();
  return true;
}

RowAim& LaneKernel::aim_of(int array, const Pass& pass) const {
  return reinterpret_cast<RowAim*>(pass.scratch + aims_offset_)[array];
}

void LaneKernel::aim_prefetches(const Pass& pass, std::int64_t coming, std::int64_t end) const {
  const Batch& batch = pass.group.batch;
  const std::int64_t bytes = lanes_.value_bytes();
  for (const Write& write : top_.writes) {
    const OutputView& view = batch.outputs[write.array - batch.inputs.size()];
    // Rows that will go past the caches must not be brought into them.
    aim_of(write.array, pass).prefetched =
        pass.streams(write.sources.width * bytes)
            ? pass.scratch
            : static_cast<std::byte*>(view.data) + pass.group.first * view.stride * bytes;
  }
  for (const Read& read : top_.reads) {
    const InputView& view = batch.inputs[read.array];
    // The code asks for consecutive lines. Where those are not the coming rows, it gets some that are cached already.
    aim_of(read.array, pass).prefetched = view.stride == read.width && coming < end
                                              ? static_cast<const std::byte*>(view.data) + coming * view.stride * bytes
                                              : pass.scratch + read.offset;
  }
}

// The first pass has none before it to bring its rows, and the last none after it to take them away. The last may also
// lack some lanes. The fixed routines move the rows of both.
bool LaneKernel::run_conveyed(const Body& body, const Trip& trip, Pass pass) const {
  Group& group = pass.group;
  const Batch& batch = group.batch;
  const std::int64_t bytes = lanes_.value_bytes();
  std::int64_t row = trip.first_row;
  // `passes_on` is 0 where there is nothing to move.
  const auto aim_tiles = [&](int array, const auto& view, std::int64_t width, int passes_on) {
    const std::int64_t first =
        (group.first + passes_on * trip.sample_step) * view.stride + (row + passes_on * trip.row_step) * width;
    RowAim& aim = aim_of(array, pass);
    aim.rows =
        passes_on != 0 ? static_cast<const std::byte*>(view.data) + first * bytes : pass.scratch + idle_row_offset_;
    aim.stride = passes_on != 0 ? view.stride * bytes : 0;
  };
  bool has_arrived = false;
  for (std::int64_t done = 0;; ++done, group.first += trip.sample_step, row += trip.row_step) {
    if (pass.brake != nullptr && pass.brake->stops_before(body.work)) return false;
    group.count = static_cast<int>(std::min<std::int64_t>(lane_count_, trip.end - group.first));
    if (!has_arrived) read_rows(body, row, pass);
    if (trip.turn) routines_.fill(pass.scratch + *trip.turn, row);
    const bool is_last = done + 1 == trip.passes;
    has_arrived = !is_last && group.first + trip.sample_step + lane_count_ <= trip.end;
    for (const Read& read : body.reads)
      aim_tiles(read.array, batch.inputs[read.array], read.width, has_arrived ? 1 : 0);
    for (const Write& write : body.writes)
      aim_tiles(write.array, batch.outputs[write.array - batch.inputs.size()], write.sources.width, done > 0 ? -1 : 0);
    if (prefetches_) aim_prefetches(pass, group.first + 2 * trip.sample_step, trip.end);
    body.conveyed(pass.scratch, index_tables_, reinterpret_cast<const std::byte*>(constants_.data()));
    if (is_last) break;
  }
  write_rows(body, row, pass);
  return true;
}

void LaneKernel::run(const Batch& batch, std::int64_t first, std::int64_t end, CacheLine* lines, Brake* brake) const {
  std::byte* const scratch = reinterpret_cast<std::byte*>(lines);
  const std::int64_t rows = batch.sizes.batch * std::max<std::int64_t>(batch.sizes.named[0], 1);
  Pass pass{{batch, first, 0, scratch + arena_offset_, scratch + tables_offset_},
            scratch,
            brake,
            most_cached_samples_ && rows > *most_cached_samples_};

  std::memset(scratch + zero_offset_, 0, sizeof(CacheLine));
  if (top_.conveyed != nullptr && !pass.is_large && end - first >= std::int64_t{2} * lane_count_) {
    const std::int64_t groups = (end - first + lane_count_ - 1) / lane_count_;
    return (void)run_conveyed(top_, {.passes = groups, .end = end, .sample_step = lane_count_}, pass);
  }
  for (Group& group = pass.group; group.first < end; group.first += lane_count_) {
    group.count = static_cast<int>(std::min<std::int64_t>(lane_count_, end - group.first));
    if (prefetches_) aim_prefetches(pass, group.first + lane_count_, end);
    if (!run_body(top_, 0, 0, pass)) break;
  }
  if (pass.is_large) transposer_.end_streaming();
}

void LaneKernel::run_straight(const Batch& batch, CacheLine* lines) const {
  std::byte* const scratch = reinterpret_cast<std::byte*>(lines);
  std::memset(scratch + zero_offset_, 0, sizeof(CacheLine));
  for (const Read& read : top_.reads)
    transposer_.to_slots(static_cast<const std::byte*>(batch.inputs[read.array].data), 0, 1, read.width,
                         scratch + read.offset);
  straight_(scratch, index_tables_, reinterpret_cast<const std::byte*>(constants_.data()));
  for (const Write& write : top_.writes) {
    void* const row = batch.outputs[write.array - batch.inputs.size()].data;
    transposer_.to_rows(scratch, write.sources, static_cast<std::byte*>(row), 0, 1);
  }
}

}  // namespace dynjit::cpu
