#include "backends/cuda/codegen/ladder.hpp"

#include <algorithm>
#include <cmath>

namespace dynjit::cuda {
namespace {

struct Rung {
  bool stages_inputs, stages_outputs;
  double arena_share;
};

// A spilled slot is still accessed in whole lines and an output that is not staged is not, so slots go first.
constexpr Rung kLadder[] = {{true, true, 1},         {true, true, 3. / 4},   {true, true, 1. / 2},
                            {true, true, 1. / 4},    {true, true, 1. / 8},   {true, false, 1},
                            {true, false, 1. / 2},   {true, false, 1. / 4},  {true, false, 1. / 8},
                            {true, false, 1. / 16},  {true, false, 1. / 32}, {true, false, 1. / 64},
                            {true, false, 1. / 256}, {true, false, 0},       {false, false, 0}};

Footprint place_on(int rung, const ir::Schedule& schedule, int samples) {
  const Rung& step = kLadder[rung];
  const std::vector<std::int64_t> zones(schedule.arrays.size());
  Footprint footprint{samples, rung, step.stages_inputs, step.stages_outputs, zones, zones};
  const auto add_zones = [&](const std::vector<int>& arrays, std::vector<std::int64_t>& starts, int for_steps) {
    for (const int array : arrays) {
      const ir::ScheduledArray& shape = schedule.arrays[array];
      starts[array] = footprint.arena_start;
      footprint.arena_start += zone_size(shape.width, samples) * (shape.per_step ? for_steps : 1);
    }
  };
  std::vector<int> read, written;
  for_each_body(schedule, [&](const ir::Body& body) {
    for (const int array : body.reads) {
      if (std::find(read.begin(), read.end(), array) == read.end()) read.push_back(array);
    }
    written.insert(written.end(), body.writes.begin(), body.writes.end());
  });
  if (step.stages_inputs) add_zones(read, footprint.input_zones, 2);
  if (step.stages_outputs) add_zones(written, footprint.output_zones, 1);
  footprint.shared_slots = static_cast<int>(std::ceil(schedule.slots * step.arena_share));
  return footprint;
}

}  // namespace

int last_rung() { return static_cast<int>(std::size(kLadder)) - 1; }

Footprint place(const ir::Schedule& schedule, int samples, std::int64_t budget_values) {
  for (int rung = 0; rung < last_rung() && budget_values > 0; ++rung) {
    Footprint footprint = place_on(rung, schedule, samples);
    if (footprint.shared_values() <= budget_values) return footprint;
  }
  return place_on(last_rung(), schedule, samples);
}

}  // namespace dynjit::cuda
