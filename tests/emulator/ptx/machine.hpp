// Runs a kernel's blocks and warps.
#pragma once

#include "emulator/emulator.hpp"
#include "emulator/ptx/program.hpp"

namespace dynjit::emulator {

struct Shape {
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t shared_bytes = 0;

  std::int64_t blocks() const { return std::int64_t{grid[0]} * grid[1] * grid[2]; }
  std::int64_t threads() const { return std::int64_t{block[0]} * block[1] * block[2]; }
};

/// Throws a Failure at the first fault.
Counters run_kernel(const Program& program, const Function& kernel, const Shape& shape,
                    std::span<const std::uint8_t> parameters, AddressSpace& memory, std::uint64_t context);

}  // namespace dynjit::emulator
