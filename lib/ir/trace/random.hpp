// Counter-based random numbers: a hash of (seed, counter, index), so a draw needs no state and no order.
// This is the definition. The back ends take the same steps, with the same constants.
#pragma once

#include <cmath>
#include <cstdint>

namespace dynjit::ir {

/// Truncates, and wraps modulo 2^32. NaN and the infinities count as 2^31.
inline std::uint32_t word_of(double number) {
  if (!std::isfinite(number)) return 1U << 31;
  return static_cast<std::uint32_t>(static_cast<std::int64_t>(std::fmod(number, 0x1p32)));
}

inline constexpr int kScrambleShift = 15;
inline constexpr std::uint32_t kScrambleFirst = 0xd168aaad, kScrambleSecond = 0xaf723597;

/// A permutation of the words in which each bit of x flips each bit of the result half of the time.
constexpr std::uint32_t scramble(std::uint32_t x) {
  x = (x ^ x >> kScrambleShift) * kScrambleFirst;
  x = (x ^ x >> kScrambleShift) * kScrambleSecond;
  return x ^ x >> kScrambleShift;
}

/// Keeps a seed of zero away from `scramble`'s fixed point.
inline constexpr std::uint32_t kSeedOffset = 0x9e3779;
/// A draw is the middle of one of 2^23 equal parts of (0, 1), which f32 holds exactly.
inline constexpr int kRandomBits = 23;

/// No two pairs of seed and counter have the same two keys, so no stream of draws is a shifted copy of another.
inline double random(double seed, double counter, double index) {
  const std::uint32_t first_key = scramble(scramble(word_of(seed) + kSeedOffset) + word_of(counter));
  const std::uint32_t second_key = scramble(first_key + word_of(seed));
  const std::uint32_t hash = scramble(scramble(first_key + word_of(index)) + second_key);
  return std::ldexp(hash % (1U << kRandomBits) + 0.5, -kRandomBits);
}

}  // namespace dynjit::ir
