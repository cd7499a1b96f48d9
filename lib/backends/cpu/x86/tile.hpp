// Transposing in registers, for both vector widths.
// The templates are plain C++: a function that names an instruction set inlines them under it.
#pragma once

#include <immintrin.h>

#include <cstddef>
#include <utility>

#define DYNJIT_AVX2 __attribute__((target("avx2")))
#define DYNJIT_AVX512 __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl")))
#define DYNJIT_INLINE __attribute__((always_inline))

namespace dynjit::cpu {

template <class T, int Bytes>
struct Unit {
  using Vector [[gnu::vector_size(Bytes)]] = T;
  using Half [[gnu::vector_size(Bytes / 2)]] = T;
  static constexpr int kBytes = Bytes;
  static constexpr int kLanes = Bytes / sizeof(T);
  static constexpr int kValueBytes = sizeof(T);
};

template <class T>
struct Avx512 : Unit<T, 64> {
  static unsigned mask(int values) { return (1U << (values * sizeof(T) / 4)) - 1; }

  DYNJIT_AVX512 static void join(void* vector, const void* low, const void* high) {
    const __m512 half = _mm512_castps256_ps512(_mm256_loadu_ps(static_cast<const float*>(low)));
    _mm512_store_ps(vector,
                    _mm512_maskz_insertf32x8(0xFFFF, half, _mm256_loadu_ps(static_cast<const float*>(high)), 1));
  }
  DYNJIT_AVX512 static void load_part(void* half, const std::byte* from, int values) {
    _mm256_store_ps(static_cast<float*>(half), _mm256_maskz_loadu_ps(mask(values), from));
  }
  DYNJIT_AVX512 static void store_part(std::byte* to, const void* vector, int values) {
    if (values * sizeof(T) > 32) return _mm512_mask_storeu_ps(to, mask(values), _mm512_load_ps(vector));
    _mm256_mask_storeu_ps(to, mask(values), _mm256_load_ps(static_cast<const float*>(vector)));
  }
  DYNJIT_AVX512 static void stream_line(std::byte* to, const std::byte* from) {
    _mm512_stream_ps(reinterpret_cast<float*>(to), _mm512_loadu_ps(from));
  }
};

template <class T>
struct Avx2 : Unit<T, 32> {
  DYNJIT_AVX2 static void join(void* vector, const void* low, const void* high) {
    _mm256_store_ps(static_cast<float*>(vector),
                    _mm256_loadu2_m128(static_cast<const float*>(high), static_cast<const float*>(low)));
  }
  DYNJIT_AVX2 static void load_part(void* half, const std::byte* from, int values) {
    const __m128i mask = _mm_cmpgt_epi32(_mm_set1_epi32(values * sizeof(T) / 4), _mm_setr_epi32(0, 1, 2, 3));
    _mm_store_ps(static_cast<float*>(half), _mm_maskload_ps(reinterpret_cast<const float*>(from), mask));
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
  DYNJIT_AVX2 static void stream_line(std::byte* to, const std::byte* from) {
    for (const int at : {0, 32})
      _mm256_stream_ps(reinterpret_cast<float*>(to + at), _mm256_loadu_ps(reinterpret_cast<const float*>(from + at)));
  }
};

/// Calls `body` with each index as a compile-time constant.
template <int Count, class Body>
DYNJIT_INLINE inline void unrolled(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) DYNJIT_INLINE { (body(std::integral_constant<int, I>()), ...); }
  (std::make_integer_sequence<int, Count>());
}

/// The transpose of one half vector for each lane. Loading by halves does the first round of shuffles, and each of
/// the others stays inside 128-bit quads or moves whole ones, which is what the hardware does quickest.
template <class Isa>
struct Tile {
  using Vector = typename Isa::Vector;
  static constexpr int kLanes = Isa::kLanes;
  static constexpr int kVectors = kLanes / 2;

  Vector vectors[kVectors] = {};

  /// `half_at(lane)` points to the half vector that goes into that lane.
  template <class HalfAt>
  DYNJIT_INLINE void load(HalfAt half_at) {
    unrolled<kVectors>([&](auto k) DYNJIT_INLINE {
      constexpr int kLow = k / kPerQuad * 2 * kPerQuad + k % kPerQuad;
      Isa::join(&vectors[k], half_at(kLow), half_at(kLow + kPerQuad));
    });
    const auto interleave = [](int lane, int second) {
      return lane / kPerQuad * kPerQuad + second * kPerQuad / 2 + lane % kPerQuad / 2 + lane % 2 * kLanes;
    };
    const auto even_then_odd_quads = [](int lane, int second) {
      return (lane / kPerQuad * 2 + second) * kPerQuad + lane % kPerQuad;
    };
    if constexpr (kPerQuad == 4) shuffle_pairs<2>(interleave);
    shuffle_pairs<1>(interleave);
    if constexpr (kVectors > kPerQuad) shuffle_pairs<kPerQuad>(even_then_odd_quads);
  }

 private:
  static constexpr int kPerQuad = 16 / Isa::kValueBytes;

  /// Replaces each two vectors that lie `Apart` with the lanes that `Pick` names in them.
  template <int Apart, class Pick>
  DYNJIT_INLINE void shuffle_pairs(Pick) {
    unrolled<kVectors>([&](auto k) DYNJIT_INLINE {
      if constexpr ((k & Apart) == 0) {
        [&]<int... Lane>(std::integer_sequence<int, Lane...>) DYNJIT_INLINE {
          const Vector a = vectors[k], b = vectors[k + Apart];
          vectors[k] = __builtin_shufflevector(a, b, Pick()(Lane, 0)...);
          vectors[k + Apart] = __builtin_shufflevector(a, b, Pick()(Lane, 1)...);
        }
        (std::make_integer_sequence<int, kLanes>());
      }
    });
  }
};

}  // namespace dynjit::cpu
