// The scalar that records instead of computing, and the operations that it shares with double.
#pragma once

#include <cmath>
#include <type_traits>

#include "ir/trace/graph.hpp"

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
Traced sqrt(Traced x);
Traced sin(Traced x);
Traced cos(Traced x);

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
