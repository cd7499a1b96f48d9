// Making a LaneKernel: its code, and the stages that call it.
#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/cpu/lane_kernel.hpp"
#include "backends/cpu/listing_compiler.hpp"
#include "backends/cpu/work.hpp"

namespace dynjit::cpu {
namespace {

/// The batch past which writing past the caches is quicker, since the outputs would not stay there. Null if it never
/// is.
std::optional<std::int64_t> most_cached_samples(const ir::Schedule& schedule, Lanes lanes,
                                                const Prefetcher& prefetcher) {
  // Prefetches hide the wait for the last-level cache, and with this much arithmetic that for main memory too.
  constexpr std::int64_t kInstructionsWhileALineComes = 9;
  const std::int64_t cover = prefetcher.instructions_for_an_output_line();
  if (cover >= kInstructionsWhileALineComes) return std::nullopt;
  const std::int64_t most_bytes = std::int64_t{cover > 0 ? 32 : 8} << 20;
  std::int64_t all = 0, longest = 0;
  for (const ir::ScheduledArray& array : schedule.arrays) {
    const std::int64_t bytes =
        array.role == ir::Array::Role::output ? std::int64_t{array.width} * lanes.value_bytes() : 0;
    all += bytes;
    longest = std::max(longest, bytes);
  }
  return longest >= kShortestStreamedRow ? std::optional(most_bytes / all) : std::nullopt;
}

}  // namespace

class LaneKernel::Builder {
 public:
  Builder(const LaneKernel& kernel, const ir::Schedule& schedule, const ScratchMap& map, Assembler& code)
      : kernel_(kernel),
        schedule_(schedule),
        lanes_(kernel.lanes_),
        map_(map),
        code_(code),
        prefetcher(schedule, lanes_, map.aims, code) {}

  /// `guard` is the slot of the innermost one around the body.
  Body build(const ir::Body& body, int guard = ir::kNoSlot, std::vector<Deferred>* deferred = nullptr) {
    Body built{.work = work_of_a_pass(schedule_, body)};
    for (const int array : body.reads)
      built.reads.push_back({array, schedule_.arrays[array].width, bytes(map_.arrays[array])});
    for (auto at = body.statements.begin(); at != body.statements.end();) {
      if (is_code(*at)) {
        built.stages.emplace_back().work = code_.begin_function();
        for (; at != body.statements.end() && is_code(*at); ++at) built.work += compile(*at);
        code_.end_function();
      } else if (const auto* repeat = at->as<ir::Repeat>()) {
        Repeat own{repeat->turns, repeat->backward, offset_of(repeat->guard), offset_of(repeat->turn)};
        own.body = build(repeat->body, repeat->guard != ir::kNoSlot ? repeat->guard : guard, &own.deferred);
        own.body.conveyed = build_conveyed(repeat);
        built.stages.emplace_back().work = std::move(own);
        ++at;
      } else if (const auto* transfer = at->as<ir::Transfer>()) {
        Stage& stage = built.stages.emplace_back();
        const LaneTable& table = kernel_.tables_[transfer->table];
        stage.work =
            Access{kernel_.routines_.routine_for(*transfer, table), *transfer, &table, transfer->grid.span(), guard};
        if (deferred != nullptr && can_defer(*transfer, body)) stage.work = deferred->emplace_back(defer(*transfer));
        ++at;
      }
    }
    for (const int array : body.writes) built.writes.push_back(write_of(array));
    return built;
  }

  /// For the repeat's body, or with no repeat for the top. Null where the target or the body does not suit.
  SegmentFunction build_conveyed(const ir::Repeat* repeat) {
    const TileMoves* const moves = code_.tile_moves();
    if (moves == nullptr) return nullptr;
    const std::vector<ConveyedTask> tasks = plan_conveyor(schedule_, repeat, map_, lanes_, moves->tile_width());
    if (tasks.empty()) return nullptr;
    Prefetcher own_prefetcher(schedule_, lanes_, map_.aims, code_);
    const SegmentFunction function = code_.begin_function();
    for (const auto& [listing, stops] : tasks) {
      own_prefetcher.begin_listing(*listing);
      spill_slots =
          std::max(spill_slots, compile_listing(*listing, map_, lanes_.registers, code_, own_prefetcher, stops));
    }
    code_.end_function();
    for (const ConveyedTask& task : tasks) {
      for (const Stop& stop : task.stops)
        idle_row_values = std::max(idle_row_values, schedule_.arrays[stop.tile.array].width);
    }
    return function;
  }

 private:
  std::size_t bytes(std::int64_t slots) const { return slots * lanes_.slot_bytes(); }

  std::optional<std::size_t> offset_of(int slot) const {
    return slot == ir::kNoSlot ? std::nullopt : std::optional(bytes(map_.arena + slot));
  }

  /// Nothing else in the repeat may touch the same entries, or the order of the sums would change.
  bool can_defer(const ir::Transfer& outer, const ir::Body& body) const {
    const auto is_fixed = [](const ir::Transfer& transfer) {
      return transfer.kind != ir::Transfer::Kind::clear && !transfer.row_is_turn && transfer.row == ir::kNoSlot &&
             transfer.column == ir::kNoSlot;
    };
    const ir::Table& table = schedule_.tables[outer.table].table;
    const std::int64_t size = table.rows * table.width, end = outer.offset + outer.grid.span();
    bool can = outer.kind == ir::Transfer::Kind::outer && is_fixed(outer) && outer.mask == ir::kNoSlot && end <= size;
    if (!can) return false;
    ir::for_each<ir::Transfer>(body, [&](const ir::Transfer& other) {
      if (&other == &outer || other.table != outer.table) return;
      const std::int64_t other_end = other.offset + other.grid.span();
      can &= is_fixed(other) && other_end <= size && (other_end <= outer.offset || other.offset >= end);
    });
    return can;
  }

  Deferred defer(const ir::Transfer& outer) {
    const std::int64_t pairs =
        std::exchange(deferred_slots, deferred_slots + std::int64_t{kTurnsAtOnce} * pair_slots(outer.grid));
    return {outer, bytes(pairs), bytes(schedule_.tables[outer.table].start.fixed + outer.offset)};
  }

  /// Whether it is a phase, or a branch around nothing but code. Testing such a guard in C++ can cost more than the
  /// work.
  bool is_code(const ir::Statement& statement) const {
    const auto* repeat = statement.as<ir::Repeat>();
    if (repeat == nullptr) return statement.as<ir::Phase>() != nullptr;
    const ir::Body& body = repeat->body;
    const bool is_branch = repeat->turns == 1 && repeat->guard != ir::kNoSlot && repeat->turn == ir::kNoSlot;
    return is_branch && body.reads.empty() && body.writes.empty() &&
           std::ranges::all_of(body.statements, [&](const ir::Statement& inner) { return is_code(inner); });
  }

  /// Returns the work in its branches.
  std::int64_t compile(const ir::Statement& statement) {
    const auto* branch = statement.as<ir::Repeat>();
    if (branch == nullptr) {
      compile_phase(*statement.as<ir::Phase>());
      return 0;
    }
    std::int64_t work = work_of_a_pass(schedule_, branch->body);
    code_.begin_branch({map_.arena + branch->guard});
    for (const ir::Statement& inner : branch->body.statements) work += compile(inner);
    code_.end_branch();
    return work;
  }

  void compile_phase(const ir::Phase& phase) {
    for (const ir::Listing& listing : phase) {
      throw_if_interrupted();
      prefetcher.begin_listing(listing);
      if (listing.is_loop()) code_.begin_loop(listing);
      spill_slots = std::max(spill_slots, compile_listing(listing, map_, lanes_.registers, code_, prefetcher));
      prefetcher.end_pass();
      if (listing.is_loop()) code_.end_loop(listing);
    }
  }

  Write write_of(int index) const {
    const ir::ScheduledArray& array = schedule_.arrays[index];
    if (array.table == ir::kNoTable) return {index, false, Sources(map_.slots_of(schedule_, index), map_.zero, lanes_)};
    // These count from the slot before the tables, which pads the last tile and is otherwise never read.
    std::vector<int> slots(array.width);
    std::iota(slots.begin(), slots.end(), 1 + static_cast<int>(schedule_.tables[array.table].start.fixed));
    return {index, true, Sources(slots, 0, lanes_)};
  }

  const LaneKernel& kernel_;
  const ir::Schedule& schedule_;
  Lanes lanes_;
  const ScratchMap& map_;
  Assembler& code_;

 public:
  Prefetcher prefetcher;
  int spill_slots = 0;
  int idle_row_values = 0;
  std::int64_t deferred_slots = 0;
};

LaneKernel::LaneKernel(const Target& target, const ir::Schedule& schedule, Lanes lanes)
    : lanes_(lanes),
      lane_count_(lanes.count()),
      transposer_(target.transposer(lanes)),
      routines_(target.transfer_routines(lanes)),
      table_slots_(schedule.scratch) {
  const ScratchMap map = map_scratch(schedule, lanes);
  const std::size_t slot_bytes = lanes.slot_bytes();
  for (const ir::ScheduledTable& table : schedule.tables) tables_.emplace_back(table, lanes.dtype);
  const std::size_t room = most_instructions(schedule) + (lanes.single ? 0 : most_conveyed_instructions(schedule));
  code_ = target.assemble(lanes, map.first_spill, room, [&](Assembler& assembler) {
    Builder builder(*this, schedule, map, assembler);
    top_ = builder.build(schedule.top);
    top_.conveyed = builder.build_conveyed(nullptr);
    if (transposer_.stream_to_rows != nullptr)
      most_cached_samples_ = most_cached_samples(schedule, lanes, builder.prefetcher);
    prefetches_ = builder.prefetcher.is_active();
    idle_row_offset_ = (map.first_spill + builder.spill_slots) * slot_bytes;
    pairs_offset_ = idle_row_offset_ +
                    lines_for(static_cast<std::size_t>(builder.idle_row_values) * lanes.value_bytes()) * kLineBytes;
    tables_offset_ = pairs_offset_ + builder.deferred_slots * slot_bytes;
  });
  index_tables_ = code_->tables().data();
  const auto* code = top_.stages.size() == 1 ? std::get_if<SegmentFunction>(&top_.stages[0].work) : nullptr;
  if (code != nullptr && !prefetches_ && std::ranges::none_of(top_.writes, &Write::is_from_table)) straight_ = *code;
  aims_offset_ = map.aims * slot_bytes;
  constants_.resize(lines_for(code_->constants().size()) + 1);
  std::copy(code_->constants().begin(), code_->constants().end(), reinterpret_cast<std::byte*>(constants_.data()));
  zero_offset_ = map.zero * slot_bytes;
  arena_offset_ = map.arena * slot_bytes;
  if (table_slots_.per_size == ir::Amount().per_size) fixed_lines_ = lines_at(Extents{});
}

}  // namespace dynjit::cpu
