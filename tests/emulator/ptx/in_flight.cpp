#include "emulator/ptx/in_flight.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "emulator/ptx/execution.hpp"

namespace dynjit::emulator {
namespace {

/// Runs an ordinary load or store between the copy's values and its addresses.
void transfer(Execution& execution, AsyncCopy& copy, Space space, Mask lanes) {
  Instruction instruction{.operands = {Operand(Bank::frame, offsetof(AsyncCopy::Rows, values))}, .space = space};
  instruction.operands.back() = {Bank::frame, offsetof(AsyncCopy::Rows, addresses)};
  instruction.wide_address = true;
  std::byte*& frame = execution.banks[static_cast<int>(Bank::frame)];
  std::byte* const running = std::exchange(frame, reinterpret_cast<std::byte*>(&copy.rows));
  (space == Space::global ? load_handler(copy.bytes, false) : store_handler(copy.bytes))(execution, instruction, lanes);
  frame = running;
}

}  // namespace

void InFlight::start_load(const Execution& execution, const Instruction& load) {
  for (int i = 0; i < load.results; ++i) {
    if ((load.unused >> i & 1) == 0) loaded_rows_.push_back(execution.row<std::byte>(load.operands[i]));
  }
}

void InFlight::before(const Execution& execution, const Instruction& instruction) {
  for (std::size_t i = instruction.results; i < instruction.operands.size(); ++i) {
    if (std::ranges::count(loaded_rows_, execution.row<std::byte>(instruction.operands[i])) > 0) return wait();
  }
}

/// On a GPU the values land at any time up to the wait. Here poison lands now and the values at the wait, so both
/// reading the target too early and still needing what it held go wrong.
void InFlight::start_copy(Execution& execution, const Instruction& copy, Mask lanes) {
  AsyncCopy& started = copies_.emplace_back(AsyncCopy{.lanes = lanes, .bytes = copy.elements});
  std::copy_n(execution.row<std::uint64_t>(copy.operands[1]), kLanes, started.rows.addresses.begin());
  transfer(execution, started, Space::global, lanes);
  std::copy_n(execution.row<std::uint32_t>(copy.operands[0]), kLanes, started.rows.addresses.begin());
  AsyncCopy poison = started;
  std::memset(poison.rows.values.data(), kPoison, sizeof poison.rows.values);
  transfer(execution, poison, Space::shared, lanes);
  copies_are_travelling_ = true;
}

void InFlight::wait_for_copies(Execution& execution, Mask lanes) {
  if (copies_are_travelling_) wait();
  const Counters counted = execution.counters;  // Each copy was counted when it started.
  for (AsyncCopy& copy : copies_) {
    if ((copy.lanes & lanes) != 0) transfer(execution, copy, Space::shared, copy.lanes & lanes);
    copy.lanes &= ~lanes;
  }
  std::erase_if(copies_, [](const AsyncCopy& copy) { return copy.lanes == 0; });
  execution.counters = counted;
}

void InFlight::wait() {
  ++waits_;
  loaded_rows_.clear();
  copies_are_travelling_ = false;
}

}  // namespace dynjit::emulator
