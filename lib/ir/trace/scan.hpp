// A sequential loop over time steps, whose number is chosen at launch.
#pragma once

#include <vector>

#include "ir/trace/traced.hpp"
#include "support/interrupt.hpp"

namespace dynjit::ir {

/// An array with a time axis. On double, `values` holds all steps; traced, an output holds those of one.
template <class T>
struct Series {
  int array = 0;  ///< A traced input's number in the program.
  int width = 0;  ///< Values in one step.
  std::vector<T> values;
};

template <class T>
class TimeStep {
 public:
  explicit TimeStep(std::int64_t index) : index_(index) {}

  std::vector<T> read(const Series<T>& input) const {
    std::vector<T> values(input.width);
    for (int i = 0; i < input.width; ++i) {
      if constexpr (is_traced<T>) {
        values[i] = Traced(Recording::graph().input(input.array, i, Recording::graph().open_region()));
      } else {
        values[i] = input.values[index_ * input.width + i];
      }
    }
    return values;
  }

  void write(Series<T>& output, const std::vector<T>& values) const {
    output.values.insert(output.values.end(), values.begin(), values.end());
  }

 private:
  std::int64_t index_;
};

/// Runs `state = body(step, state)` for each step and returns the final state. Tracing ignores `steps`.
template <class T, class Body>
std::vector<T> scan(std::int64_t steps, std::vector<T> state, Body body) {
  if constexpr (is_traced<T>) {
    Graph& graph = Recording::graph();
    const RegionId id = graph.open(Region::Kind::scan);
    for (Traced& entry : state) entry = Traced(graph.carry(id, entry.value));
    const std::vector<T> next = body(TimeStep<T>(0), state);
    graph.close();
    for (std::size_t i = 0; i < state.size(); ++i) {
      graph.regions[id].carries[i].next = next[i].value;
      state[i] = Traced(graph.last(id, static_cast<int>(i)));
    }
  } else {
    for (std::int64_t step = 0; step < steps; ++step) {
      throw_if_interrupted();
      state = body(TimeStep<T>(step), state);
    }
  }
  return state;
}

}  // namespace dynjit::ir
