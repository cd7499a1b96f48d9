// What the fixed routines need of x86; vectors.hpp lists it.
#pragma once

#include <immintrin.h>

#include "backends/cpu/vectors.hpp"
#include "backends/cpu/x86/units.hpp"

#define DYNJIT_AVX2 __attribute__((target("avx2,fma")))
#define DYNJIT_AVX512 __attribute__((target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")))

namespace dynjit::cpu {

struct AnyX86 {
  DYNJIT_AVX2 static void add_product(float a, float b, float& total) { total = __builtin_fmaf(a, b, total); }
  DYNJIT_AVX2 static void add_product(double a, double b, double& total) { total = __builtin_fma(a, b, total); }
  static void end_streaming() { _mm_sfence(); }
};

template <class T>
struct X86Scalar : OneLane<T>, AnyX86 {
  template <auto Routine, class Result, class... Arguments>
  [[gnu::flatten]] DYNJIT_AVX2 static Result entry(Arguments... arguments) {
    return Routine(arguments...);
  }
};

template <class T>
struct Avx512 : Unit<T, kAvx512Bytes>, AnyX86 {
  using Vector = typename Unit<T, kAvx512Bytes>::Vector;
  using AnyX86::add_product;

  template <auto Routine, class Result, class... Arguments>
  [[gnu::flatten]] DYNJIT_AVX512 static Result entry(Arguments... arguments) {
    return Routine(arguments...);
  }
  DYNJIT_AVX512 static void add_product(const Vector& a, const Vector& b, Vector& total) {
    if constexpr (sizeof(T) == 4) total = _mm512_fmadd_ps(a, b, total);
    if constexpr (sizeof(T) == 8) total = _mm512_fmadd_pd(a, b, total);
  }
  DYNJIT_AVX512 static void spread(const T& value, Vector& vector) {
    if constexpr (sizeof(T) == 4) vector = _mm512_set1_ps(value);
    if constexpr (sizeof(T) == 8) vector = _mm512_set1_pd(value);
  }

  template <int Predicate>
  DYNJIT_AVX512 static unsigned compare(const Vector& a, const Vector& b) {
    if constexpr (sizeof(T) == 4) return _mm512_cmp_ps_mask(a, b, Predicate);
    if constexpr (sizeof(T) == 8) return _mm512_cmp_pd_mask(a, b, Predicate);
  }
  DYNJIT_AVX512 static unsigned negative_lanes(const Vector& vector) { return compare<_CMP_LT_OQ>(vector, Vector{}); }
  DYNJIT_AVX512 static unsigned equal_lanes(const Vector& vector, T value) {
    Vector values;
    spread(value, values);
    return compare<_CMP_EQ_OQ>(vector, values);
  }
  DYNJIT_AVX512 static void blend(const Vector& test, const Vector& chosen, Vector& vector) {
    if constexpr (sizeof(T) == 4) vector = _mm512_mask_mov_ps(vector, negative_lanes(test), chosen);
    if constexpr (sizeof(T) == 8) vector = _mm512_mask_mov_pd(vector, negative_lanes(test), chosen);
  }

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
    __m256 half = _mm256_load_ps(static_cast<const float*>(vector));
    asm("" : "+v"(half));  // Or g++ stores with a masked extract, which faults on the lanes that it leaves out.
    _mm256_mask_storeu_ps(to, mask(values), half);
  }

  struct Splice {
    __m512i picks;
  };
  DYNJIT_AVX512 static void make_splice(int bytes, Splice& made) {
    const __m512i after = _mm512_setr_epi32(16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31);
    made.picks = _mm512_sub_epi32(after, _mm512_set1_epi32(bytes / 4));
  }
  DYNJIT_AVX512 static void splice(Vector& before, const Vector& after, const Splice& how) {
    before = Vector(_mm512_permutex2var_ps(__m512(before), how.picks, __m512(after)));
  }
  DYNJIT_AVX512 static void stream(std::byte* to, const Vector& vector) {
    _mm512_stream_ps(reinterpret_cast<float*>(to), __m512(vector));
  }
};

template <class T>
struct Avx2 : Unit<T, kAvx2Bytes>, AnyX86 {
  using Vector = typename Unit<T, kAvx2Bytes>::Vector;
  using AnyX86::add_product;

  template <auto Routine, class Result, class... Arguments>
  [[gnu::flatten]] DYNJIT_AVX2 static Result entry(Arguments... arguments) {
    return Routine(arguments...);
  }
  DYNJIT_AVX2 static void add_product(const Vector& a, const Vector& b, Vector& total) {
    if constexpr (sizeof(T) == 4) total = _mm256_fmadd_ps(a, b, total);
    if constexpr (sizeof(T) == 8) total = _mm256_fmadd_pd(a, b, total);
  }
  DYNJIT_AVX2 static void spread(const T& value, Vector& vector) {
    if constexpr (sizeof(T) == 4) vector = _mm256_set1_ps(value);
    if constexpr (sizeof(T) == 8) vector = _mm256_set1_pd(value);
  }

  template <int Predicate>
  DYNJIT_AVX2 static unsigned compare(const Vector& a, const Vector& b) {
    if constexpr (sizeof(T) == 4) return _mm256_movemask_ps(_mm256_cmp_ps(a, b, Predicate));
    if constexpr (sizeof(T) == 8) return _mm256_movemask_pd(_mm256_cmp_pd(a, b, Predicate));
  }
  DYNJIT_AVX2 static unsigned negative_lanes(const Vector& vector) { return compare<_CMP_LT_OQ>(vector, Vector{}); }
  DYNJIT_AVX2 static unsigned equal_lanes(const Vector& vector, T value) {
    Vector values;
    spread(value, values);
    return compare<_CMP_EQ_OQ>(vector, values);
  }
  DYNJIT_AVX2 static void blend(const Vector& test, const Vector& chosen, Vector& vector) {
    if constexpr (sizeof(T) == 4) vector = _mm256_blendv_ps(vector, chosen, _mm256_cmp_ps(test, Vector{}, _CMP_LT_OQ));
    if constexpr (sizeof(T) == 8) vector = _mm256_blendv_pd(vector, chosen, _mm256_cmp_pd(test, Vector{}, _CMP_LT_OQ));
  }

  DYNJIT_AVX2 static void spread_pair(const T* pair, Vector& vector) {
    if constexpr (sizeof(T) == 4) vector = _mm256_castsi256_ps(_mm256_broadcastq_epi64(_mm_loadu_si64(pair)));
    if constexpr (sizeof(T) == 8)
      vector = _mm256_castsi256_pd(_mm256_broadcastsi128_si256(_mm_castpd_si128(_mm_loadu_pd(pair))));
  }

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

  /// The words of the first vector that are wanted have their sign bits set, and `picks` then rotates them to the
  /// front.
  struct Splice {
    __m256i wanted, picks;
  };
  DYNJIT_AVX2 static void make_splice(int bytes, Splice& made) {
    const __m256i words = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    made = {_mm256_sub_epi32(_mm256_set1_epi32(7 - bytes / 4), words),
            _mm256_sub_epi32(words, _mm256_set1_epi32(bytes / 4))};
  }
  DYNJIT_AVX2 static void splice(Vector& before, const Vector& after, const Splice& how) {
    const __m256 both = _mm256_blendv_ps(__m256(after), __m256(before), _mm256_castsi256_ps(how.wanted));
    before = Vector(_mm256_permutevar8x32_ps(both, how.picks));
  }
  DYNJIT_AVX2 static void stream(std::byte* to, const Vector& vector) {
    _mm256_stream_ps(reinterpret_cast<float*>(to), __m256(vector));
  }
};

/// Calls `make` with the Isa of these lanes.
template <class Make>
auto with_isa(Lanes lanes, Make make) {
  const auto in_precision = [&]<class T>(T) {
    return lanes.single ? make(X86Scalar<T>()) : has_avx512(lanes) ? make(Avx512<T>()) : make(Avx2<T>());
  };
  return lanes.dtype == Dtype::f32 ? in_precision(0.0F) : in_precision(0.0);
}

}  // namespace dynjit::cpu
