#include "backends/cpu/shared_tests.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace dynjit::cpu {

using ir::Opcode;
using ir::Value;

/// Fewer would not repay the instructions that make the shared result.
constexpr int kFewestSharedSelects = 8;

// With fails = t < 0 ? 1 : -1, each t < 0 ? a : b becomes fails < 0 ? b : a. That order lets the blend take b, which
// for a carry is its old value, straight from memory.
std::optional<ir::Listing> with_shared_tests(const ir::Listing& listing) {
  std::unordered_map<ir::NodeId, int> selects;
  for (const ir::Instruction& instruction : listing.code) {
    if (instruction.op == Opcode::select) ++selects[instruction.arguments[0].node()];
  }
  std::erase_if(selects, [](const auto& test) { return test.second < kFewestSharedSelects; });
  if (selects.empty()) return std::nullopt;

  ir::Listing shared{{}, listing.rows, listing.columns};
  const auto append = [&](const ir::Instruction& instruction) {
    shared.code.push_back(instruction);
    return Value(shared.code.size() - 1);
  };
  std::vector<Value> moved;
  moved.reserve(listing.code.size());
  std::unordered_map<ir::NodeId, Value> failures;
  for (ir::Instruction instruction : listing.code) {
    auto& [test, a, b] = instruction.arguments;
    const bool is_shared = instruction.op == Opcode::select && selects.contains(test.node());
    for (Value& operand : std::span(instruction.arguments).first(operand_count(instruction.op)))
      operand = moved[operand.node()].negated_if(operand.negated());
    if (is_shared) {
      const auto [fails, is_new] = failures.try_emplace(test.node());
      if (is_new) fails->second = append({Opcode::select, {test, append({.constant = 1}), append({.constant = -1})}});
      // A load of its own, so that arithmetic may overwrite the register of the earlier one.
      const ir::Instruction otherwise = shared.code[b.node()];
      instruction.arguments = {fails->second, otherwise.op == Opcode::load ? append(otherwise) : b, a};
    }
    moved.push_back(append(instruction));
  }
  return shared;
}

bool is_told_by_sign(const ir::Listing& listing, Value value) {
  const ir::Instruction& maker = listing.code[value.node()];
  return maker.op == Opcode::select && std::ranges::all_of(maker.operands().subspan(1), [&](Value side) {
           const ir::Instruction& source = listing.code[side.node()];
           return source.op == Opcode::constant && std::abs(source.constant) == 1;
         });
}

}  // namespace dynjit::cpu
