#include "backends/cpu/prefetcher.hpp"

#include <algorithm>

namespace dynjit::cpu {

Prefetcher::Prefetcher(const ir::Schedule& schedule, Lanes lanes, int aims, Assembler& assembler)
    : out_(assembler), aims_(aims) {
  // More lines than the most would push the code and the arena out of the second-level cache.
  constexpr int kFewestLines = 64, kMostLines = 2048, kFewestInstructionsForALine = 5;
  const auto is_phase = [](const ir::Statement& statement) { return statement.as<ir::Phase>() != nullptr; };
  if (lanes.single || !std::ranges::all_of(schedule.top.statements, is_phase)) return;
  const auto add_streams = [&](const std::vector<int>& arrays) {
    std::int64_t lines = 0;
    for (const int array : arrays)
      lines +=
          streams_.emplace_back(Stream{array, schedule.arrays[array].width * lanes.slot_bytes() / kLineBytes}).lines;
    return lines;
  };
  const std::int64_t read = add_streams(schedule.top.reads), written = add_streams(schedule.top.writes);
  std::int64_t instructions = 0;
  for_each_listing(schedule, [&](const ir::Listing& listing) {
    const auto is_work = [](const ir::Instruction& instruction) { return !instruction.is_source(); };
    instructions += std::ranges::count_if(listing.code, is_work) * std::max(listing.rows, 1);
  });
  if (read + written < kFewestLines || read > kMostLines || instructions == 0) return;
  const bool fetches_outputs = read + written <= kMostLines && instructions >= kFewestInstructionsForALine * written;
  if (!fetches_outputs) streams_.resize(schedule.top.reads.size());
  if (fetches_outputs) instructions_for_an_output_line_ = instructions / std::max<std::int64_t>(written, 1);
  lines_per_instruction_ =
      static_cast<double>(read + (fetches_outputs ? written : 0)) / static_cast<double>(instructions);
}

void Prefetcher::begin_listing(const ir::Listing& listing) {
  rows_ = std::max(listing.rows, 1);
  if (is_active()) aim_at_largest_rest();
}

void Prefetcher::after_instruction() {
  if ((due_ += lines_per_instruction_) < 1) return;
  due_ -= 1;
  if (aim_->fetched >= aim_->lines && rows_ == 1) aim_at_largest_rest();  // A loop keeps to one array.
  if (aim_->fetched >= aim_->lines) return;
  out_.prefetch(since_aim_++);
  aim_->fetched += rows_;
}

void Prefetcher::end_pass() {
  if (is_active() && rows_ > 1) out_.advance_prefetch(since_aim_);
}

void Prefetcher::aim_at_largest_rest() {
  const auto rest = [](const Stream& stream) { return stream.lines - stream.fetched; };
  aim_ = &*std::ranges::max_element(streams_, {}, rest);
  out_.aim_prefetch(aims_, aim_->array);
  out_.advance_prefetch(aim_->fetched);
  since_aim_ = 0;
}

}  // namespace dynjit::cpu
