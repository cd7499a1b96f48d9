#include "ir/schedule/outline.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dynjit::ir {
namespace {

std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (std::rotl(hash, 27) ^ word) * 0x9E3779B97F4A7C15U;
  return hash ^ hash >> 31;
}

bool is_minus_one(const Listing& listing, Value value) {
  const Instruction& source = listing.code[value.node()];
  return source.op == Opcode::constant && source.constant == -1 && !value.negated();
}

/// Undoes what ListingWriter does to the signs that a back end cannot absorb.
Instruction with_signs_on_operands(const Listing& listing, Instruction instruction) {
  auto& [a, b, c] = instruction.arguments;
  if (instruction.op == Opcode::fma && is_minus_one(listing, b)) instruction = {Opcode::add, {-a, c}};
  for (Value& operand : std::span(instruction.arguments).first(instruction.operands().size())) {
    const Instruction& source = listing.code[operand.node()];
    if (source.op == Opcode::mul && is_minus_one(listing, source.arguments[1])) {
      operand = source.arguments[0].negated_if(!operand.negated());
    }
  }
  return instruction;
}

}  // namespace

Outline::Outline(const Listing& outlined) : listing(&outlined), shape(outlined.rows) {
  const auto by_shape = [&](NodeId id) { return std::pair(steps[id].shape, id); };
  for (const Instruction& given : outlined.code) {
    Step step{with_signs_on_operands(outlined, given)};
    const Opcode op = step.instruction.op;
    auto& [a, b, c] = step.instruction.arguments;
    const bool commutes = op == Opcode::add || op == Opcode::mul || op == Opcode::fma;
    if (commutes && by_shape(b.node()) < by_shape(a.node())) std::swap(a, b);

    step.shape = mixed(static_cast<std::uint64_t>(op) + 1, given.place.array);
    for (const Value operand : step.instruction.operands()) step.shape = mixed(step.shape, steps[operand.node()].shape);
    // A back end may divide a constant in a way of its own, so that constant must not move to a table.
    if (op == Opcode::div) {
      step.shape = mixed(step.shape, std::bit_cast<std::uint64_t>(std::abs(outlined.code[a.node()].constant)));
    }
    if (op == Opcode::store) stores.push_back(steps.size());
    steps.push_back(step);
  }
  std::ranges::sort(stores, {}, by_shape);
  for (const NodeId store : stores) shape = mixed(shape, steps[store].shape);
}

}  // namespace dynjit::ir
