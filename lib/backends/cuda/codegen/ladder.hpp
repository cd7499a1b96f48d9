// The spill ladder: what of a kernel's memory is in shared memory.
#pragma once

#include "ir/schedule/schedule.hpp"

namespace dynjit::cuda {

/// Shared memory holds the staging zones and then the arena's first slots. All positions are in values.
struct Footprint {
  int samples = 1;
  int rung = 0;
  bool stages_inputs = false;
  bool stages_outputs = false;
  std::vector<std::int64_t> input_zones, output_zones;  ///< By array. An input with steps has two, used in turn.
  std::int64_t arena_start = 0;
  int shared_slots = 0;

  std::int64_t shared_values() const { return arena_start + std::int64_t{shared_slots} * samples; }
};

/// The values that an array's rows take when staged. See staging.cuh for the padding.
constexpr std::int64_t zone_size(std::int64_t width, int samples) { return (width | 1) * samples; }

int last_rung();

/// The least-spilled rung that fits. The last needs no shared memory, so there always is one.
Footprint place(const ir::Schedule& schedule, int samples, std::int64_t budget_values);

}  // namespace dynjit::cuda
