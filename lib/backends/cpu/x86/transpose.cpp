#include "backends/cpu/x86/transpose.hpp"

#include <immintrin.h>

#include <algorithm>
#include <cstring>
#include <utility>

// The templates below are plain C++. Each entry point inlines them under its own instruction set.
#define DYNJIT_AVX2 __attribute__((target("avx2")))
#define DYNJIT_AVX512 __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl")))
#define DYNJIT_INLINE __attribute__((always_inline)) inline

namespace dynjit::cpu {
namespace {

template <class T, int Bytes>
struct Unit {
  using Value = T;
  using Vector [[gnu::vector_size(Bytes)]] = T;
  static constexpr int kLanes = Bytes / sizeof(T);
};

template <class T>
struct Avx512 : Unit<T, 64> {
  static __mmask16 mask(int values) { return (1U << (values * sizeof(T) / 4)) - 1; }
  DYNJIT_AVX512 static void load_part(void* vector, const std::byte* from, int values) {
    _mm512_store_ps(vector, _mm512_maskz_loadu_ps(mask(values), from));
  }
  DYNJIT_AVX512 static void store_part(std::byte* to, const void* vector, int values) {
    _mm512_mask_storeu_ps(to, mask(values), _mm512_load_ps(vector));
  }
};

template <class T>
struct Avx2 : Unit<T, 32> {
  DYNJIT_AVX2 static void load_part(void* vector, const std::byte* from, int values) {
    const __m256i mask =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(values * sizeof(T) / 4), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    _mm256_store_ps(static_cast<float*>(vector), _mm256_maskload_ps(reinterpret_cast<const float*>(from), mask));
  }
  /// In pieces, since AVX2's masked stores are very slow on AMD processors.
  DYNJIT_AVX2 static void store_part(std::byte* to, const void* vector, int values) {
    const std::size_t bytes = values * sizeof(T);
    const __m256 whole = _mm256_load_ps(static_cast<const float*>(vector));
    __m128 rest = _mm256_castps256_ps128(whole);
    if ((bytes & 16) != 0) {
      _mm_storeu_ps(reinterpret_cast<float*>(to), rest);
      rest = _mm256_extractf128_ps(whole, 1);
    }
    if ((bytes & 8) != 0) {
      _mm_storeu_si64(to + (bytes & 16), _mm_castps_si128(rest));
      rest = _mm_movehl_ps(rest, rest);
    }
    if ((bytes & 4) != 0) _mm_store_ss(reinterpret_cast<float*>(to + (bytes & 24)), rest);
  }
};

template <int Count, class Body>
DYNJIT_INLINE void unrolled(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
    (body(std::integral_constant<int, I>()), ...);
  }
  (std::make_integer_sequence<int, Count>());
}

/// A square of values, in registers.
template <class Isa>
struct Tile {
  using Vector = typename Isa::Vector;
  static constexpr int kLanes = Isa::kLanes;
  static constexpr int kPerQuad = 16 / sizeof(typename Isa::Value);

  Vector rows[kLanes] = {};

  /// Every shuffle either stays inside 128-bit quads or moves whole ones, which is what the hardware does quickest.
  DYNJIT_INLINE void transpose() {
    if constexpr (kPerQuad == 4) interleave<2>();
    interleave<1>();
    exchange_quads<kPerQuad>();
    if constexpr (kLanes / kPerQuad == 4) exchange_quads<2 * kPerQuad>();
  }

 private:
  /// Replaces each two rows that lie `Apart` with the lanes that `pick(lane, which row)` names in them.
  template <int Apart, class Pick>
  DYNJIT_INLINE void shuffle_pairs(Pick) {
    unrolled<kLanes>([&](auto row) __attribute__((always_inline)) {
      if constexpr ((row & Apart) == 0) {
        [&]<int... Lane>(std::integer_sequence<int, Lane...>) __attribute__((always_inline)) {
          const Vector a = rows[row], b = rows[row + Apart];
          rows[row] = __builtin_shufflevector(a, b, Pick()(Lane, 0)...);
          rows[row + Apart] = __builtin_shufflevector(a, b, Pick()(Lane, 1)...);
        }
        (std::make_integer_sequence<int, kLanes>());
      }
    });
  }

  template <int Apart>
  DYNJIT_INLINE void interleave() {
    shuffle_pairs<Apart>([](int lane, int half) {
      return lane / kPerQuad * kPerQuad + half * kPerQuad / 2 + lane % kPerQuad / 2 + lane % 2 * kLanes;
    });
  }

  /// Even quads go to the first row, odd ones to the second.
  template <int Apart>
  DYNJIT_INLINE void exchange_quads() {
    shuffle_pairs<Apart>([](int lane, int odd) { return (lane / kPerQuad * 2 + odd) * kPerQuad + lane % kPerQuad; });
  }
};

/// `Kept` is how many of the tile's slots are wanted; the shuffles that lead only to the others vanish.
template <class Isa, int Kept, class Load>
DYNJIT_INLINE void tile_to_slots(const std::byte* from, Rows rows, std::byte* slots, Load load) {
  Tile<Isa> tile;
  unrolled<Isa::kLanes>([&](auto lane) __attribute__((always_inline)) {
    load(&tile.rows[lane], from);
    from += lane + 1 < rows.count ? rows.stride_bytes : 0;
  });
  tile.transpose();
  unrolled<Kept>([&](auto k) __attribute__((always_inline)) {
    reinterpret_cast<typename Isa::Vector*>(slots)[k()] = tile.rows[k];
  });
}

template <class Isa>
DYNJIT_INLINE void rows_to_slots(Rows rows, int width, std::byte* slots) {
  constexpr int kLanes = Isa::kLanes;
  constexpr std::size_t kBytes = sizeof(typename Isa::Vector);
  const std::byte* from = rows.first;
  for (; width >= kLanes; width -= kLanes, from += kBytes, slots += kLanes * kBytes) {
    tile_to_slots<Isa, kLanes>(from, rows, slots,
                               [](void* vector, const std::byte* row) { std::memcpy(vector, row, kBytes); });
  }
  const auto load_rest = [width](void* vector, const std::byte* row) { Isa::load_part(vector, row, width); };
  if (width > kLanes / 2) {
    tile_to_slots<Isa, kLanes>(from, rows, slots, load_rest);
  } else if (width > 0) {
    tile_to_slots<Isa, kLanes / 2>(from, rows, slots, load_rest);
  }
}

template <class Isa, class Store>
DYNJIT_INLINE void tile_to_rows(const std::byte* scratch, const Sources& sources, int index, Rows rows, Store store) {
  Tile<Isa> tile;
  if (sources.blank[index] == 0) {
    const std::uint32_t* offsets = sources.offsets.data() + index * Isa::kLanes;
    unrolled<Isa::kLanes>([&](auto k) __attribute__((always_inline)) {
      tile.rows[k] = *reinterpret_cast<const typename Isa::Vector*>(scratch + offsets[k]);
    });
    tile.transpose();
  }
  std::byte* to = rows.first + index * sizeof(typename Isa::Vector);
  unrolled<Isa::kLanes>([&](auto lane) __attribute__((always_inline)) {
    if (lane < rows.count) store(to + lane * rows.stride_bytes, &tile.rows[lane]);
  });
}

template <class Isa>
DYNJIT_INLINE void slots_to_rows(const std::byte* scratch, const Sources& sources, Rows rows) {
  const int whole = sources.width / Isa::kLanes;
  const int rest = sources.width % Isa::kLanes;
  for (int index = 0; index < whole; ++index) {
    tile_to_rows<Isa>(scratch, sources, index, rows, [](std::byte* row, const void* vector) {
      std::memcpy(row, vector, sizeof(typename Isa::Vector));
    });
  }
  if (rest == 0) return;
  tile_to_rows<Isa>(scratch, sources, whole, rows,
                    [rest](std::byte* row, const void* vector) { Isa::store_part(row, vector, rest); });
}

template <class T>
struct Entries {
  [[gnu::flatten]] DYNJIT_AVX512 static void in_512(Rows rows, int width, std::byte* slots) {
    rows_to_slots<Avx512<T>>(rows, width, slots);
  }
  [[gnu::flatten]] DYNJIT_AVX2 static void in_256(Rows rows, int width, std::byte* slots) {
    rows_to_slots<Avx2<T>>(rows, width, slots);
  }
  static void in_single(Rows rows, int width, std::byte* slots) { std::memcpy(slots, rows.first, width * sizeof(T)); }

  [[gnu::flatten]] DYNJIT_AVX512 static void out_512(const std::byte* scratch, const Sources& sources, Rows rows) {
    slots_to_rows<Avx512<T>>(scratch, sources, rows);
  }
  [[gnu::flatten]] DYNJIT_AVX2 static void out_256(const std::byte* scratch, const Sources& sources, Rows rows) {
    slots_to_rows<Avx2<T>>(scratch, sources, rows);
  }
  static void out_single(const std::byte* scratch, const Sources& sources, Rows rows) {
    for (const std::uint32_t offset : sources.offsets) {
      std::memcpy(rows.first, scratch + offset, sizeof(T));
      rows.first += sizeof(T);
    }
  }

  static void choose(Lanes lanes, Transposer& transposer) {
    transposer.to_slots = lanes.single ? in_single : lanes.avx512 ? in_512 : in_256;
    transposer.to_rows = lanes.single ? out_single : lanes.avx512 ? out_512 : out_256;
  }
};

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
  lanes.dtype == Dtype::f32 ? Entries<float>::choose(lanes, *this) : Entries<double>::choose(lanes, *this);
}

}  // namespace dynjit::cpu

#undef DYNJIT_AVX2
#undef DYNJIT_AVX512
#undef DYNJIT_INLINE
