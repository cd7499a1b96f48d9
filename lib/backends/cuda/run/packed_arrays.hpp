// A kernel's arrays laid out in one block of memory, so that one copy moves all the inputs or all the outputs.
#pragma once

#include "backends/cuda/driver/driver.hpp"
#include "backends/runner.hpp"

namespace dynjit::cuda {

/// The bytes of one sample's inputs and outputs, without the shared inputs.
std::int64_t sample_bytes(const Signature& signature, const Sizes& sizes);

class PackedArrays {
 public:
  /// For `samples` of a call with these sizes. An input that is shared, or whose view in `like` has stride 0, takes one
  /// row. A reduced output takes the most rows that so many samples can complete.
  PackedArrays(const Signature& signature, const Sizes& sizes, std::int64_t samples,
               std::span<const InputView> like = {});

  /// The inputs come first.
  std::int64_t input_bytes() const { return input_bytes_; }
  std::int64_t bytes() const { return bytes_; }

  /// The arrays as they lie in device memory at `base`. The views last until the next call.
  Batch on_device(CUdeviceptr base);

  /// Copies rows of the host's arrays into the block, starting with sample `first`.
  void gather_inputs(std::span<const InputView> host, std::int64_t first, std::byte* block) const;
  /// The reverse, for the rows that the samples from `first` complete.
  void scatter_outputs(const std::byte* block, std::span<const OutputView> host, std::int64_t first) const;

 private:
  struct Slot {
    std::int64_t offset;
    std::int64_t row_values;
    bool shared;
    std::int64_t samples_per_row;
  };

  Sizes sizes_;
  std::int64_t value_bytes_;
  std::int64_t input_bytes_ = 0;
  std::int64_t bytes_ = 0;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  std::vector<InputView> input_views_;
  std::vector<OutputView> output_views_;
};

}  // namespace dynjit::cuda
