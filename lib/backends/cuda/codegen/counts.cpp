#include "backends/cuda/codegen/counts.hpp"

#include <algorithm>

#include "backends/cuda/architecture.hpp"
#include "backends/cuda/codegen/statements.hpp"
#include "ir/passes/liveness.hpp"

namespace dynjit::cuda {
namespace {

bool computes(const ir::Listing& listing) { return std::ranges::any_of(listing.code, &ir::Instruction::is_arithmetic); }

bool reads_global_table(const ir::Listing& listing, const Plan& plan) {
  const bool is_constant = listing.rows <= kFewRows ? plan.constant_short_tables : plan.constant_tables;
  return !is_constant && table_bytes(listing, Dtype::f32) > 0;
}

/// The inputs of a body arrive together. A loop then waits once more if its tables are in global memory, and so does
/// each read of a table. Returns whether the arithmetic has started.
bool count_serial_loads(const ir::Body& body, const Plan& plan, int& waits) {
  waits += body.reads.empty() ? 0 : 1;
  for (const ir::Statement& statement : body.statements) {
    if (const auto* repeat = statement.as<ir::Repeat>()) {
      if (count_serial_loads(repeat->body, plan, waits)) return true;
    } else if (const auto* phase = statement.as<ir::Phase>()) {
      if (std::ranges::any_of(*phase, [&](const ir::Listing& listing) { return reads_global_table(listing, plan); }))
        ++waits;
      if (std::ranges::any_of(*phase, computes)) return true;
    } else if (statement.as<ir::Transfer>()->kind == ir::Transfer::Kind::read) {
      ++waits;
    }
  }
  return false;
}

}  // namespace

Counts counts_of(const ir::Program& program, const Plan& plan) {
  const int samples = plan.footprint.samples;
  Counts counts{.operations = ir::count_operations(program), .rung = plan.footprint.rung, .last_rung = last_rung()};
  const ir::Body& top = plan.schedule.top;
  count_serial_loads(top, plan, counts.serial_loads);
  for_each_body(plan.schedule, [&](const ir::Body&) { ++counts.barriers; });
  ir::for_each<ir::Phase>(top, [&](const ir::Phase& phase) {
    ++counts.barriers;
    counts.longest_path += longest_path(phase, samples, plan.warps);
  });
  ir::for_each<ir::Transfer>(top, [&](const ir::Transfer& transfer) {
    const std::int64_t instructions = 2 * transfer.work();  // A load, and a store or an FMA.
    const std::int64_t issued = ceil_div(instructions * samples, kWarpSize);
    ++counts.barriers;
    counts.instructions += instructions;
    counts.issued += issued;
    counts.longest_path += ceil_div(issued, std::clamp(items_of(transfer, samples), 1, plan.warps));
  });
  for_each_listing(plan.schedule, [&](const ir::Listing& listing) {
    counts.instructions += listing.length() * std::max(listing.rows, 1);
    counts.issued += listing.length() * items_of(listing, samples);
  });
  return counts;
}

}  // namespace dynjit::cuda
