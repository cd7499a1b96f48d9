#include "backends/pairwise.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <tuple>

namespace dynjit {
namespace {

/// `Lanes` is one value or a vector of them. A NaN on either side is the result.
template <Reduction kReduction, class Lanes>
inline Lanes combined(Lanes left, Lanes right) {
  if constexpr (kReduction == Reduction::sum) {
    return left + right;
  } else {
    const Lanes better = (kReduction == Reduction::min ? right < left : right > left) ? right : left;
    return right == right ? better : right;  // NOLINT(misc-redundant-expression): false for NaN
  }
}

template <class Lanes>
inline Lanes lanes_at(const std::byte* place) {
  Lanes lanes;
  std::memcpy(&lanes, place, sizeof lanes);
  return lanes;
}

/// The tree over `kRows` values that lie `step` bytes apart.
template <Reduction kReduction, int kRows, class Lanes>
[[gnu::always_inline]] inline Lanes tree_at(const std::byte* place, std::ptrdiff_t step) {
  if constexpr (kRows == 1) {
    return lanes_at<Lanes>(place);
  } else {
    return combined<kReduction>(tree_at<kReduction, kRows / 2, Lanes>(place, step),
                                tree_at<kReduction, kRows / 2, Lanes>(place + kRows / 2 * step, step));
  }
}

/// Sets each column of the row `to` to `compute(lanes, its offset)`, by vectors as far as they reach. Every processor
/// has vectors of 16 bytes, and they keep up with the second-level cache.
template <class T, class Compute>
[[gnu::always_inline]] inline void fill_columns(std::byte* to, std::int64_t width, Compute compute) {
  using Vector [[gnu::vector_size(16)]] = T;
  const std::size_t end = width * sizeof(T);
  std::size_t offset = 0;
  const auto fill_by = [&]<class Lanes>(Lanes lanes) {
    for (; offset + sizeof lanes <= end; offset += sizeof lanes) {
      lanes = compute(lanes, offset);
      std::memcpy(to + offset, &lanes, sizeof lanes);
    }
  };
  fill_by(Vector());
  fill_by(T());
}

template <class T, Reduction kReduction>
void combine_two(const std::byte* left, std::byte* right, std::int64_t width) {
  fill_columns<T>(right, width, [&]<class Lanes>(Lanes, std::size_t offset) {
    return combined<kReduction>(lanes_at<Lanes>(left + offset), lanes_at<Lanes>(right + offset));
  });
}

/// Each `kRows` of the `count` packed rows become one, and those are packed from the start.
template <class T, Reduction kReduction, int kRows>
void combine_each(std::byte* rows, std::int64_t count, std::int64_t width) {
  const std::ptrdiff_t step = width * sizeof(T);
  if (width == 1) {  // Such as a cost, where a loop over the columns would take most of the time.
    for (std::int64_t node = 0; node < count / kRows; ++node) {
      const T value = tree_at<kReduction, kRows, T>(rows + node * kRows * sizeof(T), sizeof(T));
      std::memcpy(rows + node * sizeof(T), &value, sizeof(T));
    }
    return;
  }
  for (std::int64_t node = 0; node < count / kRows; ++node) {
    const std::byte* const from = rows + node * kRows * step;
    fill_columns<T>(rows + node * step, width, [&]<class Lanes>(Lanes, std::size_t offset) {
      return tree_at<kReduction, kRows, Lanes>(from + offset, step);
    });
  }
}

/// Three levels at a time, so that each value is read about once.
template <class T, Reduction kReduction>
void combine_run(std::byte* rows, int level, std::int64_t width) {
  for (; level >= 3; level -= 3) combine_each<T, kReduction, 8>(rows, std::int64_t{1} << level, width);
  if (level == 2) combine_each<T, kReduction, 4>(rows, 4, width);
  if (level == 1) combine_each<T, kReduction, 2>(rows, 2, width);
}

template <class T>
auto combiners_for(Reduction reduction) {
  if (reduction == Reduction::min) return std::pair(&combine_two<T, Reduction::min>, &combine_run<T, Reduction::min>);
  if (reduction == Reduction::max) return std::pair(&combine_two<T, Reduction::max>, &combine_run<T, Reduction::max>);
  return std::pair(&combine_two<T, Reduction::sum>, &combine_run<T, Reduction::sum>);
}

}  // namespace

PairwiseTree::PairwiseTree(Shape shape, OutputView result, std::byte* waiting, std::int64_t begin,
                           std::vector<LooseNode>* loose)
    : width_(shape.width),
      group_(shape.group),
      result_(static_cast<std::byte*>(result.data)),
      waiting_(waiting),
      next_(begin),
      loose_(loose) {
  const bool is_single = shape.dtype == Dtype::f32;
  const std::int64_t value_bytes = is_single ? sizeof(float) : sizeof(double);
  row_bytes_ = width_ * value_bytes;
  result_stride_bytes_ = result.stride * value_bytes;
  std::tie(combine_two_, combine_run_) =
      is_single ? combiners_for<float>(shape.reduction) : combiners_for<double>(shape.reduction);
}

int PairwiseTree::waiting_rows(std::int64_t group) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(group - 1)));
}

void PairwiseTree::add_samples(std::byte* rows, std::int64_t count) {
  for (const std::int64_t end = next_ + count; next_ < end;) {
    // The largest node that starts here and has all its samples at hand.
    const std::int64_t index = next_ % group_;
    const auto at_hand = static_cast<std::uint64_t>(std::min(end - next_, group_ - index));
    const int level = std::countr_zero(std::bit_floor(at_hand) | static_cast<std::uint64_t>(index));
    combine_run_(rows, level, width_);
    add_node(next_, level, rows);
    next_ += std::int64_t{1} << level;
    rows += row_bytes_ << level;
  }
}

void PairwiseTree::add_node(std::int64_t first, int level, std::byte* row) {
  const std::int64_t group = first / group_;
  for (std::int64_t index = first - group * group_; (std::int64_t{1} << level) < group_; ++level) {
    const std::int64_t span = std::int64_t{1} << level;
    const bool is_left = (index & span) == 0;
    if (is_left && index + span >= group_) continue;  // With no sibling, it is its own parent.
    if (is_left) {
      std::memcpy(waiting_row(level), row, row_bytes_);
      waiting_levels_ |= span;
      return;
    }
    if ((waiting_levels_ & span) == 0) {
      loose_->push_back({group * group_ + index, level, {row, row + row_bytes_}});
      return;
    }
    combine_two_(waiting_row(level), row, width_);
    waiting_levels_ &= ~span;
    index -= span;
  }
  std::memcpy(result_ + group * result_stride_bytes_, row, row_bytes_);
}

void PairwiseTree::give_up_waiting() {
  // They lie side by side, from the highest level down, and end where the range does.
  for (; waiting_levels_ != 0; waiting_levels_ -= std::bit_floor(waiting_levels_)) {
    const int level = static_cast<int>(std::bit_width(waiting_levels_)) - 1;
    const std::byte* row = waiting_row(level);
    loose_->push_back({next_ - static_cast<std::int64_t>(waiting_levels_), level, {row, row + row_bytes_}});
  }
}

}  // namespace dynjit
