// A kernel's arrays laid out in one block of memory, so that one copy moves all the inputs or all the outputs.
#pragma once

#include "backends/cuda/driver/driver.hpp"
#include "backends/runner.hpp"

namespace dynjit::cuda {

/// The bytes of one sample's inputs and outputs, without the shared inputs.
std::int64_t sample_bytes(const Signature& signature, const Sizes& sizes);

class PackedArrays {
 public:
  /// An input that is shared, or whose view in `like` has stride 0, takes one row.
  PackedArrays(const Signature& signature, const Sizes& sizes, std::span<const InputView> like = {});

  /// The inputs come first.
  std::int64_t input_bytes() const { return input_bytes_; }
  std::int64_t bytes() const { return bytes_; }

  /// The arrays as they lie in device memory at `base`. The views last until the next call.
  Batch on_device(CUdeviceptr base);

  /// Copies rows of the host's arrays into the block, starting with sample `first`.
  void gather_inputs(std::span<const InputView> host, std::int64_t first, std::byte* block) const;
  void scatter_outputs(const std::byte* block, std::span<const OutputView> host, std::int64_t first) const;

 private:
  struct Slot {
    std::int64_t offset;
    std::int64_t row_values;
    bool shared;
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
