// What a GPU generation offers a kernel, known without a GPU.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace dynjit::cuda {

inline constexpr int kWarpSize = 32;
/// A multiprocessor issues for this many warps at once.
inline constexpr int kWarpSchedulers = 4;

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

/// Jetson Thor, as CUDA 12 numbers it. CUDA 13 calls it sm_110, and has no sm_101.
inline constexpr int kThorInCuda12 = 101;

/// The Jetson GPUs that share a major version with desktop ones: Xavier, Orin and Thor.
constexpr bool is_tegra(int number) { return number == 72 || number == 87 || number == kThorInCuda12; }

/// Machine code runs on its own major version, from its own minor up, but never between Tegra and desktop GPUs.
constexpr bool cubin_runs_on(int built_for, int device) {
  return built_for / 10 == device / 10 && built_for <= device && is_tegra(built_for) == is_tegra(device);
}

/// The newest of `known`, which ascend, whose cubin runs on the device. Else the newest whose PTX does.
std::optional<int> architecture_to_compile(std::span<const int> known, int device);

constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor != 0);
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) { return ceil_div(value, unit) * unit; }

}  // namespace dynjit::cuda
