#include "backends/cuda/architecture.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {
namespace {

constexpr std::int64_t kKiB = 1024;

constexpr std::array<Architecture, 16> kArchitectures = {{
    {70, 96 * kKiB, 96 * kKiB, 2048, 32},
    {72, 96 * kKiB, 96 * kKiB, 2048, 32},
    {75, 64 * kKiB, 64 * kKiB, 1024, 16},
    {80, 163 * kKiB, 164 * kKiB, 2048, 32},
    {86, 99 * kKiB, 100 * kKiB, 1536, 16},
    {87, 163 * kKiB, 164 * kKiB, 1536, 16},
    {88, 99 * kKiB, 100 * kKiB, 1536, 16},
    {89, 99 * kKiB, 100 * kKiB, 1536, 24},
    {90, 227 * kKiB, 228 * kKiB, 2048, 32},
    {100, 227 * kKiB, 228 * kKiB, 2048, 32},
    {101, 227 * kKiB, 228 * kKiB, 1536, 24},
    {103, 227 * kKiB, 228 * kKiB, 2048, 32},
    {107, 227 * kKiB, 228 * kKiB, 1024, 16},
    {110, 227 * kKiB, 228 * kKiB, 1536, 24},
    {120, 99 * kKiB, 100 * kKiB, 1536, 24},
    {121, 99 * kKiB, 100 * kKiB, 1536, 24},
}};

// A multiprocessor's registers are split between four schedulers, and each warp takes its share from one of them.
constexpr int kSchedulerRegisters = 65536 / kWarpSchedulers;
constexpr int kWarpRegisterUnit = 256;

}  // namespace

Architecture Architecture::named(std::string_view name) {
  std::vector<std::string> known;
  for (const Architecture& architecture : kArchitectures) {
    known.push_back(architecture_name(architecture.number));
    if (known.back() == name) return architecture;
  }
  fail(Code::invalid_argument, "unknown GPU architecture {}; choose one of {}", in_quotes(name), joined(known));
}

int Architecture::resident_blocks(int block_size, int registers, std::int64_t shared_bytes) const {
  if (shared_bytes > block_shared) return 0;
  const std::int64_t warps = ceil_div(block_size, kWarpSize);
  const std::int64_t warp_registers = round_up(std::max(registers, 1) * kWarpSize, kWarpRegisterUnit);
  const std::int64_t reserved = multiprocessor_shared - block_shared;
  const std::int64_t shared = round_up(shared_bytes + reserved, number < 80 ? 256 : 128);
  return static_cast<int>(std::min<std::int64_t>({multiprocessor_blocks, multiprocessor_threads / kWarpSize / warps,
                                                  kSchedulerRegisters / warp_registers * kWarpSchedulers / warps,
                                                  multiprocessor_shared / std::max<std::int64_t>(shared, 1)}));
}

std::optional<int> architecture_to_compile(std::span<const int> known, int device) {
  std::optional<int> best;
  for (const int number : known) {
    if (number <= device && (!best || cubin_runs_on(number, device) >= cubin_runs_on(*best, device))) best = number;
  }
  return best;
}

std::string architecture_name(int number) { return fmt::format("sm_{}", number); }

}  // namespace dynjit::cuda
