// What a GPU generation offers a kernel, known without a GPU.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dynjit::cuda {

inline constexpr int kWarpSize = 32;

struct Architecture {
  int number = 0;                 ///< 10 * major + minor.
  std::int64_t block_shared = 0;  ///< The most shared memory that one block may opt in to, in bytes.
  std::int64_t multiprocessor_shared = 0;
  int multiprocessor_threads = 0;
  int multiprocessor_blocks = 0;

  /// From a name such as "sm_90". The error lists the known ones.
  static Architecture named(std::string_view name);

  /// Blocks that fit on one multiprocessor at once, as the driver would count them. `registers` is of a thread.
  int resident_blocks(int block_size, int registers, std::int64_t shared_bytes) const;
};

/// Such as "sm_90".
std::string architecture_name(int number);

/// Machine code runs on its own major version, from its own minor up.
constexpr bool cubin_runs_on(int built_for, int device) { return built_for / 10 == device / 10 && built_for <= device; }

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor != 0);
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) { return ceil_div(value, unit) * unit; }

}  // namespace dynjit::cuda
