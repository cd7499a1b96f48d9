#include "backends/cpu/x86/transpose.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/x86/tile.hpp"

namespace dynjit::cpu {
namespace {

template <class Isa, class RowAt>
DYNJIT_INLINE inline void rows_to_slots(RowAt row_at, int width, std::byte* slots) {
  constexpr int kAtOnce = Tile<Isa>::kVectors;
  Tile<Isa> tile;
  int done = 0;
  const auto keep = [&]() DYNJIT_INLINE {
    unrolled<kAtOnce>(
        [&](auto k) DYNJIT_INLINE { reinterpret_cast<typename Isa::Vector*>(slots)[done + k] = tile.vectors[k]; });
  };
  for (; done + kAtOnce <= width; done += kAtOnce) {
    tile.load([&](int lane) DYNJIT_INLINE { return row_at(lane) + done * Isa::kValueBytes; });
    keep();
  }
  if (done == width) return;
  typename Isa::Half rest[Isa::kLanes];
  unrolled<Isa::kLanes>([&](auto lane) DYNJIT_INLINE {
    Isa::load_part(&rest[lane], row_at(lane) + done * Isa::kValueBytes, width - done);
  });
  tile.load([&](int lane) DYNJIT_INLINE { return &rest[lane]; });
  keep();
}

template <class Isa>
DYNJIT_INLINE inline void rows_to_slots(const std::byte* rows, std::ptrdiff_t stride, int count, int width,
                                        std::byte* slots) {
  if (count == Isa::kLanes)
    return rows_to_slots<Isa>([&](int lane) DYNJIT_INLINE { return rows + lane * stride; }, width, slots);
  rows_to_slots<Isa>([&](int lane) DYNJIT_INLINE { return rows + std::min(lane, count - 1) * stride; }, width, slots);
}

/// Calls `store(lane, vector)` with each lane's part of one tile of an output.
template <class Isa, class Store>
DYNJIT_INLINE inline void gather_tile(const std::byte* scratch, const std::uint32_t* offsets, bool is_blank,
                                      Store store) {
  constexpr int kAtOnce = Tile<Isa>::kVectors;
  if (is_blank) {
    const typename Isa::Vector zero = {};
    return unrolled<Isa::kLanes>([&](auto lane) DYNJIT_INLINE { store(lane, &zero); });
  }
  unrolled<2>([&](auto half) DYNJIT_INLINE {
    asm("" : "+r"(offsets));  // Reading the offsets again costs less than the spills that would keep them.
    Tile<Isa> tile;
    tile.load([&](int element) DYNJIT_INLINE { return scratch + offsets[element] + half * Isa::kBytes / 2; });
    unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE { store(half * kAtOnce + k, &tile.vectors[k]); });
  });
}

/// `count` is an int, or a constant for a full group.
template <class Isa, class Count>
DYNJIT_INLINE inline void slots_to_some_rows(const std::byte* scratch, const Sources& sources, std::byte* rows,
                                             std::ptrdiff_t stride, Count count) {
  const std::uint32_t* offsets = sources.offsets.data();
  const std::uint8_t* blank = sources.blank.data();
  std::byte* row = nullptr;
  const auto next_row = [&](int lane) DYNJIT_INLINE {
    row = lane == 0 ? rows : row + stride;
    asm("" : "+r"(row));  // One pointer that steps, since a pointer for each row would not fit the registers.
    return row;
  };
  int left = sources.width;
  for (; left >= Isa::kLanes; left -= Isa::kLanes, offsets += Isa::kLanes, rows += Isa::kBytes) {
    gather_tile<Isa>(scratch, offsets, *blank++ != 0, [&](int lane, const void* vector) DYNJIT_INLINE {
      if (lane < count) std::memcpy(next_row(lane), vector, Isa::kBytes);
    });
  }
  if (left == 0) return;
  gather_tile<Isa>(scratch, offsets, false, [&](int lane, const void* vector) DYNJIT_INLINE {
    if (lane < count) Isa::store_part(next_row(lane), vector, left);
  });
}

template <class Isa>
DYNJIT_INLINE inline void slots_to_rows(const std::byte* scratch, const Sources& sources, std::byte* rows,
                                        std::ptrdiff_t stride, int count) {
  if (count < Isa::kLanes) return slots_to_some_rows<Isa>(scratch, sources, rows, stride, count);
  slots_to_some_rows<Isa>(scratch, sources, rows, stride, std::integral_constant<int, Isa::kLanes>());
}

template <class Isa>
DYNJIT_INLINE inline void prefetch_tile(const std::byte* scratch, const Sources& sources, std::size_t tile) {
  if (tile >= sources.blank.size() || sources.blank[tile] != 0) return;
  for (int k = 0; k < Isa::kLanes; ++k) __builtin_prefetch(scratch + sources.offsets[tile * Isa::kLanes + k]);
}

/// Only whole lines can be streamed, and each row starts somewhere else in its line. So tiles go to a small buffer,
/// from which each row is sent on in lines, lagging by its own misalignment.
template <class Isa>
DYNJIT_INLINE inline void stream_slots_to_rows(const std::byte* scratch, const Sources& sources, std::byte* rows,
                                               std::ptrdiff_t stride, int count) {
  constexpr int kLine = kLineBytes;
  constexpr int kChunk = 1024;
  constexpr int kTiles = kChunk / Isa::kBytes;
  alignas(kLine) std::byte buffer[Isa::kLanes][kLine + kChunk];  // The first line is the end of the chunk before.
  bool holds_zeros[kTiles] = {};
  const int row_bytes = sources.width * Isa::kValueBytes;
  for (int done = 0; done < row_bytes; done += kChunk) {
    const int bytes = std::min(kChunk, row_bytes - done);
    for (int t = 0; t * Isa::kBytes < bytes; ++t) {
      const int tile = done / Isa::kBytes + t;
      const bool is_blank = sources.blank[tile] != 0;
      if (std::exchange(holds_zeros[t], is_blank) && is_blank) continue;
      gather_tile<Isa>(scratch, &sources.offsets[tile * Isa::kLanes], is_blank,
                       [&](int lane, const void* vector)
                           DYNJIT_INLINE { std::memcpy(&buffer[lane][kLine + t * Isa::kBytes], vector, Isa::kBytes); });
    }
    for (int lane = 0; lane < count; ++lane) {
      // The next chunk's slots lie far apart, so they are fetched while this one is sent.
      for (int t = lane; t < kTiles; t += count) prefetch_tile<Isa>(scratch, sources, done / Isa::kBytes + kTiles + t);
      std::byte* const to = rows + lane * stride + done;
      const std::byte* const from = buffer[lane] + kLine;
      int at = -static_cast<int>(reinterpret_cast<std::uintptr_t>(to) % kLine);
      if (done == 0 && at < 0) std::memcpy(to, from, std::min(at += kLine, bytes));
      for (; at + kLine <= bytes; at += kLine) Isa::stream_line(to + at, from + at);
      if (done + bytes == row_bytes && at < bytes) std::memcpy(to + at, from + at, bytes - at);
      if (bytes == kChunk) std::memcpy(buffer[lane], from + kChunk - kLine, kLine);
    }
  }
}

// One entry point for each instruction set.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and an attribute
#define DYNJIT_ENTRIES(Isa, target)                                                                                \
  [[gnu::flatten]] target static void to_slots(const std::byte* rows, std::ptrdiff_t stride, int count, int width, \
                                               std::byte* slots) {                                                 \
    rows_to_slots<Isa>(rows, stride, count, width, slots);                                                         \
  }                                                                                                                \
  [[gnu::flatten]] target static void to_rows(const std::byte* scratch, const Sources& sources, std::byte* rows,   \
                                              std::ptrdiff_t stride, int count) {                                  \
    slots_to_rows<Isa>(scratch, sources, rows, stride, count);                                                     \
  }                                                                                                                \
  [[gnu::flatten]] target static void stream_to_rows(const std::byte* scratch, const Sources& sources,             \
                                                     std::byte* rows, std::ptrdiff_t stride, int count) {          \
    stream_slots_to_rows<Isa>(scratch, sources, rows, stride, count);                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <class T>
struct Entries512 {
  DYNJIT_ENTRIES(Avx512<T>, DYNJIT_AVX512)
};

template <class T>
struct Entries256 {
  DYNJIT_ENTRIES(Avx2<T>, DYNJIT_AVX2)
};

#undef DYNJIT_ENTRIES

template <class T>
struct EntriesSingle {
  static void to_slots(const std::byte* row, std::ptrdiff_t, int, int width, std::byte* slots) {
    std::memcpy(slots, row, width * sizeof(T));
  }
  static void to_rows(const std::byte* scratch, const Sources& sources, std::byte* row, std::ptrdiff_t, int) {
    const std::uint32_t* const offsets = sources.offsets.data();
#pragma GCC unroll 4
    for (int k = 0, width = sources.width; k < width; ++k)
      std::memcpy(row + k * sizeof(T), scratch + offsets[k], sizeof(T));
  }
  static constexpr auto stream_to_rows = to_rows;
};

template <class Entries>
void use(Transposer& transposer) {
  transposer.to_slots = Entries::to_slots;
  transposer.to_rows = Entries::to_rows;
  transposer.stream_to_rows = Entries::stream_to_rows;
}

template <class T>
void choose_entries(Lanes lanes, Transposer& transposer) {
  (lanes.single ? use<EntriesSingle<T>> : lanes.avx512 ? use<Entries512<T>> : use<Entries256<T>>)(transposer);
}

}  // namespace

Sources::Sources(const std::vector<int>& slots, int zero, Lanes lanes) : width(static_cast<int>(slots.size())) {
  for (int first = 0; first < width; first += lanes.count()) {
    bool only_zeros = true;
    for (int element = first; element < first + lanes.count(); ++element) {
      const int slot = element < width ? slots[element] : zero;
      offsets.push_back(slot * lanes.slot_bytes());
      only_zeros &= slot == zero;
    }
    blank.push_back(only_zeros ? 1 : 0);
  }
}

Transposer::Transposer(Lanes lanes) {
  (lanes.dtype == Dtype::f32 ? choose_entries<float> : choose_entries<double>)(lanes, *this);
}

}  // namespace dynjit::cpu
