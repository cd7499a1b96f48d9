// What every back end implements.
#pragma once

#include <memory>
#include <span>

#include "backends/signature.hpp"

namespace dynjit {

/// The most samples or steps. It keeps every offset in bytes far from overflow.
inline constexpr std::int64_t kLargestExtent = std::int64_t{1} << 40;

inline Sizes with_batch_of(std::int64_t batch, Sizes sizes) {
  sizes.batch = batch;
  return sizes;
}

/// One call's arrays, already checked: the right count, no null or `kPacked`, and a batch of at least 1 unless
/// there are sums to clear. A shared input has stride 0, and the sizes that the kernel does not have are 0.
struct Batch {
  std::span<const InputView> inputs;
  std::span<const OutputView> outputs;
  Sizes sizes;
};

/// The memory behind a Workspace.
class Scratch {
 public:
  virtual ~Scratch() = default;
  virtual std::size_t bytes() const = 0;
};

/// A caller's scratch reaches a runner at a multiple of this.
inline constexpr std::size_t kScratchAlignment = 256;

[[noreturn]] inline void refuse_scratch(const Signature& signature, const Sizes& sizes) {
  fail(Code::invalid_argument, "{}: the scratch is too small for {}; give it the size that `scratch_bytes` returns",
       signature.name(), signature.describe(sizes));
}

/// A prepared kernel. Every method may be called from several threads at once.
class Runner {
 public:
  /// What checking a call needs of an array.
  struct Row {
    std::int64_t values;
    int named_size;  ///< The index of the one that multiplies them, or -1.
    bool shared;

    std::int64_t size(const Sizes& sizes) const { return named_size < 0 ? values : values * sizes.named[named_size]; }
  };

  Runner(Signature signature, Executor executor)
      : signature_(std::move(signature)),
        executor_(executor),
        size_count_(signature_.size_count()),
        has_reduction_(signature_.has_reduction()),
        input_count_(signature_.inputs.size()) {
    for (const auto* arrays : {&signature_.inputs, &signature_.outputs}) {
      for (const ArrayInfo& array : *arrays)
        rows_.push_back({array.size(), array.per_step() ? index_of_size(array.shape[0]) : -1, array.shared});
    }
  }
  virtual ~Runner() = default;

  const Signature& signature() const { return signature_; }
  const Executor& executor() const { return executor_; }

  // As in the signature, but quick enough for checking each call.
  int size_count() const { return size_count_; }
  bool has_reduction() const { return has_reduction_; }
  std::span<const Row> input_rows() const { return {rows_.data(), input_count_}; }
  std::span<const Row> output_rows() const { return std::span(rows_).subspan(input_count_); }
  /// The values in a row of an array, counting the inputs first.
  std::int64_t row_size(std::size_t array, const Sizes& sizes) const { return rows_[array].size(sizes); }

  // As in AnyKernel, for a back end with a layout for each range of batches.
  virtual void prepare(std::span<const std::int64_t> /*batches*/) const {}
  virtual bool would_compile(std::int64_t /*batch*/) const { return false; }
  virtual void adapt_to(std::int64_t /*batch*/, std::optional<Stream> /*stream*/) const {}

  /// On host memory; returns when the outputs are written.
  virtual void run(const Batch& batch) const = 0;
  virtual std::unique_ptr<Scratch> make_scratch(const Sizes& capacity) const = 0;
  /// On the executor's memory, with a scratch that this runner made for at least this batch and these named sizes.
  virtual void launch(const Batch& batch, Scratch& scratch, Stream stream) const = 0;

  virtual std::size_t scratch_bytes(const Sizes& sizes) const = 0;
  /// With the caller's scratch, which is aligned but may be too small.
  virtual void launch(const Batch& batch, ScratchView scratch, Stream stream) const = 0;

 private:
  Signature signature_;
  Executor executor_;
  int size_count_;
  bool has_reduction_;
  std::size_t input_count_;
  std::vector<Row> rows_;
};

}  // namespace dynjit
