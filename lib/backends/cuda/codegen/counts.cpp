#include "backends/cuda/codegen/counts.hpp"

#include <algorithm>

#include "backends/cuda/codegen/phases.hpp"

namespace dynjit::cuda {
namespace {

bool computes(const ir::Block& block) { return std::ranges::any_of(block.code, &ir::Instruction::is_arithmetic); }

bool reads_global_table(const ir::Block& block, const Plan& plan) {
  const bool is_constant = block.rows <= kFewRows ? plan.constant_short_tables : plan.constant_tables;
  return !is_constant && table_bytes(block, Dtype::f32) > 0;
}

/// The inputs of a segment arrive together. A loop then waits once more if its tables are in global memory.
int serial_loads(const Plan& plan) {
  int waits = 0;
  for (const ir::Segment& segment : plan.schedule.segments) {
    waits += segment.reads.empty() ? 0 : 1;
    for (const ir::Phase& phase : segment.phases) {
      if (std::ranges::any_of(phase, [&](const ir::Block& block) { return reads_global_table(block, plan); })) ++waits;
      if (std::ranges::any_of(phase, computes)) return waits;
    }
  }
  return waits;
}

}  // namespace

Counts counts_of(const ir::Program& program, const Plan& plan) {
  const int samples = plan.placement.samples;
  Counts counts{.operations = ir::count_operations(program),
                .rung = plan.placement.rung,
                .last_rung = last_rung(),
                .serial_loads = serial_loads(plan)};
  for (const ir::Segment& segment : plan.schedule.segments) {
    counts.barriers += 1 + static_cast<int>(segment.phases.size());
    for (const ir::Phase& phase : segment.phases) counts.longest_path += longest_path(phase, samples, plan.warps);
  }
  for_each_block(plan.schedule, [&](const ir::Block& block) {
    counts.instructions += block.length() * std::max(block.rows, 1);
    counts.issued += block.length() * items_of(block, samples);
  });
  return counts;
}

}  // namespace dynjit::cuda
