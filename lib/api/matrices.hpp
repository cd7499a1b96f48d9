// Calls whose arrays are Eigen matrices. Kernels read and write row-major values, so a matrix that stores them
// transposed passes through a staging buffer.
#pragma once

#include <bitset>

#include "backends/runner.hpp"
#include "dynjit/kernel.hpp"

namespace dynjit {

/// What a workspace of this capacity sets aside for staging.
std::size_t staging_bytes(const Runner& runner, const Sizes& capacity);

class MatrixCall {
 public:
  /// The arrays' sizes fit `sizes`. A matrix with no clear reading is taken in the order of its storage.
  MatrixCall(const Signature& signature, std::span<const PackedArray<const void>> inputs,
             std::span<const PackedArray<void>> outputs, const Sizes& sizes);

  /// Says, once in a process, that a matrix had no clear reading.
  void warn_of_guess() const;
  /// The staging that takes the whole batch at once.
  std::size_t staged_bytes() const { return whole_bytes_ + sample_bytes_ * sizes_.batch; }

  /// Calls `run(Batch)` on as many samples at a time as the staging holds. It allocates nothing.
  template <class Run>
  void compute(std::span<std::byte> staging, Run run) const {
    const std::int64_t most = samples_that_fit(staging.size());
    std::int64_t first = 0;
    do {  // An empty batch too may have a reduced row.
      const Sizes part = with_batch_of(std::min(most, sizes_.batch - first), sizes_);
      std::array<InputView, kMaxArrays> in;
      std::array<OutputView, kMaxArrays> out;
      stage(first, part.batch, staging.data(), in.data(), out.data());
      run(Batch{{in.data(), inputs_.size()}, {out.data(), outputs_.size()}, part});
      unstage(first, part.batch, out.data());
      first += most;
    } while (first < sizes_.batch);
  }

 private:
  // Arrays are counted with the inputs first.
  std::size_t array_count() const { return inputs_.size() + outputs_.size(); }
  const ArrayInfo& info(std::size_t k) const;
  PackedArray<const void> array(std::size_t k) const;

  /// Whether every part of the batch takes all of the array.
  bool is_whole(std::size_t k) const;

  bool needs_transposing(std::size_t k);
  std::int64_t samples_that_fit(std::size_t bytes) const;
  void stage(std::int64_t first, std::int64_t count, std::byte* staging, InputView* in, OutputView* out) const;
  void unstage(std::int64_t first, std::int64_t count, const OutputView* out) const;

  const Signature& signature_;
  std::span<const PackedArray<const void>> inputs_;
  std::span<const PackedArray<void>> outputs_;
  Sizes sizes_;
  std::bitset<2 * kMaxArrays> is_transposed_;
  std::size_t sample_bytes_ = 0;  ///< Of the transposed arrays that have a row for each sample.
  std::size_t whole_bytes_ = 0;   ///< Of the other transposed arrays.
  const ArrayInfo* guessed_ = nullptr;
};

}  // namespace dynjit
