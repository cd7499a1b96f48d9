// The scalar that records instead of computing, and the operations that it shares with double.
#pragma once

#include <cmath>
#include <type_traits>

#include "ir/trace/graph.hpp"
#include "ir/trace/random.hpp"

namespace dynjit::ir {

/// Directs this thread's Traced arithmetic into a graph for as long as it lives.
class Recording {
 public:
  explicit Recording(Graph& graph);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  static Graph& graph();

 private:
  Graph* previous_;
};

/// `a < b` between Traced values. It is no bool: only `select` can use it.
struct Condition {
  Value difference;
};

struct Traced {
  Traced() = default;
  Traced(double constant);
  explicit Traced(Value traced) : value(traced) {}

  Traced operator-() const { return Traced(-value); }
  Traced& operator+=(Traced other);
  Traced& operator-=(Traced other) { return *this += -other; }

  Value value;
};

Traced operator+(Traced a, Traced b);
Traced operator*(Traced a, Traced b);
Traced operator/(Traced a, Traced b);
inline Traced operator-(Traced a, Traced b) { return a + -b; }
inline Condition operator<(Traced a, Traced b) { return {(a - b).value}; }

/// Any arithmetic of the table.
Traced operate(Op op, Traced a, Traced b = {}, Traced c = {});
inline double operate(Op op, double a, double b = 0, double c = 0) { return evaluate(op, {a, b, c}); }

// On double, generic code takes these from <cmath>.
inline Traced sqrt(Traced x) { return operate(Op::sqrt, x); }
inline Traced sin(Traced x) { return operate(Op::sin, x); }
inline Traced cos(Traced x) { return operate(Op::cos, x); }
inline Traced abs(Traced x) { return operate(Op::abs, x); }
inline Traced floor(Traced x) { return operate(Op::floor, x); }
inline Traced exp(Traced x) { return operate(Op::exp, x); }
inline Traced log(Traced x) { return operate(Op::log, x); }
inline Traced tanh(Traced x) { return operate(Op::tanh, x); }
inline Traced atan2(Traced y, Traced x) { return operate(Op::atan2, y, x); }

// <cmath> lacks these, or treats NaN differently. Op says what they mean.
inline Traced min(Traced a, Traced b) { return operate(Op::min, a, b); }
inline double min(double a, double b) { return operate(Op::min, a, b); }
inline Traced max(Traced a, Traced b) { return operate(Op::max, a, b); }
inline double max(double a, double b) { return operate(Op::max, a, b); }
inline Traced less(Traced a, Traced b) { return operate(Op::less, a, b); }
inline double less(double a, double b) { return operate(Op::less, a, b); }
inline Traced less_equal(Traced a, Traced b) { return operate(Op::less_equal, a, b); }
inline double less_equal(double a, double b) { return operate(Op::less_equal, a, b); }
inline Traced equal(Traced a, Traced b) { return operate(Op::equal, a, b); }
inline double equal(double a, double b) { return operate(Op::equal, a, b); }
inline Traced choose(Traced truth, Traced a, Traced b) { return operate(Op::choose, truth, a, b); }
inline double choose(double truth, double a, double b) { return operate(Op::choose, truth, a, b); }
inline Traced stop_gradient(Traced x) { return operate(Op::stop_gradient, x); }
inline double stop_gradient(double x) { return x; }
inline Traced random(Traced seed, Traced counter, Traced index) { return operate(Op::random, seed, counter, index); }

/// A choice without a branch: both sides are computed.
Traced select(Condition condition, Traced if_true, Traced if_false);
inline double select(bool condition, double if_true, double if_false) { return condition ? if_true : if_false; }

template <class T>
inline constexpr bool is_traced = std::is_same_v<T, Traced>;

/// Whether tracing has folded the value to zero, so that work on it can be left out.
template <class T>
bool is_folded_zero(const T& x) {
  if constexpr (is_traced<T>) return x.value == kZero;
  return false;
}

/// Marks what is traced from here on as belonging to a strand.
template <class T>
void enter_strand(int strand) {
  if constexpr (is_traced<T>) Recording::graph().enter(static_cast<Strand>(strand));
}

}  // namespace dynjit::ir
