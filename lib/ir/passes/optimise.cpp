// Contraction into FMAs happens here and nowhere else, so that every schedule rounds alike.
#include "ir/passes/optimise.hpp"

#include "ir/passes/liveness.hpp"

namespace dynjit::ir {
namespace {

class Fuser {
 public:
  explicit Fuser(Program& program) : nodes_(program.graph.nodes), uses_(Liveness(program).uses) {}

  void run() {
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      if (is_live_sum(id) && !fuse_product(id) && !thread_into_chain(id, 1)) thread_into_chain(id, 0);
    }
    fuse_shared_products();
  }

 private:
  bool is_live_sum(NodeId id) const { return uses_[id] > 0 && nodes_[id].op == Op::add; }

  bool is_beside(Value value, Op op, const Node& user) const {
    const Node& node = nodes_[value.node()];
    return node.op == op && node.region == user.region && node.strand == user.strand;
  }

  bool is_private(Value value, Op op, const Node& user) const {
    return uses_[value.node()] == 1 && is_beside(value, op, user);
  }

  void absorb(Node& sum, int side) {
    const Value product = sum.arguments[side];
    const std::array<Value, 3> factors = nodes_[product.node()].arguments;
    sum.op = Op::fma;
    sum.arguments = {factors[0].negated_if(product.negated()), factors[1], sum.arguments[1 - side]};
  }

  /// x + a b. The later product is tried first, since the earlier one's factors would have to stay alive.
  bool fuse_product(NodeId id) {
    Node& sum = nodes_[id];
    for (const int side : {1, 0}) {
      if (is_private(sum.arguments[side], Op::mul, sum)) {
        absorb(sum, side);
        return true;
      }
    }
    return false;
  }

  /// x + (a b + c d) becomes (x + a b) + c d, where x is ready before the chain starts.
  bool thread_into_chain(NodeId id, int side) {
    constexpr int kLongestChain = 8;
    Node& sum = nodes_[id];
    const Value head = sum.arguments[side];
    const Value addend = sum.arguments[1 - side];
    if (!is_private(head, Op::fma, sum)) return false;
    Value tail = head;
    for (int length = 0; length < kLongestChain && is_private(tail, Op::fma, sum); ++length) {
      tail = nodes_[tail.node()].arguments[2].negated_if(tail.negated());
    }
    const bool is_ready = addend.node() < tail.node() || nodes_[addend.node()].op == Op::constant;
    if (!is_private(tail, Op::mul, sum) || !is_ready) return false;

    nodes_[tail.node()].op = Op::fma;
    nodes_[tail.node()].arguments[2] = addend.negated_if(tail.negated());
    const auto [a, b, c] = nodes_[head.node()].arguments;
    sum.op = Op::fma;
    sum.arguments = {a.negated_if(head.negated()), b, c.negated_if(head.negated())};
    return true;
  }

  /// A product that only sums use vanishes if each of them takes it in.
  void fuse_shared_products() {
    const auto shared_side = [&](const Node& sum) {
      if (sum.arguments[0].node() == sum.arguments[1].node()) return -1;
      return is_beside(sum.arguments[1], Op::mul, sum) ? 1 : is_beside(sum.arguments[0], Op::mul, sum) ? 0 : -1;
    };
    std::vector<std::uint32_t> takers(nodes_.size());
    for (const bool rewrite : {false, true}) {
      for (NodeId id = 0; id < nodes_.size(); ++id) {
        const int side = is_live_sum(id) ? shared_side(nodes_[id]) : -1;
        if (side < 0) continue;
        const NodeId product = nodes_[id].arguments[side].node();
        if (!rewrite) {
          ++takers[product];
        } else if (takers[product] == uses_[product]) {
          absorb(nodes_[id], side);
        }
      }
    }
  }

  std::vector<Node>& nodes_;
  std::vector<std::uint32_t> uses_;
};

/// Calls `visit(value, whether it is stored)` on every reference to a node.
template <class Visit>
void for_each_reference(Program& program, const Liveness& live, Visit visit) {
  Graph& graph = program.graph;
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    for (int i = 0; live[id] && i < arity(graph.nodes[id].op); ++i) visit(graph.nodes[id].arguments[i], false);
  }
  for (Array& array : program.arrays) {
    for (Value& value : array.values) visit(value, true);
  }
  for (Action& action : graph.actions) {
    for (Value& value : action.operands) {
      if (live[action.node]) visit(value, true);
    }
  }
  for (Region& region : graph.regions) {
    for (Value& value : region.yields) visit(value, true);
    for (Region::Column& column : region.columns) {
      for (Value& value : column.rows) visit(value, true);
    }
    for (Region::Carry& carry : region.carries) {
      visit(carry.initial, true);
      visit(carry.next, true);
    }
  }
}

/// A sign is free in arithmetic but costs an instruction in a store. A sum that is only stored negated takes it in.
void absorb_stored_signs(Program& program) {
  constexpr std::uint8_t kPlain = 1, kNegated = 2;
  std::vector<Node>& nodes = program.graph.nodes;
  const Liveness live(program);
  std::vector<std::uint8_t> stored(nodes.size());
  for_each_reference(program, live, [&](Value value, bool is_store) {
    if (is_store) stored[value.node()] |= value.negated() ? kNegated : kPlain;
  });
  const auto flips = [&](NodeId id) {
    return stored[id] == kNegated && (nodes[id].op == Op::add || nodes[id].op == Op::fma);
  };
  for_each_reference(program, live, [&](Value& value, bool) { value = value.negated_if(flips(value.node())); });
  for (NodeId id = 0; id < nodes.size(); ++id) {
    if (!flips(id)) continue;
    std::array<Value, 3>& arguments = nodes[id].arguments;
    arguments[0] = -arguments[0];
    arguments[arity(nodes[id].op) - 1] = -arguments[arity(nodes[id].op) - 1];
  }
}

void give_stores_writers(Program& program) {
  Graph& graph = program.graph;
  graph.strand = 0;
  for (Array& array : program.arrays) {
    for (Value& value : array.values) {
      if (value != kZero) value = graph.storable(value, array.writer);
    }
  }
  for (std::size_t id = 0; id < graph.regions.size(); ++id) {
    for (Region::Carry& carry : graph.regions[id].carries) {
      // The state is replaced all at once, so no part of it can be copied straight from another.
      const Node& next = graph.nodes[carry.next.node()];
      if (next.op == Op::carry && next.region == id) carry.next = graph.storable(carry.next);
    }
  }
}

}  // namespace

void optimise(Program& program) {
  stream_arrays(program);
  give_stores_writers(program);
  Fuser(program).run();
  absorb_stored_signs(program);
}

}  // namespace dynjit::ir
