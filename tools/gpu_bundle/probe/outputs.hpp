// A batch's results on the device, and the check of every row.
#pragma once

#include "workload.hpp"

namespace dynjit::probe {

class Outputs {
 public:
  /// An array for each of `row_sizes`. With a row of each joined, value `order[i]` is the reference's value i.
  /// An empty `order` is the reference's own.
  Outputs(const Gpu& gpu, const Workload& work, std::int64_t batch, std::vector<std::int64_t> row_sizes,
          std::vector<std::int64_t> order = {});

  /// Fills the arrays with NaN, so that no earlier result passes for the next one.
  void poison() const;

  /// Fails unless every row is within the tolerance and nothing was written past the last. It answers with the worst
  /// `error`, a hash of the `bits` of the first rows, and the `unequal_rows`, whose bits differ from their state's
  /// first.
  Json check() const;

  /// Each has a row more than the batch.
  std::vector<gpu::DeviceBuffer> arrays;
  std::int64_t bytes_in_batch(std::size_t array) const { return batch_ * row_bytes(array); }

 private:
  std::int64_t row_bytes(std::size_t array) const { return row_sizes_[array] * work_.value_bytes(); }
  std::vector<Bytes> read(std::int64_t first_row, std::int64_t rows) const;
  double error_of(const std::vector<Bytes>& period, std::int64_t state) const;

  const Gpu& gpu_;
  const Workload& work_;
  std::int64_t batch_;
  std::vector<std::int64_t> row_sizes_;
  std::vector<std::int64_t> order_;
};

}  // namespace dynjit::probe
