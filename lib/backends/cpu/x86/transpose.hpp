// Moves values between the caller's rows, one for each sample, and slots, which have one lane for each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/x86/lanes.hpp"

namespace dynjit::cpu {

/// Up to one row for each lane. Spare lanes repeat the last row when reading, and are not written.
struct Rows {
  std::byte* first = nullptr;
  std::ptrdiff_t stride_bytes = 0;
  int count = 0;
};

/// Where in the scratch the elements of an output lie.
struct Sources {
  /// `slots` has one entry for each element, and `zero` is the slot that holds 0.
  Sources(const std::vector<int>& slots, int zero, Lanes lanes);

  int width = 0;
  std::vector<std::uint32_t> offsets;  ///< In bytes, padded to whole tiles.
  std::vector<std::uint8_t> blank;     ///< By tile: it has nothing but zeros.
};

struct Transposer {
  explicit Transposer(Lanes lanes);

  /// Fills `width` slots, and may overwrite the rest of the last tile, which is one slot for each lane.
  void (*to_slots)(Rows rows, int width, std::byte* slots) = nullptr;
  void (*to_rows)(const std::byte* scratch, const Sources& sources, Rows rows) = nullptr;
};

}  // namespace dynjit::cpu
