#include <algorithm>
#include <map>

#include "ir/passes/differentiate.hpp"
#include "ir/trace/derivative_rules.hpp"

namespace dynjit::ir {
namespace {

/// The terms of each node's adjoint. They are added up only when the sweep reaches the node, in the node's own
/// strand, so that limbs which feed one parent do not wait for each other.
class Adjoints {
 public:
  explicit Adjoints(Graph& graph) : graph_(graph) {}

  void add(Value value, Traced adjoint) {
    if (adjoint.value == kZero || graph_.is_constant(value)) return;
    const Traced term(adjoint.value.negated_if(value.negated()));
    std::vector<Term>& terms = terms_[value.node()];
    if (terms.empty() || terms.back().strand != graph_.strand) terms.push_back({graph_.strand, {}});
    terms.back().sum += term;
  }

  Traced take(NodeId id) {
    Traced total;
    if (const auto entry = terms_.extract(id)) {
      for (const Term& term : entry.mapped()) total += term.sum;
    }
    return total;
  }

  /// Passes the adjoints of a region's arithmetic in [begin, end) on to its operands.
  void sweep(RegionId region, NodeId begin, NodeId end) {
    for (NodeId id = end; id-- > begin;) {
      const Node node = graph_.nodes[id];
      if (node.region != region || !terms_.contains(id)) continue;
      if (node.op == Op::result) fail(Code::internal, "loops are unrolled before they are differentiated");
      if (arity(node.op) == 0) continue;
      graph_.strand = node.strand;
      const Traced adjoint = take(id);
      for (int i = 0; i < arity(node.op); ++i) {
        if (!graph_.is_constant(node.arguments[i])) add(node.arguments[i], times_partial(id, i, adjoint));
      }
    }
    graph_.strand = 0;
  }

  /// The latest node that still has an adjoint, or 0.
  NodeId latest() const { return terms_.empty() ? 0 : terms_.rbegin()->first; }

 private:
  struct Term {
    Strand strand;
    Traced sum;
  };
  Graph& graph_;
  std::map<NodeId, std::vector<Term>> terms_;
};

class Reversal {
 public:
  explicit Reversal(Program& program) : graph_(program.graph), primal_(program.arrays), adjoints_(graph_) {
    for (const Array& array : primal_) {
      if (array.role == Array::Role::input) {
        gradients_.push_back({Array::Role::output, array.width, array.per_step, kTop, std::vector<Value>(array.width)});
      }
    }
  }

  /// The new program's arrays. Each y_bar takes the number that y had.
  std::vector<Array> run() {
    NodeId end = graph_.nodes.size();
    const RegionId scan = only_scan();
    seed_outputs(adjoints_, kTop, [](Value value) { return value; });
    if (scan != kTop) {
      const NodeId scan_end = graph_.regions[scan].end;
      adjoints_.sweep(kTop, scan_end, end);
      reverse_scan(scan, end);
      end = scan_end;
    }
    adjoints_.sweep(kTop, 0, end);
    collect_gradients(adjoints_, kTop);

    std::vector<Array> arrays;
    arrays.reserve(primal_.size() + gradients_.size() + 1);
    for (const Array& array : primal_) arrays.push_back({Array::Role::input, array.width, array.per_step});
    arrays.insert(arrays.end(), gradients_.begin(), gradients_.end());
    if (tape_.width > 0) arrays.push_back(tape_);
    return arrays;
  }

 private:
  RegionId only_scan() const {
    if (graph_.regions.size() > 2) fail(Code::unsupported, "reverse mode handles one time loop in a kernel");
    return graph_.regions.size() - 1;
  }

  template <class Map>
  void seed_outputs(Adjoints& adjoints, RegionId region, Map map) {
    for (std::size_t k = gradients_.size(); k < primal_.size(); ++k) {
      if (primal_[k].per_step != (region != kTop)) continue;
      for (int i = 0; i < primal_[k].width; ++i) {
        const Value value = map(primal_[k].values[i]);
        graph_.strand = graph_.nodes[value.node()].strand;
        adjoints.add(value, Traced(graph_.input(static_cast<int>(k), i, region)));
      }
    }
  }

  void collect_gradients(Adjoints& adjoints, RegionId region) {
    for (std::size_t k = 0; k < gradients_.size(); ++k) {
      Array& gradient = gradients_[k];
      if (gradient.per_step != (region != kTop)) continue;
      gradient.writer = region;
      for (int i = 0; i < gradient.width; ++i) {
        gradient.values[i] = adjoints.take(graph_.input(static_cast<int>(k), i, region).node()).value;
      }
    }
  }

  /// Traces a step of the forward scan again inside the open one, from the state on the tape.
  std::vector<Value> replay(RegionId scan) {
    const int tape = static_cast<int>(primal_.size() + gradients_.size());
    std::vector<Value> again(graph_.regions[scan].end);
    for (NodeId id = 0; id < again.size(); ++id) {
      const Node node = graph_.nodes[id];
      graph_.strand = node.strand;
      if (node.region != scan) {
        again[id] = Value(id);
      } else if (node.op == Op::carry) {
        again[id] = graph_.input(tape, node.number(0), graph_.open_region());
      } else if (node.op == Op::input) {
        again[id] = graph_.input(node.number(0), node.number(1), graph_.open_region());
      } else {
        std::array<Value, 3> operands;
        for (int i = 0; i < arity(node.op); ++i) {
          operands[i] = again[node.arguments[i].node()].negated_if(node.arguments[i].negated());
        }
        again[id] = graph_.apply(node.op, operands);
      }
    }
    return again;
  }

  /// The forward scan stores each step's state; a backward one recomputes the step and sweeps it.
  void reverse_scan(RegionId scan, NodeId end) {
    const std::vector<Region::Carry> state = graph_.regions[scan].carries;
    tape_ = {Array::Role::tape, static_cast<int>(state.size()), true, scan};
    for (const Region::Carry& carry : state) tape_.values.emplace_back(carry.node);
    std::vector<Traced> final_adjoints(state.size());
    for (NodeId id = graph_.regions[scan].end; id < end; ++id) {
      if (const Node node = graph_.nodes[id]; node.op == Op::last) final_adjoints[node.number(1)] += adjoints_.take(id);
    }

    const RegionId back = graph_.open(Region::Kind::scan);
    graph_.regions[back].backward = true;
    const std::vector<Value> again = replay(scan);
    const auto replayed = [&](Value value) { return again[value.node()].negated_if(value.negated()); };
    const NodeId replay_end = graph_.nodes.size();
    Adjoints step(graph_);
    for (std::size_t i = 0; i < state.size(); ++i) {
      step.add(replayed(state[i].next), Traced(graph_.carry(back, final_adjoints[i].value)));
    }
    seed_outputs(step, back, replayed);
    step.sweep(back, graph_.regions[back].begin, replay_end);
    collect_gradients(step, back);

    std::vector<Value> targets;
    for (std::size_t i = 0; i < state.size(); ++i) {
      graph_.regions[back].carries[i].next = step.take(again[state[i].node].node()).value;
      targets.push_back(state[i].initial);
    }
    // What is left belongs to values from outside the scan, and is totalled over the steps.
    while (const NodeId invariant = step.latest()) {
      const Traced total = Traced(graph_.carry(back, kZero)) + step.take(invariant);
      graph_.regions[back].carries.back().next = total.value;
      targets.emplace_back(invariant);
    }
    graph_.close();
    for (std::size_t i = 0; i < targets.size(); ++i)
      adjoints_.add(targets[i], Traced(graph_.last(back, static_cast<int>(i))));
  }

  Graph& graph_;
  std::vector<Array> primal_;
  std::vector<Array> gradients_;
  Array tape_;
  Adjoints adjoints_;
};

}  // namespace

void reverse_mode(Program& program) {
  const Recording recording(program.graph);
  program.arrays = Reversal(program).run();
}

}  // namespace dynjit::ir
