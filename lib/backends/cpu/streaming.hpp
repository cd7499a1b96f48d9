// Writes a whole group's rows past the caches, for any Isa that can.
#pragma once

#include <cstdint>

#include "backends/cpu/tile.hpp"
#include "backends/cpu/transpose.hpp"

namespace dynjit::cpu {

/// Only aligned vectors can be streamed, and each row starts somewhere else. So what goes out is the end of a row's
/// last tile joined to the start of this one. That happens in registers, since a store to a buffer would queue behind
/// those that wait for memory, and transposing would then not overlap with them.
template <class Isa>
class RowStreamer {
  using Vector = typename Isa::Vector;
  static constexpr int kBytes = Isa::kBytes, kLanes = Isa::kLanes, kAtOnce = Tile<Isa>::kVectors;
  using Vectors = Vector[kAtOnce];
  /// A line that the row shares with another is written as usual. So many tiles at each end can reach one.
  static constexpr int kEdgeTiles = kLineBytes / kBytes;

 public:
  DYNJIT_INLINE RowStreamer(const std::byte* scratch, const Sources& sources, std::byte* rows, std::ptrdiff_t stride)
      : scratch_(scratch), sources_(sources), row_bytes_(sources.width * Isa::kValueBytes) {
    // Where rows lie end to end, each goes on into the next until its line is full.
    const bool are_joined = stride == row_bytes_;
    for (int lane = 0; lane < kLanes; ++lane) {
      std::byte *const start = rows + lane * stride, *const end = start + row_bytes_;
      const int lead = static_cast<int>(address_of(start) % kBytes);
      Isa::make_splice(lead, splices_[lane]);
      aligned_[lane] = start - lead;
      starts_[lane] = start + (are_joined && lane > 0 ? -address_of(start) % kLineBytes : 0);
      ends_[lane] = end + (are_joined && lane + 1 < kLanes ? -address_of(end) % kLineBytes : 0);
      // Waiting for a shared line would hold up the stream, so the next group's are fetched now.
      for (const std::byte* edge : {starts_[lane], ends_[lane]}) {
        if (address_of(edge) % kLineBytes != 0) __builtin_prefetch(edge + kLanes * stride, 1);
      }
    }
  }

  DYNJIT_INLINE void run() {
    for (int lane = 0; lane < kLanes; lane += kAtOnce) send(lane);
  }

 private:
  static std::uintptr_t address_of(const std::byte* place) { return reinterpret_cast<std::uintptr_t>(place); }

  DYNJIT_INLINE void gather(int index, int lane, Vectors& to) const {
    if (sources_.blank[index] != 0) return unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE { to[k] = Vector{}; });
    const std::uint32_t* const offsets = &sources_.offsets[index * kLanes];
    const std::byte* const slots = scratch_ + lane * Isa::kValueBytes;
    Tile<Isa> tile;
    tile.load([&](int element) DYNJIT_INLINE { return slots + offsets[element]; });
    unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE { to[k] = tile.vectors[k]; });
  }

  /// The rows from `lane` on, of which a tile has half.
  DYNJIT_INLINE void send(int lane) {
    const int inner_end = row_bytes_ / kBytes + 1 - kEdgeTiles, end = (row_bytes_ - 1) / kBytes + 1 + kEdgeTiles;
    Vectors before, tile;
    unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE { before[k] = Vector{}; });
    for (int index = 0; index < end; ++index) {
      gather(index, lane, tile);
      unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE { Isa::splice(before[k], tile[k], splices_[lane + k]); });
      if (index >= kEdgeTiles && index < inner_end) {
        unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE { Isa::stream(aligned_[lane + k] + index * kBytes, before[k]); });
      } else {
        unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE { send_edge(index, lane + k, tile[k], before[k]); });
      }
      unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE { before[k] = tile[k]; });
    }
  }

  DYNJIT_INLINE void send_edge(int index, int lane, const Vector& values, const Vector& spliced) {
    std::byte *const start = starts_[lane], *const end = ends_[lane], *const to = aligned_[lane] + index * kBytes;
    if (to + kBytes <= start || to >= end) return;
    if (to < start) return Isa::store_part(start, &values, static_cast<int>(to + kBytes - start) / Isa::kValueBytes);
    const std::byte* const line = to - address_of(to) % kLineBytes;
    if (line >= start && line + kLineBytes <= end) return Isa::stream(to, spliced);
    if (to + kBytes <= end) return (void)(*reinterpret_cast<Vector*>(to) = spliced);
    Isa::store_part(to, &spliced, static_cast<int>(end - to) / Isa::kValueBytes);
  }

  const std::byte* scratch_;
  const Sources& sources_;
  int row_bytes_;
  // By lane:
  std::byte* starts_[kLanes];  ///< Of the bytes that it writes.
  std::byte* ends_[kLanes];
  std::byte* aligned_[kLanes];  ///< The start of the vector in which the row starts.
  typename Isa::Splice splices_[kLanes];
};

template <class Isa>
DYNJIT_INLINE inline void stream_slots_to_rows(const std::byte* scratch, const Sources& sources, std::byte* rows,
                                               std::ptrdiff_t stride, int /*count*/) {
  RowStreamer<Isa>(scratch, sources, rows, stride).run();
}

}  // namespace dynjit::cpu
