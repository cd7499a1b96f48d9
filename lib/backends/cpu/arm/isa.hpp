// What the fixed routines need of 64-bit Arm; vectors.hpp lists it.
#pragma once

#include <arm_neon.h>

#include <cstring>

#include "backends/cpu/lanes.hpp"
#include "backends/cpu/vectors.hpp"

namespace dynjit::cpu {

inline constexpr int kNeonBytes = 16;

struct AnyArm {
  template <auto Routine, class Result, class... Arguments>
  [[gnu::flatten]] static Result entry(Arguments... arguments) {
    return Routine(arguments...);
  }
  static void add_product(float a, float b, float& total) { total = __builtin_fmaf(a, b, total); }
  static void add_product(double a, double b, double& total) { total = __builtin_fma(a, b, total); }
};

template <class T>
struct ArmScalar : OneLane<T>, AnyArm {};

/// It streams no lines, since Arm's cores notice a run of writes by themselves.
template <class T>
struct Neon : Unit<T, kNeonBytes>, AnyArm {
  using Vector = typename Unit<T, kNeonBytes>::Vector;
  using AnyArm::add_product;

  static void add_product(const Vector& a, const Vector& b, Vector& total) {
    if constexpr (sizeof(T) == 4) total = vfmaq_f32(total, a, b);
    if constexpr (sizeof(T) == 8) total = vfmaq_f64(total, a, b);
  }
  static void spread(const T& value, Vector& vector) {
    if constexpr (sizeof(T) == 4) vector = vdupq_n_f32(value);
    if constexpr (sizeof(T) == 8) vector = vdupq_n_f64(value);
  }

  template <class Mask>
  static unsigned lanes_in(Mask mask) {
    if constexpr (sizeof(T) == 4) return vaddvq_s32(mask & Mask{1, 2, 4, 8});
    if constexpr (sizeof(T) == 8) return vaddvq_s64(mask & Mask{1, 2});
  }
  static unsigned negative_lanes(const Vector& vector) { return lanes_in(vector < 0); }
  static unsigned equal_lanes(const Vector& vector, T value) { return lanes_in(vector == value); }
  static void blend(const Vector& test, const Vector& chosen, Vector& vector) { vector = test < 0 ? chosen : vector; }

  static void join(void* vector, const void* low, const void* high) {
    const auto half = [](const void* from) { return vld1_u8(static_cast<const std::uint8_t*>(from)); };
    vst1q_u8(static_cast<std::uint8_t*>(vector), vcombine_u8(half(low), half(high)));
  }
  /// Half a register has at most two values, so a part of it is one.
  static void load_part(void* half, const std::byte* from, int /*values*/) {
    std::memset(half, 0, kNeonBytes / 2);
    std::memcpy(half, from, sizeof(T));
  }
  static void store_part(std::byte* to, const void* vector, int values) {
    const std::size_t bytes = values * sizeof(T);
    const auto* const from = static_cast<const std::byte*>(vector);
    if ((bytes & 8) != 0) std::memcpy(to, from, 8);
    if ((bytes & 4) != 0) std::memcpy(to + (bytes & 8), from + (bytes & 8), 4);
  }
};

/// Two registers for a slot.
template <class T>
struct NeonPair : AnyArm {
  using Part = Neon<T>;
  using Value = T;
  using AnyArm::add_product;
  static constexpr int kLanes = 2 * Part::kLanes;

  struct Vector {
    typename Part::Vector low, high;

    Vector operator+(const Vector& other) const { return {low + other.low, high + other.high}; }
  };

  static void add_product(const Vector& a, const Vector& b, Vector& total) {
    Part::add_product(a.low, b.low, total.low);
    Part::add_product(a.high, b.high, total.high);
  }
  static void spread(const T& value, Vector& vector) {
    Part::spread(value, vector.low);
    vector.high = vector.low;
  }
  static unsigned negative_lanes(const Vector& vector) {
    return Part::negative_lanes(vector.low) | Part::negative_lanes(vector.high) << Part::kLanes;
  }
  static unsigned equal_lanes(const Vector& vector, T value) {
    return Part::equal_lanes(vector.low, value) | Part::equal_lanes(vector.high, value) << Part::kLanes;
  }
  static void blend(const Vector& test, const Vector& chosen, Vector& vector) {
    Part::blend(test.low, chosen.low, vector.low);
    Part::blend(test.high, chosen.high, vector.high);
  }
};

/// Calls `make` with the Isa of these lanes.
template <class Make>
auto with_isa(Lanes lanes, Make make) {
  const auto in_precision = [&]<class T>(T) {
    return lanes.single ? make(ArmScalar<T>()) : lanes.parts == 2 ? make(NeonPair<T>()) : make(Neon<T>());
  };
  return lanes.dtype == Dtype::f32 ? in_precision(0.0F) : in_precision(0.0);
}

}  // namespace dynjit::cpu
