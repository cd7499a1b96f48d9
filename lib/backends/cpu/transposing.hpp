// The routines of a Transposer, for any Isa.
#pragma once

#include <algorithm>
#include <cstring>

#include "backends/cpu/streaming.hpp"
#include "backends/cpu/tile.hpp"
#include "backends/cpu/transpose.hpp"

namespace dynjit::cpu {

/// A slot has `Parts` vectors, of which this fills the first.
template <class Isa, int Parts, class RowAt>
DYNJIT_INLINE inline void fetch_rows(RowAt row_at, int width, std::byte* slots) {
  constexpr int kAtOnce = Tile<Isa>::kVectors;
  Tile<Isa> tile;
  int done = 0;
  const auto keep = [&]() DYNJIT_INLINE {
    unrolled<kAtOnce>([&](auto k) DYNJIT_INLINE {
      reinterpret_cast<typename Isa::Vector*>(slots)[std::ptrdiff_t{done + k} * Parts] = tile.vectors[k];
    });
  };
  if (width >= kAtOnce) {
    // The last tile overlaps the one before it, which costs less than loading a part of one.
    for (int next = 0; next < width; next += kAtOnce) {
      done = std::min(next, width - kAtOnce);
      tile.load([&](int lane) DYNJIT_INLINE { return row_at(lane) + done * Isa::kValueBytes; });
      keep();
    }
    return;
  }
  if (width == 0) return;
  typename Isa::Half rest[Isa::kLanes];
  unrolled<Isa::kLanes>([&](auto lane) DYNJIT_INLINE { Isa::load_part(&rest[lane], row_at(lane), width); });
  tile.load([&](int lane) DYNJIT_INLINE { return &rest[lane]; });
  keep();
}

template <class Isa, int Parts = 1>
DYNJIT_INLINE inline void rows_to_slots(const std::byte* rows, std::ptrdiff_t stride, int count, int width,
                                        std::byte* slots) {
  if (count == Isa::kLanes)
    return fetch_rows<Isa, Parts>([&](int lane) DYNJIT_INLINE { return rows + lane * stride; }, width, slots);
  fetch_rows<Isa, Parts>([&](int lane) DYNJIT_INLINE { return rows + std::min(lane, count - 1) * stride; }, width,
                         slots);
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

/// Two registers for a slot are only used for whole groups.
template <class Part>
DYNJIT_INLINE inline void rows_to_paired_slots(const std::byte* rows, std::ptrdiff_t stride, int /*count*/, int width,
                                               std::byte* slots) {
  for (int part = 0; part < 2; ++part)
    rows_to_slots<Part, 2>(rows + part * Part::kLanes * stride, stride, Part::kLanes, width,
                           slots + part * Part::kBytes);
}

template <class Part>
DYNJIT_INLINE inline void paired_slots_to_rows(const std::byte* scratch, const Sources& sources, std::byte* rows,
                                               std::ptrdiff_t stride, int /*count*/) {
  for (int part = 0; part < 2; ++part)
    slots_to_rows<Part>(scratch + part * Part::kBytes, sources, rows + part * Part::kLanes * stride, stride,
                        Part::kLanes);
}

template <class T>
void one_row_to_slots(const std::byte* row, std::ptrdiff_t, int, int width, std::byte* slots) {
  std::memcpy(slots, row, width * sizeof(T));
}

template <class T>
void slots_to_one_row(const std::byte* scratch, const Sources& sources, std::byte* row, std::ptrdiff_t, int) {
  const std::uint32_t* const offsets = sources.offsets.data();
#pragma GCC unroll 4
  for (int k = 0, width = sources.width; k < width; ++k)
    std::memcpy(row + k * sizeof(T), scratch + offsets[k], sizeof(T));
}

template <class Isa>
Transposer transposer_for() {
  using T = typename Isa::Value;
  if constexpr (Isa::kLanes == 1) {
    return {one_row_to_slots<T>, slots_to_one_row<T>};
  } else if constexpr (requires { typename Isa::Part; }) {
    using Part = typename Isa::Part;
    return {Isa::template entry<rows_to_paired_slots<Part>>, Isa::template entry<paired_slots_to_rows<Part>>};
  } else if constexpr (!requires { Isa::end_streaming(); }) {
    return {Isa::template entry<rows_to_slots<Isa>>, Isa::template entry<slots_to_rows<Isa>>};
  } else {
    return {Isa::template entry<rows_to_slots<Isa>>, Isa::template entry<slots_to_rows<Isa>>,
            Isa::template entry<stream_slots_to_rows<Isa>>, Isa::end_streaming};
  }
}

}  // namespace dynjit::cpu
