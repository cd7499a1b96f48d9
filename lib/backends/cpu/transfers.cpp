#include "backends/cpu/transfers.hpp"

namespace dynjit::cpu {

LaneTable::LaneTable(const ir::ScheduledTable& scheduled, Dtype dtype)
    : kind(scheduled.table.kind),
      rows(scheduled.table.rows),
      width(scheduled.table.width),
      array(scheduled.table.array),
      accumulates(scheduled.table.accumulates),
      start(scheduled.start) {
  const std::vector<double>& exact = scheduled.table.numbers;
  const std::vector<float> rounded(exact.begin(), exact.end());
  const auto bytes = dtype == Dtype::f32 ? std::as_bytes(std::span(rounded)) : std::as_bytes(std::span(exact));
  numbers.assign(bytes.begin(), bytes.end());
}

}  // namespace dynjit::cpu
