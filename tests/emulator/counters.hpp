#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
namespace dynjit::emulator {

/// What one launch did, in PTX instructions. An access is one load or store by one warp.
struct Counters {
  std::int64_t warp_instructions = 0;
  std::int64_t thread_instructions = 0;
  std::int64_t longest_path = 0;  ///< Of the slowest block: the busiest warp's instructions, summed between barriers.
  std::int64_t global_load_sectors = 0;  ///< Distinct 32-byte sectors of each access, summed. Includes the tables.
  std::int64_t global_store_sectors = 0;
  std::int64_t table_sectors = 0;  ///< The part of `global_load_sectors` that fell in the module's own arrays.
  std::int64_t shared_accesses = 0;
  std::int64_t shared_passes = 0;        ///< Bank passes: 64-bit accesses go by half-warp, 128-bit by quarter-warp.
  std::int64_t shared_ideal_passes = 0;  ///< What the same accesses would take with no bank conflict.
  std::int64_t local_accesses = 0;
  std::int64_t barriers = 0;    ///< Summed over the blocks.
  std::int64_t warp_slots = 0;  ///< The instructions that all warps could have run while the busiest ran its own.
  /// Of the slowest block: trips to global memory one after another, by the warp with the most between two barriers.
  std::int64_t load_waits = 0;
  std::int64_t serial_loads = 0;  ///< Those before the block's first floating-point arithmetic.

  double warps_at_work() const { return static_cast<double>(warp_instructions) / static_cast<double>(warp_slots); }
  double lanes_at_work() const {
    return static_cast<double>(thread_instructions) / static_cast<double>(32 * warp_instructions);
  }
};

}  // namespace dynjit::emulator
#pragma GCC visibility pop
