// The fixed order in which a group's rows are combined, and the host's way to follow it.
//
// The order is a binary tree. A node of level l covers the 2^l samples from a multiple of 2^l, counted from the start
// of the group, and is its left half combined with its right half. A half that lies beyond the group is left out:
//
//   7 samples:   ((r0 + r1) + (r2 + r3)) + ((r4 + r5) + r6)
//
// So any aligned run can be combined apart from the others, and a sum's error grows with the logarithm of its length.
// kernels_src/reduction.cuh walks the same tree.
#pragma once

#include <cstddef>
#include <vector>

#include "dynjit/arrays.hpp"
#include "dynjit/options.hpp"

namespace dynjit {

/// A finished node whose sibling is in another thread's range.
struct LooseNode {
  std::int64_t first;  ///< Its first sample, counted from the start of the batch.
  int level;
  std::vector<std::byte> row;
};

/// Combines one output's rows for a range of samples as they arrive, and writes the row of each group that it
/// completes. Like a binary counter, it keeps at most one node of each level waiting for its right sibling.
class PairwiseTree {
 public:
  struct Shape {
    Dtype dtype;
    Reduction reduction;
    std::int64_t width;  ///< Values in a row.
    std::int64_t group;
  };

  PairwiseTree() = default;
  /// `waiting` has room for `waiting_rows(group)` rows. The range starts at sample `begin`. `loose` may be null if
  /// the range is the whole batch, and then nothing is allocated.
  PairwiseTree(Shape shape, OutputView result, std::byte* waiting, std::int64_t begin, std::vector<LooseNode>* loose);

  static int waiting_rows(std::int64_t group);

  /// The packed rows of the next samples, which it overwrites.
  void add_samples(std::byte* rows, std::int64_t count);
  /// The next node, whose row it overwrites.
  void add_node(std::int64_t first, int level, std::byte* row);
  /// Ends the range, making loose nodes of those that still wait.
  void give_up_waiting();

 private:
  /// Combines `left` with `right`, into `right`.
  using CombineTwo = void (*)(const std::byte* left, std::byte* right, std::int64_t width);
  /// Combines 2^level packed rows, into the first.
  using CombineRun = void (*)(std::byte* rows, int level, std::int64_t width);

  std::byte* waiting_row(int level) const { return waiting_ + level * row_bytes_; }

  CombineTwo combine_two_ = nullptr;
  CombineRun combine_run_ = nullptr;
  std::int64_t width_ = 0;
  std::int64_t group_ = 1;
  std::int64_t row_bytes_ = 0;
  std::byte* result_ = nullptr;
  std::int64_t result_stride_bytes_ = 0;
  std::byte* waiting_ = nullptr;
  std::uint64_t waiting_levels_ = 0;  ///< Bit l is set while a node of level l waits.
  std::int64_t next_ = 0;             ///< The sample that `add_samples` takes next.
  std::vector<LooseNode>* loose_ = nullptr;
};

}  // namespace dynjit
