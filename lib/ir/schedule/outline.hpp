// A listing as it looks with its constants, addresses and signs left out, to find the listings that are like it.
#pragma once

#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

struct Outline {
  explicit Outline(const Listing& outlined);

  /// An instruction in a form that does not depend on signs: any operand may be negated, none is a product with -1,
  /// and operands that commute are in the order of their shapes.
  struct Step {
    Instruction instruction;
    std::uint64_t shape = 0;  ///< A hash of the expression, in which all constants are alike and so are all loads.
  };

  const Listing* listing;
  std::vector<Step> steps;     ///< One for each instruction.
  std::vector<NodeId> stores;  ///< In the order of their shapes, and then of the listing.
  std::uint64_t shape = 0;     ///< Equal for listings whose stores, taken in that order, have equal shapes.
};

}  // namespace dynjit::ir
