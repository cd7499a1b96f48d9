// The second stage on the host: sums, minima and maxima of the rows that a back end computes for each sample.
#pragma once

#include "backends/runner.hpp"

namespace dynjit {

/// A runner whose outputs have the signature's reductions, around one that ignores them and works on host memory.
/// It is `per_sample` itself if there is nothing to reduce. backends/pairwise.hpp gives the order.
std::shared_ptr<Runner> with_reductions(std::shared_ptr<Runner> per_sample);

/// The bytes of one sample's rows in all reduced outputs. It fails if no memory could hold that for a few samples.
std::int64_t reduced_row_bytes(const Signature& signature, const Sizes& sizes);

/// Calls `clear(output, data, bytes)` on each row that an empty batch has. Other reductions than sums are refused.
template <class Clear>
void for_each_empty_sum(const Signature& signature, const Batch& empty, Clear clear) {
  for (std::size_t k = 0; k < empty.outputs.size(); ++k) {
    const ArrayInfo& output = signature.outputs[k];
    const std::size_t bytes = empty.sizes.rows(output) * empty.sizes.row_size(output) * signature.value_bytes();
    if (bytes > 0) clear(output, empty.outputs[k].data, bytes);
  }
}

/// The same in host memory.
void clear_empty_sums(const Signature& signature, const Batch& empty);

}  // namespace dynjit
