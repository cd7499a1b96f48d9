#include "backends/cpu/conveyor.hpp"

#include <algorithm>

namespace dynjit::cpu {
namespace {

/// Of a body. More would push its code or its rows out of the nearest caches.
constexpr int kMostTiles = 48;

bool has_only_tasks(const ir::Body& body) {
  return !body.statements.empty() && std::ranges::all_of(body.statements, [](const ir::Statement& statement) {
    const auto* const phase = statement.as<ir::Phase>();
    return phase != nullptr && !phase->empty() && std::ranges::none_of(*phase, &ir::Listing::is_loop);
  });
}

bool would_gain(const ir::Schedule& schedule, const ir::Body& body, int tile_width) {
  constexpr std::int64_t kMostWorkForAValue = 64;  // With more, transposing hardly matters.
  std::int64_t tiles = 0, values = 0, work = 0;
  for (const auto* arrays : {&body.reads, &body.writes}) {
    for (const int array : *arrays) {
      tiles += (schedule.arrays[array].width + tile_width - 1) / tile_width;
      values += schedule.arrays[array].width;
    }
  }
  ir::for_each<ir::Phase>(body, [&](const ir::Phase& phase) {
    for (const ir::Listing& listing : phase) work += listing.length();
  });
  return tiles > 0 && tiles <= kMostTiles && work <= kMostWorkForAValue * values;
}

/// Whether only the body's own code changes the slots from which its outputs are written.
bool outputs_wait(const ir::Schedule& schedule, const ir::Body& body, const ir::Repeat* repeat) {
  return std::ranges::all_of(body.writes, [&](int index) {
    const ir::ScheduledArray& array = schedule.arrays[index];
    const bool has_turn = repeat != nullptr && repeat->turn != ir::kNoSlot;
    return array.table == ir::kNoTable && !(has_turn && std::ranges::count(array.sources, repeat->turn) > 0);
  });
}

/// By slot, the places between which the tasks rely on what it holds. Places count on from one task to the next.
struct Tenures {
  Tenures(const std::vector<ConveyedTask>& tasks, const ScratchMap& map) {
    for (const ConveyedTask& task : tasks) end += task.listing->code.size();
    first_store.assign(map.first_spill, end);
    past_last_use.assign(map.first_spill, 0);
    std::size_t place = 0;
    for (const ConveyedTask& task : tasks) {
      for (const ir::Instruction& instruction : task.listing->code) {
        if (instruction.op == ir::Opcode::store) {
          std::size_t& first = first_store[map.slot_of(instruction.place)];
          first = std::min(first, place);
        }
        ++place;
        for (const ir::Value operand : instruction.operands()) {
          const ir::Instruction& source = task.listing->code[operand.node()];
          if (source.op == ir::Opcode::load) past_last_use[map.slot_of(source.place)] = place;
        }
      }
    }
  }

  /// How far the tile may move into the body: an output from its start, and an input from its end.
  std::size_t room_for(const RowTile& tile) const {
    std::size_t room = end;
    for (const int slot : tile.slots) {
      if (slot != RowTile::kUnwanted)
        room = std::min(room, tile.is_input ? end - past_last_use[slot] : first_store[slot]);
    }
    return room;
  }

  std::size_t end = 0;
  std::vector<std::size_t> first_store, past_last_use;
};

/// The last tile overlaps the one before it, which costs less than moving a part of one.
std::vector<RowTile> tiles_of(int array, bool is_input, const std::vector<int>& slots, int tile_width) {
  const int width = static_cast<int>(slots.size()), count = std::min(width, tile_width);
  std::vector<RowTile> tiles;
  for (int next = 0; next < width; next += count) {
    const int first = std::min(next, width - count);
    RowTile& tile = tiles.emplace_back(RowTile{array, is_input, first, {&slots[first], &slots[first] + count}});
    if (is_input) std::fill_n(tile.slots.begin(), next - first, RowTile::kUnwanted);
  }
  return tiles;
}

/// A turn's rows are a stream for each lane, too many for the processor to follow. So one tile in each cache line of
/// them asks for a later turn's.
void add_prefetches(std::vector<RowTile>& tiles, int width, int value_bytes, bool backward) {
  constexpr int kFewestTurns = 2, kFewestLines = 2;
  const int line = kLineBytes / value_bytes, ahead = std::max(kFewestTurns * width, kFewestLines * line);
  for (std::size_t k = 0; k < tiles.size(); k += line / tiles[k].slots.size())
    tiles[k].prefetched = backward ? -ahead : ahead;
}

/// A tile, and how far from its end of the body it moves: an output from the start, and an input from the end.
struct Depth {
  std::size_t instructions;
  RowTile tile;
};

/// Starts from the most that each tile allows, and leaves them `gap` apart, or as far apart as those limits let them.
void spread_out(std::vector<Depth>& depths, double gap) {
  std::ranges::stable_sort(depths, {}, &Depth::instructions);
  for (std::size_t k = depths.size(); k-- > 0;) {
    const double gaps = static_cast<double>(k) + 0.5;
    gap = std::min(gap, static_cast<double>(depths[k].instructions) / gaps);
    depths[k].instructions = static_cast<std::size_t>(gap * gaps);
  }
}

/// Adds a stop to the task in which that place lies.
void add_stop(std::size_t place, RowTile tile, std::vector<ConveyedTask>& tasks) {
  auto task = tasks.begin();
  for (; place > task->listing->code.size(); ++task) place -= task->listing->code.size();
  task->stops.push_back({place, std::move(tile)});
}

}  // namespace

std::vector<ConveyedTask> plan_conveyor(const ir::Schedule& schedule, const ir::Repeat* repeat, const ScratchMap& map,
                                        Lanes lanes, int tile_width) {
  const ir::Body& body = repeat != nullptr ? repeat->body : schedule.top;
  const bool may_end_early = repeat != nullptr && repeat->guard != ir::kNoSlot;
  if (may_end_early || !has_only_tasks(body) || !outputs_wait(schedule, body, repeat) ||
      !would_gain(schedule, body, tile_width))
    return {};
  std::vector<ConveyedTask> tasks;
  ir::for_each<ir::Phase>(body, [&](const ir::Phase& phase) {
    for (const ir::Listing& listing : phase) tasks.push_back({&listing});
  });

  const Tenures tenures(tasks, map);
  const auto deepest_of = [&](const std::vector<int>& arrays, bool are_inputs) {
    std::vector<Depth> depths;
    for (const int array : arrays) {
      std::vector<RowTile> tiles = tiles_of(array, are_inputs, map.slots_of(schedule, array), tile_width);
      if (repeat != nullptr) add_prefetches(tiles, schedule.arrays[array].width, lanes.value_bytes(), repeat->backward);
      for (RowTile& tile : tiles) depths.push_back({tenures.room_for(tile), std::move(tile)});
    }
    return depths;
  };
  std::vector<Depth> leaving = deepest_of(body.writes, false), arriving = deepest_of(body.reads, true);
  const double gap = static_cast<double>(tenures.end) / static_cast<double>(leaving.size() + arriving.size());
  spread_out(leaving, gap);
  spread_out(arriving, gap);
  std::ranges::reverse(arriving);
  for (auto& [depth, tile] : leaving) add_stop(depth, std::move(tile), tasks);
  for (auto& [depth, tile] : arriving) add_stop(tenures.end - depth, std::move(tile), tasks);
  return tasks;
}

std::size_t most_conveyed_instructions(const ir::Schedule& schedule) {
  constexpr int kWidestTile = 8;
  constexpr std::size_t kForATile = 10;  // It takes no more bytes than so many at their longest.
  std::size_t count = 0;
  for_each_body(schedule, [&](const ir::Body& body) {
    if (!has_only_tasks(body) || !would_gain(schedule, body, kWidestTile)) return;
    count += kMostTiles * kForATile;
    ir::for_each<ir::Phase>(body, [&](const ir::Phase& phase) {
      for (const ir::Listing& listing : phase) count += listing.code.size() + 1;
    });
  });
  return count;
}

}  // namespace dynjit::cpu
