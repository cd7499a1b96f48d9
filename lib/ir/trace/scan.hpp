// A sequential loop over time steps, whose number is chosen at launch.
#pragma once

#include <vector>

#include "dynjit/arrays.hpp"
#include "ir/trace/traced.hpp"
#include "support/interrupt.hpp"

namespace dynjit::ir {

/// An array with a time axis. On double, `values` holds all steps; traced, an output holds those of one.
template <class T>
struct Series {
  TableId table = 0;  ///< Of a traced input.
  int width = 0;      ///< Values in one step.
  std::vector<T> values;
};

template <class T>
class TimeStep {
 public:
  explicit TimeStep(T index) : index_(index) {}

  std::vector<T> read(const Series<T>& input) const {
    if constexpr (is_traced<T>) {
      const std::vector<Value> row = Recording::graph().read({input.table, index_.value, input.width}, input.width);
      return std::vector<T>(row.begin(), row.end());
    } else {
      const auto first = input.values.begin() + static_cast<std::int64_t>(index_) * input.width;
      return {first, first + input.width};
    }
  }

  void write(Series<T>& output, const std::vector<T>& values) const {
    output.values.insert(output.values.end(), values.begin(), values.end());
  }

 private:
  T index_;
};

/// Runs `state = body(step, state)` for each step and returns the final state. Tracing ignores `steps`.
template <class T, class Body>
std::vector<T> scan(std::int64_t steps, std::vector<T> state, Body body) {
  if constexpr (is_traced<T>) {
    Graph& graph = Recording::graph();
    graph.open_scan(kSteps);
    for (Traced& entry : state) entry = Traced(graph.carry(entry.value));
    const std::vector<T> next = body(TimeStep<T>(Traced(graph.turn())), state);
    graph.close();
    for (std::size_t i = 0; i < state.size(); ++i) {
      graph.set_next(state[i].value, next[i].value);
      state[i] = Traced(graph.last(state[i].value));
    }
  } else {
    for (std::int64_t step = 0; step < steps; ++step) {
      throw_if_interrupted();
      state = body(TimeStep<T>(static_cast<double>(step)), state);
    }
  }
  return state;
}

}  // namespace dynjit::ir
