// What an instruction sees of the launch that runs it.
#pragma once

#include "emulator/failure.hpp"
#include "emulator/ptx/in_flight.hpp"

namespace dynjit::emulator {

/// The start of each span of time that holds the present. Blocks run one after another, and between two barriers so
/// do a block's warps; a stamp's place among these times therefore tells whether a GPU would order it before now.
struct Times {
  Stamp launch = 0;
  Stamp block = 0;
  Stamp interval = 0;  ///< Since the last barrier.
  Stamp warp = 0;      ///< This warp's turn.
  Stamp now = 0;       ///< Since the last __syncwarp.
};

struct Execution {
  std::array<std::byte*, 3> banks{};
  Times times;
  std::uint32_t first_thread = 0;  ///< Of the running warp.
  Mask warp_lanes = 0;             ///< Those that have a thread.
  InFlight* in_flight = nullptr;
  Counters counters;
  const Program* program = nullptr;
  AddressSpace* memory = nullptr;
  Region* parameters = nullptr;
  std::uint64_t context = 0;
  std::array<Region*, 64> recent{};  ///< Global regions, by a hash of their addresses.

  template <class T>
  T* row(Operand operand) const {
    return reinterpret_cast<T*>(banks[static_cast<std::size_t>(operand.bank())] + operand.offset());
  }
};

/// How a row holds a T.
template <class T>
using Lane = std::conditional_t<std::is_floating_point_v<T>, T,
                                std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>;

/// A table, since compilers vectorise this better than a shift by the lane.
inline constexpr auto kLaneBit = [] {
  std::array<Mask, kLanes> bits{};
  for (int lane = 0; lane < kLanes; ++lane) bits[lane] = Mask{1} << lane;
  return bits;
}();

/// Sets the lanes of a row that are in the mask. `value` may be called for the others too.
template <class T, class Value>
[[gnu::always_inline]] inline void assign(T* row, Mask mask, const Value& value) {
  if (mask == kAllLanes) {  // NOLINT(bugprone-branch-clone): the check does not look inside OpenMP loops.
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) row[lane] = value(lane);
  } else {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const T fresh = value(lane), old = row[lane];
      row[lane] = (mask & kLaneBit[lane]) != 0 ? fresh : old;
    }
  }
}

/// An instruction that computes one row from others.
struct Operation {
  Handler run = nullptr;
  bool wide_result = false;
  bool signed_result = false;
  int arity = 0;
  std::array<bool, 4> wide_source{};
};

/// By its whole opcode, such as "fma.rn.f32". Null if there is none.
const Operation* find_operation(std::string_view opcode);

Handler load_handler(int bytes, bool is_signed);
Handler store_handler(int bytes);

}  // namespace dynjit::emulator
