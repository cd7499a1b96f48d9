#include "strided.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

namespace dynjit::python {
namespace {

struct ByteRange {
  std::intptr_t begin, end;
};

ByteRange byte_range(const Strided& array) {
  const auto start = std::bit_cast<std::intptr_t>(array.data);
  ByteRange range{start, start + array.value_bytes};
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    const std::int64_t reach = (array.shape[axis] - 1) * array.strides[axis];
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

/// Copies runs of `bytes`, one for each index of the axes before `end`.
struct Copier {
  const Strided& from;
  const Strided& to;
  std::size_t end;
  std::int64_t bytes;

  void copy(std::size_t axis, const std::byte* source, std::byte* target) const {
    const std::int64_t count = from.shape[axis], source_step = from.strides[axis], target_step = to.strides[axis];
    const auto for_each = [=](auto action) {
      for (std::int64_t i = 0; i < count; ++i) action(source + i * source_step, target + i * target_step);
    };
    if (axis + 1 < end) return for_each([&](auto next_source, auto next) { copy(axis + 1, next_source, next); });
    // With a constant size, a copy is one instruction and not a call.
    if (bytes == sizeof(float)) return for_each([](auto run, auto place) { std::memcpy(place, run, sizeof(float)); });
    if (bytes == sizeof(double)) return for_each([](auto run, auto place) { std::memcpy(place, run, sizeof(double)); });
    for_each([size = bytes](auto run, auto place) { std::memcpy(place, run, size); });
  }
};

}  // namespace

std::int64_t product(std::span<const std::int64_t> extents) {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) count *= extent;
  return count;
}

std::int64_t Strided::pack() {
  std::int64_t bytes = value_bytes;
  for (std::size_t axis = rank; axis-- > 0; bytes *= shape[axis]) strides[axis] = bytes;
  return bytes;
}

void Strided::broadcast_to(std::span<const std::int64_t> batch) {
  const std::size_t added = batch.size() - batch_rank;
  rank += added;
  batch_rank += added;
  for (std::size_t axis = rank; axis-- > 0;) {
    const bool is_repeated = axis < added || shape[axis - added] == 1;
    strides[axis] = is_repeated ? 0 : strides[axis - added];
    shape[axis] = axis < batch_rank ? batch[axis] : shape[axis - added];
  }
}

std::optional<std::int64_t> Strided::row_stride() const {
  std::optional<std::int64_t> between_rows;
  std::int64_t expected = value_bytes;
  for (std::size_t axis = rank; axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (axis < batch_rank && !between_rows) between_rows = expected = strides[axis];
    if (strides[axis] != expected || expected < 0) return std::nullopt;
    expected *= shape[axis];
  }
  return between_rows.value_or(0);
}

/// It has none if a step along each axis passes all that the axes with shorter steps can reach.
bool surely_has_no_overlap(const Strided& array) {
  for (std::size_t axis = 0; axis < array.rank; ++axis) {
    if (array.shape[axis] == 1) continue;
    const std::int64_t step = std::abs(array.strides[axis]);
    std::int64_t reach = array.value_bytes;
    for (std::size_t other = 0; other < array.rank; ++other) {
      const std::int64_t other_step = std::abs(array.strides[other]);
      if (other != axis && other_step <= step) reach += (array.shape[other] - 1) * other_step;
    }
    if (step < reach) return false;
  }
  return true;
}

bool surely_apart(const Strided& a, const Strided& b) {
  const ByteRange of_a = byte_range(a), of_b = byte_range(b);
  if (of_a.end <= of_b.begin || of_b.end <= of_a.begin) return true;

  // They may still be different columns of one wider array.
  const std::int64_t stride = a.row_stride().value_or(0);
  if (stride == 0 || b.row_stride() != stride) return false;
  const std::int64_t column_of_b = ((of_b.begin - of_a.begin) % stride + stride) % stride;
  return column_of_b >= product(a.sample_axes()) * a.value_bytes &&
         column_of_b + product(b.sample_axes()) * b.value_bytes <= stride;
}

void copy_values(const Strided& from, const Strided& to) {
  Copier copier{from, to, from.rank, from.value_bytes};
  for (; copier.end > 0; copier.bytes *= from.shape[--copier.end]) {
    const std::size_t axis = copier.end - 1;
    if (from.shape[axis] != 1 && (from.strides[axis] != copier.bytes || to.strides[axis] != copier.bytes)) break;
  }
  if (copier.end > 0) return copier.copy(0, from.data, to.data);
  std::memcpy(to.data, from.data, copier.bytes);
}

}  // namespace dynjit::python
