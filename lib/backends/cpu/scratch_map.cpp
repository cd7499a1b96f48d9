#include "backends/cpu/scratch_map.hpp"

#include <numeric>

#include "backends/cpu/assembler.hpp"

namespace dynjit::cpu {

std::vector<int> ScratchMap::slots_of(const ir::Schedule& schedule, int array) const {
  std::vector<int> slots = schedule.arrays[array].sources;
  for (int& slot : slots) slot = slot == ir::ScheduledArray::kZero ? zero : arena + slot;
  if (arrays[array] < 0) return slots;
  slots.resize(schedule.arrays[array].width);
  std::iota(slots.begin(), slots.end(), arrays[array]);
  return slots;
}

ScratchMap map_scratch(const ir::Schedule& schedule, Lanes lanes) {
  const auto round_up = [](int count, int unit) { return (count + unit - 1) / unit * unit; };
  ScratchMap map{std::vector<int>(schedule.arrays.size(), -1)};
  for_each_body(schedule, [&](const ir::Body& body) {
    for (const int array : body.reads) {
      if (map.arrays[array] >= 0) continue;
      map.arrays[array] = map.arena;
      map.arena += round_up(schedule.arrays[array].width, lanes.count());
    }
  });
  map.zero = map.arena + schedule.slots;
  map.aims = map.zero + kLineBytes / lanes.slot_bytes();
  const int aim_bytes = static_cast<int>(schedule.arrays.size() * sizeof(RowAim));
  map.first_spill = map.aims + round_up(aim_bytes, kLineBytes) / lanes.slot_bytes();
  return map;
}

}  // namespace dynjit::cpu
