#include "ir/trace/loops.hpp"

#include <algorithm>

namespace dynjit::ir {
namespace {

/// Traces the body of the scan that has just been opened, and closes it.
void trace_turn(const Variables& state, FunctionRef<void(Traced)> body) {
  Graph& graph = Recording::graph();
  std::vector<Value> carries = state.get();
  for (Value& carry : carries) carry = graph.carry(carry);
  state.set(carries);
  body(Traced(graph.turn()));
  graph.enter(0);
  const std::vector<Value> next = state.get();
  for (std::size_t i = 0; i < carries.size(); ++i) graph.set_next(carries[i], next[i]);
  graph.close();
  for (Value& carry : carries) carry = graph.last(carry);
  state.set(carries);
}

}  // namespace

std::vector<Value> Variables::get() const {
  std::vector<Value> values;
  for (const auto& bytes : parts_) {
    const std::span<std::byte> part = bytes();
    const std::size_t first = values.size();
    values.resize(first + part.size() / sizeof(Value));
    std::ranges::copy(part, std::as_writable_bytes(std::span(values).subspan(first)).begin());
  }
  return values;
}

void Variables::set(std::span<const Value> values) const {
  std::span<const std::byte> rest = std::as_bytes(values);
  for (const auto& bytes : parts_) {
    const std::span<std::byte> part = bytes();
    std::ranges::copy(rest.first(part.size()), part.begin());
    rest = rest.subspan(part.size());
  }
}

void repeat(Count turns, const Variables& state, FunctionRef<void(Traced)> body) {
  if (turns == 1) return body(0);
  Recording::graph().open_scan(turns);
  trace_turn(state, body);
}

void repeat_while(Condition go, Count most_turns, const Variables& state, FunctionRef<Condition(Traced)> body) {
  Recording::graph().open_scan(most_turns, /*backward=*/false, /*guarded=*/true);
  trace_turn(Variables::of(go, state), [&](Traced turn) { go = body(turn); });
}

void repeat(Traced turns, Count most_turns, const Variables& state, FunctionRef<void(Traced)> body) {
  repeat_while(Traced(0) < turns, most_turns, state, [&](Traced turn) {
    body(turn);
    return turn + 1 < turns;
  });
}

/// Constants fold in f64, and a loop's turn is the one value that is sure not to be a constant.
Precision::Precision() {
  constexpr double kLostInF32 = 1e-10;
  repeat(2, Variables::of(is_f64_), [&](Traced turn) { is_f64_ = less(turn, turn + kLostInF32); });
}

}  // namespace dynjit::ir
