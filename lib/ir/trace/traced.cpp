#include "ir/trace/traced.hpp"

#include <utility>

namespace dynjit::ir {
namespace {

thread_local Graph* recorded = nullptr;

}  // namespace

Recording::Recording(Graph& graph) : previous_(std::exchange(recorded, &graph)) {}
Recording::~Recording() { recorded = previous_; }
Graph& Recording::graph() { return *recorded; }

Traced::Traced(double constant) : value(constant == 0 ? kZero : recorded->constant(constant)) {}
Traced& Traced::operator+=(Traced other) { return *this = *this + other; }

Traced operator+(Traced a, Traced b) { return Traced(recorded->add(a.value, b.value)); }
Traced operator*(Traced a, Traced b) { return Traced(recorded->mul(a.value, b.value)); }
Traced operator/(Traced a, Traced b) { return Traced(recorded->div(a.value, b.value)); }

Traced operate(Op op, Traced a, Traced b, Traced c) { return Traced(recorded->apply(op, {a.value, b.value, c.value})); }

Traced select(Condition condition, Traced if_true, Traced if_false) {
  return Traced(recorded->select(condition.difference, if_true.value, if_false.value));
}

}  // namespace dynjit::ir
