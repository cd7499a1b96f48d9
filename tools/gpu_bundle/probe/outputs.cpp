#include "outputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/fail.hpp"
#include "support/hash.hpp"

namespace dynjit::probe {
namespace {

constexpr unsigned char kPoison = 0xff;

template <class T>
void append_row(std::vector<double>& values, const Bytes& rows, std::int64_t row, std::int64_t size) {
  const T* first = reinterpret_cast<const T*>(rows.data()) + row * size;
  values.insert(values.end(), first, first + size);
}

}  // namespace

Outputs::Outputs(const Gpu& gpu, const Workload& work, std::int64_t batch, std::vector<std::int64_t> row_sizes,
                 std::vector<std::int64_t> order)
    : gpu_(gpu), work_(work), batch_(batch), row_sizes_(std::move(row_sizes)), order_(std::move(order)) {
  for (std::size_t i = 0; i < row_sizes_.size(); ++i) arrays.push_back(gpu.allocate((batch + 1) * row_bytes(i)));
}

void Outputs::poison() const {
  for (const gpu::DeviceBuffer& array : arrays) gpu_.fill(array, kPoison);
}

std::vector<Bytes> Outputs::read(std::int64_t first_row, std::int64_t rows) const {
  std::vector<Bytes> parts;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    parts.push_back(gpu_.download(arrays[i], first_row * row_bytes(i), rows * row_bytes(i)));
  }
  return parts;
}

double Outputs::error_of(const std::vector<Bytes>& period, std::int64_t state) const {
  std::vector<double> row;
  for (std::size_t i = 0; i < period.size(); ++i) {
    (work_.dtype == Dtype::f32 ? append_row<float> : append_row<double>)(row, period[i], state, row_sizes_[i]);
  }
  const std::vector<double>& wanted = work_.wanted[state];
  double miss = 0;
  double size = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const double difference = row[order_.empty() ? i : order_[i]] - wanted[i];
    miss += difference * difference;
    size += wanted[i] * wanted[i];
  }
  return std::sqrt(miss / std::max(size, 1e-30));
}

Json Outputs::check() const {
  const std::vector<Bytes> first_period = read(0, std::min(batch_, work_.states));
  double worst = 0;
  std::int64_t unequal_rows = 0;
  for (std::int64_t start = 0; start < batch_; start += work_.states) {
    const std::int64_t rows = std::min(batch_ - start, work_.states);
    const std::vector<Bytes> period = read(start, rows);
    for (std::int64_t state = 0; state < rows; ++state) {
      bool repeats = start > 0;
      for (std::size_t i = 0; repeats && i < period.size(); ++i) {
        const std::int64_t at = state * row_bytes(i);
        repeats = std::memcmp(&period[i][at], &first_period[i][at], row_bytes(i)) == 0;
      }
      if (repeats) continue;
      unequal_rows += start > 0;
      const double error = error_of(period, state);
      if (!(error <= work_.tolerance)) {
        fail(Code::internal, "row {} of {} is {:.1e} away from the reference, where {:.0e} is allowed", start + state,
             batch_, error, work_.tolerance);
      }
      worst = std::max(worst, error);
    }
  }

  for (const Bytes& spare_row : read(batch_, 1)) {
    if (std::ranges::count(spare_row, std::byte{kPoison}) != std::ssize(spare_row)) {
      fail(Code::internal, "something was written past the last of {} rows", batch_);
    }
  }
  Hasher bits;
  for (const Bytes& part : first_period)
    bits.add(std::string_view(reinterpret_cast<const char*>(part.data()), part.size()));
  return {{"error", worst}, {"bits", bits.hash().hex()}, {"unequal_rows", unequal_rows}};
}

}  // namespace dynjit::probe
