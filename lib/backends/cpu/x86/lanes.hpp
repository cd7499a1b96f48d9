#pragma once

#include "dynjit/options.hpp"

namespace dynjit::cpu {

inline constexpr int kLineBytes = 64;

/// What one register holds: a value for each of `count()` samples.
struct Lanes {
  Dtype dtype = Dtype::f32;
  bool avx512 = false;
  bool single = false;  ///< One sample, with scalar instructions.

  int value_bytes() const { return dtype == Dtype::f32 ? 4 : 8; }
  int slot_bytes() const { return single ? value_bytes() : avx512 ? 64 : 32; }
  int count() const { return slot_bytes() / value_bytes(); }
  int registers() const { return avx512 ? 32 : 16; }
};

}  // namespace dynjit::cpu
