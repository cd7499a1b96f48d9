#include "backends/cpu/conveyor.hpp"

#include <algorithm>

namespace dynjit::cpu {
namespace {

/// By slot, the instructions between which the listing relies on what it holds.
struct Tenures {
  Tenures(const ir::Listing& listing, const ScratchMap& map)
      : first_store(map.first_spill, listing.code.size()), past_last_use(map.first_spill, 0) {
    for (std::size_t id = 0; id < listing.code.size(); ++id) {
      const ir::Instruction& instruction = listing.code[id];
      if (instruction.op == ir::Opcode::store) {
        std::size_t& first = first_store[map.slot_of(instruction.place)];
        first = std::min(first, id);
      }
      for (const ir::Value operand : instruction.operands()) {
        const ir::Instruction& source = listing.code[operand.node()];
        if (source.op == ir::Opcode::load) past_last_use[map.slot_of(source.place)] = id + 1;
      }
    }
  }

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

/// Each stop comes with a distance from one end of the listing that it must not exceed. This moves them toward that
/// end until they are `gap` apart, or as far apart as those limits allow.
void spread_out(std::vector<Stop>& stops, double gap) {
  std::ranges::stable_sort(stops, {}, &Stop::before);
  for (std::size_t k = stops.size(); k-- > 0;) {
    const double gaps = static_cast<double>(k) + 0.5;
    gap = std::min(gap, static_cast<double>(stops[k].before) / gaps);
    stops[k].before = static_cast<std::size_t>(gap * gaps);
  }
}

}  // namespace

const ir::Listing* listing_to_convey(const ir::Schedule& schedule, int tile_width) {
  constexpr std::int64_t kMostWorkForAValue = 64;  // With more, transposing hardly matters.
  const auto& statements = schedule.top.statements;
  const auto* phase = statements.size() == 1 ? statements[0].as<ir::Phase>() : nullptr;
  if (phase == nullptr || phase->size() != 1 || phase->front().is_loop()) return nullptr;
  std::int64_t tiles = 0, values = 0;
  for (const auto* arrays : {&schedule.top.reads, &schedule.top.writes}) {
    for (const int index : *arrays) {
      const ir::ScheduledArray& array = schedule.arrays[index];
      if (array.table != ir::kNoTable) return nullptr;
      tiles += (array.width + tile_width - 1) / tile_width;
      values += array.width;
    }
  }
  const bool gains = tiles > 0 && tiles <= kMostTiles && phase->front().length() <= kMostWorkForAValue * values;
  return gains ? &phase->front() : nullptr;
}

std::vector<Stop> plan_stops(const ir::Schedule& schedule, const ir::Listing& listing, const ScratchMap& map,
                             int tile_width) {
  const std::size_t end = listing.code.size();
  const Tenures tenures(listing, map);
  const auto stops_of = [&](const std::vector<int>& arrays, bool are_inputs) {
    std::vector<Stop> stops;
    for (const int array : arrays) {
      for (RowTile& tile : tiles_of(array, are_inputs, map.slots_of(schedule, array), tile_width)) {
        std::size_t limit = end;
        for (const int slot : tile.slots) {
          if (slot == RowTile::kUnwanted) continue;
          limit = std::min(limit, are_inputs ? end - tenures.past_last_use[slot] : tenures.first_store[slot]);
        }
        stops.push_back({limit, std::move(tile)});
      }
    }
    return stops;
  };
  // Outputs count from the start, and inputs from the end.
  std::vector<Stop> stops = stops_of(schedule.top.writes, false), arriving = stops_of(schedule.top.reads, true);
  const double gap = static_cast<double>(end) / static_cast<double>(stops.size() + arriving.size());
  spread_out(stops, gap);
  spread_out(arriving, gap);
  for (auto stop = arriving.rbegin(); stop != arriving.rend(); ++stop)
    stops.push_back({end - stop->before, std::move(stop->tile)});
  return stops;
}

}  // namespace dynjit::cpu
