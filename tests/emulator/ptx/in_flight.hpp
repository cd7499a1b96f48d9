// What a warp has asked of global memory and not yet waited for. The emulator has no clock, so it counts the waits.
#pragma once

#include "emulator/ptx/program.hpp"

namespace dynjit::emulator {

/// One `cp.async` of a warp.
struct AsyncCopy {
  struct alignas(64) Rows {
    std::array<std::uint64_t, kLanes> values, addresses;
  };
  Rows rows;
  Mask lanes = 0;
  int bytes = 0;
};

class InFlight {
 public:
  bool has_loads() const { return !loaded_rows_.empty(); }
  /// Trips to global memory that the warp has made one after another.
  std::int64_t waits() const { return waits_; }

  void start_load(const Execution& execution, const Instruction& load);
  /// Waits if the instruction needs the result of a load.
  void before(const Execution& execution, const Instruction& instruction);

  void start_copy(Execution& execution, const Instruction& copy, Mask lanes);
  void wait_for_copies(Execution& execution, Mask lanes);

 private:
  /// Whatever was asked for before a wait arrives during it.
  void wait();

  std::vector<const std::byte*> loaded_rows_;
  std::vector<AsyncCopy> copies_;
  bool copies_are_travelling_ = false;
  std::int64_t waits_ = 0;
};

}  // namespace dynjit::emulator
