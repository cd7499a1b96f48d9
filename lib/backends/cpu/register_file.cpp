#include "backends/cpu/register_file.hpp"

#include <numeric>

namespace dynjit::cpu {

RegisterFile::RegisterFile(const ir::Listing& listing, int registers)
    : listing_(listing),
      cursor_(listing.code.size(), 1),
      register_of_(listing.code.size(), kNone),
      value_in_(registers, kNone),
      saved_(listing.code.size()) {
  for (const ir::Instruction& instruction : listing.code) {
    for (const ir::Value operand : instruction.operands()) ++cursor_[operand.node()];
  }
  std::partial_sum(cursor_.begin(), cursor_.end(), cursor_.begin());
  uses_.assign(cursor_.back(), kNever);
  for (int& cursor : cursor_) --cursor;
  for (int user = static_cast<int>(listing.code.size()); user-- > 0;) {
    for (const ir::Value operand : listing.code[user].operands()) uses_[--cursor_[operand.node()]] = user;
    saved_[user] = listing.code[user].is_source();
  }
}

void RegisterFile::enter(int instruction) {
  now_ = instruction;
  locked_ = 0;
  for (const ir::Value operand : listing_.code[instruction].operands()) {
    ++cursor_[operand.node()];
    if (register_of(operand.node()) != kNone) lock(register_of(operand.node()));
  }
}

std::int64_t RegisterFile::dispensability(ir::NodeId value) const {
  return std::int64_t{next_use(value) - now_} * (is_saved(value) ? 4 : 1);
}

int RegisterFile::choose() const {
  int best = kNone;
  for (int reg = 0; reg < std::ssize(value_in_); ++reg) {
    if ((locked_ >> reg & 1) != 0) continue;
    if (value_in_[reg] == kNone) return reg;
    if (best == kNone || dispensability(value_in_[reg]) > dispensability(value_in_[best])) best = reg;
  }
  return best;
}

int RegisterFile::most_dispensable() const {
  const auto rank = [&](int value) { return value == kNone ? -1 : dispensability(value); };
  return static_cast<int>(std::ranges::max_element(value_in_, {}, rank) - value_in_.begin());
}

int RegisterFile::next_to_spill(ir::NodeId other) const {
  int best = kNone;
  for (const int value : value_in_) {
    if (value == kNone || value == static_cast<int>(other) || is_saved(value) || next_use(value) == kNever) continue;
    if (best == kNone || next_use(value) > next_use(best)) best = value;
  }
  return best;
}

void RegisterFile::assign(int reg, ir::NodeId value) {
  release(reg);
  value_in_[reg] = static_cast<int>(value);
  register_of_[value] = reg;
}

void RegisterFile::release(int reg) {
  if (value_in_[reg] != kNone) register_of_[value_in_[reg]] = kNone;
  value_in_[reg] = kNone;
}

}  // namespace dynjit::cpu
