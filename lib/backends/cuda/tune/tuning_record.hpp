// Where a tuning lies in the cache, and finding it there after an upgrade.
#pragma once

#include "backends/cuda/compile/records.hpp"
#include "backends/cuda/driver/device.hpp"

namespace dynjit::cuda {

/// One record serves every device of one model.
class TuningRecord {
 public:
  /// Of the wide search that holds these options fixed.
  static TuningRecord of_search(const Recipe& recipe, const Device& device, const GpuOptions& fixed);
  /// Of the block sizes of this one variant, whichever release generated it.
  static TuningRecord of_block_sizes(const Recipe& recipe, const Device& device, const Variant& variant);

  /// Where this release writes it. The format is in the name, so that releases leave each other's alone.
  const cache::Address& address() const { return address_; }
  /// This release's, else the most recently used one that another release wrote and this one can read.
  std::optional<Tuning> find() const;

 private:
  TuningRecord(const Recipe& recipe, const Device& device, std::string_view kind, Hasher scope);

  std::string subject_;  ///< The end of the name. Every release must spell it alike, or it loses the others' records.
  cache::Address address_;
};

}  // namespace dynjit::cuda
