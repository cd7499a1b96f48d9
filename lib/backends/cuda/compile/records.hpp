// How variants and tunings are written in the cache. Later releases read these, so each has a version.
#pragma once

#include "backends/cuda/compile/variant.hpp"

namespace dynjit::cuda {

/// Covers the details' fields and what they mean, including the kernel's parameter (see LaunchDescription).
/// Format 1 lacks a layout's `batch_class`, and the counts `issued` and `serial_loads`.
/// Format 2 lacks the launch's `workspace_per_size` and `reduction_entry`. Both are still read.
inline constexpr int kVariantFormat = 3;
inline constexpr int kTuningFormat = 2;

cache::Entry variant_entry(const Signature& signature, Variant variant, std::string source);

/// Nothing unless it is a sound variant, in a known format, that takes this signature's arrays.
std::optional<Variant> read_variant(cache::Entry entry, const Signature& signature);

/// The quickest launch found for one batch size.
struct Winner {
  std::int64_t batch = 0;
  Layout layout;
  int block_size = 0;
  double seconds = 0;
};

struct Tuning {
  std::string device;           ///< Its name.
  std::vector<Winner> winners;  ///< In ascending order of batch; never empty.
  bool complete = false;        ///< Whether the time budget covered every candidate.
};

cache::Entry tuning_entry(const Signature& signature, int architecture, const Tuning& tuning);
std::optional<Tuning> read_tuning(const cache::Entry& entry);

}  // namespace dynjit::cuda
