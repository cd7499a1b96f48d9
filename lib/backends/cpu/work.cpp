#include "backends/cpu/work.hpp"

#include <algorithm>

namespace dynjit::cpu {

std::int64_t work_of_a_pass(const ir::Schedule& schedule, const ir::Body& body) {
  constexpr std::int64_t kWorkPerValue = 8, kWorkPerPass = 8;
  std::int64_t work = kWorkPerPass;
  for (const auto* arrays : {&body.reads, &body.writes}) {
    for (const int array : *arrays) work += kWorkPerValue * schedule.arrays[array].width;
  }
  for (const ir::Statement& statement : body.statements) {
    if (const auto* transfer = statement.as<ir::Transfer>()) work += transfer->work();
    if (const auto* phase = statement.as<ir::Phase>()) {
      for (const ir::Listing& listing : *phase) work += listing.length() * std::max(listing.rows, 1);
    }
  }
  return work;
}

/// The body runs `times` times for each of `count`. Of named sizes inside each other only the outer one is counted
/// exactly.
void WorkEstimate::add(const ir::Schedule& schedule, const ir::Body& body, ir::Count count, double times) {
  constexpr double kTurnsAssumed = 16;
  for (const ir::Statement& statement : body.statements) {
    const auto* repeat = statement.as<ir::Repeat>();
    if (repeat == nullptr) continue;
    const bool is_counted = repeat->turns < 0 && count >= 0;
    const double turns = is_counted ? 1 : repeat->turns < 0 ? kTurnsAssumed : static_cast<double>(repeat->turns);
    add(schedule, repeat->body, is_counted ? repeat->turns : count, times * turns);
  }
  if (count < 0) size_count_ = std::max(size_count_, index_of_size(count) + 1);
  (count < 0 ? per_size_[index_of_size(count)] : fixed_) += times * static_cast<double>(work_of_a_pass(schedule, body));
}

}  // namespace dynjit::cpu
