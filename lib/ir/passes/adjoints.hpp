#pragma once

#include <map>

#include "ir/passes/activity.hpp"
#include "ir/trace/traced.hpp"

namespace dynjit::ir {

/// The terms of the adjoints of a program's nodes. They are added up only when the sweep reaches the node, in the
/// node's own strand, so that limbs which feed one parent do not wait for each other.
class Adjoints {
 public:
  explicit Adjoints(const Activity& active) : active_(active) {}

  void add(Value value, Traced adjoint) {
    if (adjoint.value == kZero || !active_[value.node()]) return;
    const Strand strand = Recording::graph().strand;
    std::vector<Term>& terms = terms_[value.node()];
    if (terms.empty() || terms.back().strand != strand) terms.push_back({strand, {}});
    terms.back().sum += value.negated() ? -adjoint : adjoint;
  }

  void add(std::span<const Value> values, std::span<const Value> adjoints) {
    for (std::size_t i = 0; i < values.size(); ++i) add(values[i], Traced(adjoints[i]));
  }

  bool has(NodeId id) const { return terms_.contains(id); }

  Traced take(NodeId id) {
    Traced total;
    if (const auto entry = terms_.extract(id)) {
      for (const Term& term : entry.mapped()) total += term.sum;
    }
    return total;
  }

  /// The latest node that still has an adjoint, or 0.
  NodeId latest() const { return terms_.empty() ? 0 : terms_.rbegin()->first; }

 private:
  struct Term {
    Strand strand;
    Traced sum;
  };
  const Activity& active_;
  std::map<NodeId, std::vector<Term>> terms_;
};

}  // namespace dynjit::ir
