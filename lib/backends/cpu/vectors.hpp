// The fixed routines are plain C++ templates over an `Isa`: one instruction set, precision and number of lanes.
// A target derives each of its Isas from `Unit`, or from `OneLane`, and adds what needs its own instructions:
//
//   entry<Routine>(arguments...)    calls the routine, which is inlined under the instruction set
//   add_product(a, b, total)        total = a b + total, rounded once, for vectors and for single values
//   spread(value, vector)           puts the value in every lane
//
// and, with more than one lane:
//
//   negative_lanes(vector), equal_lanes(vector, value)      a bit for each lane, from the lowest
//   blend(test, chosen, vector)     takes `chosen` in the lanes where `test` is negative
//   spread_pair(values, vector)     optional: puts two values in alternate lanes
//   join(vector, low, high)         loads two halves
//   load_part(half, from, values), store_part(to, vector, values)
//   stream(to, vector)              optional: stores past the caches, at an aligned address
//   end_streaming()                 with that: lets other threads see those stores
//   make_splice(bytes, how), splice(before, after, how)     with that: `before` becomes its own last bytes, followed by
//                                   the start of `after`
//
// An Isa with two registers for a slot needs only what comes before `join`, and names the Isa of one as `Part`.
//
// Vectors pass by reference, so that no call depends on the instruction set.
#pragma once

#include <cstddef>
#include <utility>

#define DYNJIT_INLINE __attribute__((always_inline))

namespace dynjit::cpu {

template <class T, int Bytes>
struct Unit {
  using Value = T;
  using Vector [[gnu::vector_size(Bytes)]] = T;
  using Half [[gnu::vector_size(Bytes / 2)]] = T;
  static constexpr int kBytes = Bytes;
  static constexpr int kLanes = Bytes / sizeof(T);
  static constexpr int kValueBytes = sizeof(T);
};

template <class T>
struct OneLane {
  using Value = T;
  using Vector = T;
  static constexpr int kLanes = 1;
  static constexpr int kValueBytes = sizeof(T);
};

template <class Isa>
using SlotOf = typename Isa::Vector;

/// Calls `body` with each index as a compile-time constant.
template <int Count, class Body>
DYNJIT_INLINE inline void unrolled(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) DYNJIT_INLINE { (body(std::integral_constant<int, I>()), ...); }
  (std::make_integer_sequence<int, Count>());
}

}  // namespace dynjit::cpu
