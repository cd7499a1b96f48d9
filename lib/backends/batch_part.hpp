// Some consecutive samples of a call, and the rows that belong to them.
#pragma once

#include "backends/runner.hpp"
#include "dynjit/kernel.hpp"

namespace dynjit {

/// The samples that one row of this array stands for. The batch must not be empty.
inline std::int64_t samples_per_row(const ArrayInfo& array, const Sizes& sizes) {
  return sizes.batch / sizes.rows(array);
}

/// The views of `count` samples from `first`. That of a reduced output starts at the row of sample `first`.
struct BatchPart {
  BatchPart(const Signature& signature, const Batch& whole, std::int64_t first, std::int64_t count)
      : batch{{inputs.data(), whole.inputs.size()},
              {outputs.data(), whole.outputs.size()},
              with_batch_of(count, whole.sizes)} {
    const auto from_first = [&]<class Pointee>(View<Pointee> view, const ArrayInfo& array) {
      if (whole.sizes.row_size(array) == 0) return view;  // Its pointer and stride may be anything.
      using Byte = std::conditional_t<std::is_const_v<Pointee>, const std::byte, std::byte>;
      const std::int64_t values = first / samples_per_row(array, whole.sizes) * view.stride;
      return View<Pointee>(static_cast<Byte*>(view.data) + values * signature.value_bytes(), view.stride);
    };
    std::ranges::transform(whole.inputs, signature.inputs, inputs.begin(), from_first);
    std::ranges::transform(whole.outputs, signature.outputs, outputs.begin(), from_first);
  }
  BatchPart(const BatchPart&) = delete;
  BatchPart& operator=(const BatchPart&) = delete;

  std::array<InputView, kMaxArrays> inputs;
  std::array<OutputView, kMaxArrays> outputs;
  Batch batch;  ///< It refers to those.
};

}  // namespace dynjit
