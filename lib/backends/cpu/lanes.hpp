#pragma once

#include <bit>

#include "dynjit/options.hpp"

namespace dynjit::cpu {

inline constexpr int kLineBytes = 64;

/// What one slot holds: a value for each of `count()` samples.
struct Lanes {
  Dtype dtype = Dtype::f32;
  int vector_bytes = 0;
  int registers = 0;    ///< The slots that they hold at once.
  bool single = false;  ///< One sample, with scalar instructions.
  int parts = 1;        ///< The registers for a slot; see pairing.hpp.

  int value_bytes() const { return dtype == Dtype::f32 ? 4 : 8; }
  int slot_bytes() const { return single ? value_bytes() : parts * vector_bytes; }
  int count() const { return slot_bytes() / value_bytes(); }
  Lanes only_one() const { return {dtype, vector_bytes, registers, true}; }
  Lanes one_part() const { return {dtype, vector_bytes, parts * registers, single}; }
  std::uint64_t bits_of(double number) const {
    if (dtype == Dtype::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
    return std::bit_cast<std::uint64_t>(number);
  }
};

}  // namespace dynjit::cpu
