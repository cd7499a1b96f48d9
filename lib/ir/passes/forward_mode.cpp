#include <algorithm>

#include "ir/passes/differentiate.hpp"
#include "ir/trace/derivative_rules.hpp"

namespace dynjit::ir {
namespace {

class Tangents {
 public:
  explicit Tangents(NodeId end) : of_node_(end) {}

  Traced of(Value value) const { return Traced(of_node_[value.node()].negated_if(value.negated())); }
  void set(Value value, Traced tangent) { of_node_[value.node()] = tangent.value.negated_if(value.negated()); }

  void propagate(NodeId id) {
    const Node node = Recording::graph().nodes[id];
    if (node.op == Op::result) fail(Code::internal, "loops are unrolled before they are differentiated");
    if (arity(node.op) == 0) return;
    Traced total;
    for (int i = 0; i < arity(node.op); ++i) total += times_partial(id, i, of(node.arguments[i]));
    set(Value(id), total);
  }

 private:
  std::vector<Value> of_node_;
};

}  // namespace

void forward_mode(Program& program) {
  Graph& graph = program.graph;
  const Recording recording(graph);
  const Liveness live(program);
  const auto is_input = [](const Array& array) { return array.role == Array::Role::input; };
  const int inputs = static_cast<int>(std::count_if(program.arrays.begin(), program.arrays.end(), is_input));
  const NodeId end = graph.nodes.size();

  // A scan carries the tangent of its state beside the state.
  Tangents tangents(end);
  for (NodeId id = 0; id < end; ++id) {
    if (!live[id]) continue;
    const Node node = graph.nodes[id];
    graph.strand = node.strand;
    if (node.op == Op::input) {
      tangents.set(Value(id), Traced(graph.input(inputs + node.number(0), node.number(1), node.region)));
    } else if (node.op == Op::carry) {
      const Value initial = graph.regions[node.region].carries[node.number(0)].initial;
      tangents.set(Value(id), Traced(graph.carry(node.region, tangents.of(initial).value)));
    } else if (node.op == Op::last) {
      const Value carried = tangents.of(Value(graph.regions[node.number(0)].carries[node.number(1)].node)).value;
      tangents.set(Value(id), Traced(graph.last(node.number(0), graph.nodes[carried.node()].number(0))));
    } else {
      tangents.propagate(id);
    }
  }
  for (Region& scan : graph.regions) {
    for (const Region::Carry& carry : scan.carries) {
      if (carry.node >= end || !live[carry.node]) continue;
      const Node& tangent = graph.nodes[tangents.of(Value(carry.node)).value.node()];
      scan.carries[tangent.number(0)].next = tangents.of(carry.next).value;
    }
  }

  for (Array& array : program.arrays) {
    for (Value& value : array.values) value = tangents.of(value).value;
  }
  const std::vector<Array> rates(program.arrays.begin(), program.arrays.begin() + inputs);
  program.arrays.insert(program.arrays.begin() + inputs, rates.begin(), rates.end());
}

}  // namespace dynjit::ir
