// Sequential loops for code that is only ever traced. A body changes its loop's variables as plain C++ would.
#pragma once

#include <functional>

#include "ir/trace/parallel_for.hpp"

namespace dynjit::ir {

/// References to traced values. A part is a record as for `parallel_for`, or has a method `variables`.
class Variables {
 public:
  Variables() = default;
  template <class... Parts>
  static Variables of(Parts&... parts) {
    Variables all;
    (all.add(parts), ...);
    return all;
  }

  template <class Part>
  void add(Part& part) {
    if constexpr (std::is_same_v<std::remove_const_t<Part>, Variables>) {
      parts_.insert(parts_.end(), part.parts_.begin(), part.parts_.end());
    } else if constexpr (requires { part.variables(); }) {
      const Variables inner = part.variables();
      add(inner);
    } else {
      parts_.emplace_back([&part]() -> std::span<std::byte> { return bytes_of(part); });
    }
  }

  std::vector<Value> get() const;
  void set(std::span<const Value> values) const;

 private:
  /// Asked anew each time, since assigning to a vector moves its values.
  std::vector<std::function<std::span<std::byte>()>> parts_;
};

/// Runs `body(turn)` that many times. It may change only `state`.
void repeat(Count turns, const Variables& state, FunctionRef<void(Traced)> body);

/// The same while `go` holds, and then while what the body returns does. A NaN ends the loop.
void repeat_while(Condition go, Count most_turns, const Variables& state, FunctionRef<Condition(Traced)> body);

/// The same for a number of turns that differs between samples.
void repeat(Traced turns, Count most_turns, const Variables& state, FunctionRef<void(Traced)> body);

/// Runs `body` only in the samples in which the condition holds, and not at all if there are none.
inline void run_if(Condition condition, const Variables& state, FunctionRef<void()> body) {
  repeat_while(condition, 1, state, [&](Traced) {
    body();
    return Condition{kZero};
  });
}

/// Whether the kernel computes in f32 or f64. A program does not know, so making one of these traces a test of the
/// arithmetic itself. That is dead work unless it is used.
class Precision {
 public:
  Precision();
  Traced choose(double in_f32, double in_f64) const { return ir::choose(is_f64_, in_f64, in_f32); }

 private:
  Traced is_f64_;
};

}  // namespace dynjit::ir
