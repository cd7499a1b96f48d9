// Moves values between the caller's rows, one for each sample, and slots, which have one lane for each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/lanes.hpp"

namespace dynjit::cpu {

/// Shorter rows are never written past the caches.
inline constexpr int kShortestStreamedRow = 1024;

/// Where in the scratch the elements of an output lie.
struct Sources {
  /// `slots` has one entry for each element, and `zero` is the slot that holds 0.
  Sources(const std::vector<int>& slots, int zero, Lanes lanes);

  int width = 0;
  /// In bytes, padded to whole tiles of one element for each lane of a register. A row that can be streamed goes on for
  /// a cache line more, with the first elements of the next lane.
  std::vector<std::uint32_t> offsets;
  std::vector<std::uint8_t> blank;  ///< By tile: it has nothing but zeros.
};

/// There are `count` rows, `stride` bytes apart. Spare lanes repeat the last row when reading, and are not written.
struct Transposer {
  using ToSlots = void (*)(const std::byte* rows, std::ptrdiff_t stride, int count, int width, std::byte* slots);
  using ToRows = void (*)(const std::byte* scratch, const Sources& sources, std::byte* rows, std::ptrdiff_t stride,
                          int count);

  /// Fills `width` slots, and may overwrite the rest of the last tile.
  ToSlots to_slots = nullptr;
  ToRows to_rows = nullptr;
  /// Writes past the caches, which spares reading the rows in first. For long rows of an output too big to stay there.
  /// The group must be whole, and its values aligned. Null where the processor has no such stores.
  ToRows stream_to_rows = nullptr;
  /// Another thread sees streamed rows only after this.
  void (*end_streaming)() = nullptr;
};

}  // namespace dynjit::cpu
