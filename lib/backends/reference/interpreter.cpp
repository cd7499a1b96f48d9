#include "backends/reference/interpreter.hpp"

#include "support/interrupt.hpp"

namespace dynjit::reference {
namespace {

using namespace ir;

class Interpreter {
 public:
  Interpreter(const Program& program, std::vector<std::vector<double>> inputs, std::int64_t steps)
      : program_(program),
        graph_(program.graph),
        live_(program),
        segments_(program, live_),
        steps_(steps),
        arrays_(std::move(inputs)),
        values_(graph_.nodes.size()) {
    for (std::size_t k = arrays_.size(); k < program.arrays.size(); ++k) {
      arrays_.emplace_back(program.arrays[k].width * (program.arrays[k].per_step ? steps : 1));
    }
  }

  std::vector<std::vector<double>> run() {
    for (int segment = 0; segment < segments_.count(); ++segment)
      segment % 2 == 0 ? compute(segment, 0) : run_scan(segment);
    write(kTop, 0);
    std::vector<std::vector<double>> outputs;
    for (std::size_t k = 0; k < arrays_.size(); ++k) {
      if (program_.arrays[k].role == Array::Role::output) outputs.push_back(std::move(arrays_[k]));
    }
    return outputs;
  }

 private:
  double of(Value value) const { return value.negated() ? -values_[value.node()] : values_[value.node()]; }

  void run_scan(int segment) {
    const RegionId id = segments_.scans[segment / 2];
    const Region& scan = graph_.regions[id];
    set_state(scan, &Region::Carry::initial);
    for (std::int64_t pass = 0; pass < steps_; ++pass) {
      throw_if_interrupted();
      const std::int64_t step = scan.backward ? steps_ - 1 - pass : pass;
      compute(segment, step);
      write(id, step);
      set_state(scan, &Region::Carry::next);
    }
  }

  void set_state(const Region& scan, Value Region::Carry::*source) {
    std::vector<double> state;
    state.reserve(scan.carries.size());
    for (const Region::Carry& carry : scan.carries) state.push_back(of(carry.*source));
    for (std::size_t i = 0; i < state.size(); ++i) values_[scan.carries[i].node] = state[i];
  }

  void write(RegionId writer, std::int64_t step) {
    for (std::size_t k = 0; k < arrays_.size(); ++k) {
      const Array& array = program_.arrays[k];
      if (array.writer != writer) continue;
      for (std::size_t i = 0; i < array.values.size(); ++i) arrays_[k][step * array.width + i] = of(array.values[i]);
    }
  }

  void compute(int segment, std::int64_t step) {
    for (NodeId id = 0; id < values_.size(); ++id) {
      if (live_[id] && segments_.of_node[id] == segment) values_[id] = value_of(id, step);
    }
  }

  double value_of(NodeId id, std::int64_t step) const {
    const Node& node = graph_.nodes[id];
    const auto x = [&](int which) { return which < arity(node.op) ? of(node.arguments[which]) : 0; };
    switch (node.op) {
      case Op::constant:
        return graph_.number(Value(id));
      case Op::input:
        return arrays_[node.number(0)][step * program_.arrays[node.number(0)].width + node.number(1)];
      case Op::carry:
        return values_[id];
      case Op::last:
        return values_[graph_.regions[node.number(0)].carries[node.number(1)].node];
      default:
        return evaluate(node.op, {x(0), x(1), x(2)});
    }
  }

  const Program& program_;
  const Graph& graph_;
  const Liveness live_;
  const Segments segments_;
  std::int64_t steps_;
  std::vector<std::vector<double>> arrays_;
  std::vector<double> values_;  ///< By node.
};

}  // namespace

std::vector<std::vector<double>> interpret(const ir::Program& program, std::vector<std::vector<double>> inputs,
                                           std::int64_t steps) {
  return Interpreter(program, std::move(inputs), steps).run();
}

}  // namespace dynjit::reference
