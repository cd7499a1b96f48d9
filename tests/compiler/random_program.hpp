// Seeded programs with nested loops, branches, tables and calls. One runs in two ways: under a trace, and on plain
// numbers with C++'s own loops, which owes nothing to the compiler.
#pragma once

#include <random>

#include "compiler/running.hpp"

namespace dynjit::testing {

class RandomProgram {
 public:
  static constexpr int kRows = 4, kWidth = 16;  ///< Just enough for the shared matrix to stay a loop, and to be taped.

  explicit RandomProgram(std::uint64_t seed, int statements = 9) : seed_(seed), statements_(statements) {}

  static std::vector<ArrayInfo> inputs() {
    return {{"x", {4}},
            {"u", {named_size(0), 2}},
            {"n", {named_size(1)}},
            {.name = "W", .shape = {kRows, kWidth}, .shared = true}};
  }

  Function function() const { return traced(inputs(), *this, {"T", "N"}); }

  Tensors operator()(const Tensors& arguments) const {
    Scope scope{arguments[0].values(), {arguments[0], arguments[1], arguments[2], arguments[3]}, arguments};
    Choices choices(seed_);
    run_block(scope, choices, statements_, 0);
    const Tensor path = scan(scope, choices, arguments[1], 1).stacked[0];
    return {some(scope, choices, 3), path, scope.values.back()};
  }

 private:
  struct Scope {
    std::vector<Scalar> values;
    Tensors arrays;
    Tensors arguments;
  };

  /// Each body gets a copy of its own, so that the choices after a loop do not depend on how often it ran.
  class Choices {
   public:
    explicit Choices(std::uint64_t seed) : engine_(seed * 0x9E3779B97F4A7C15U >> 33 | 1) {}
    int below(std::size_t count) { return static_cast<int>(engine_() / 7 % count); }
    double number() { return below(2000) / 1000.0 - 0.9997; }
    Choices fork() { return Choices(engine_()); }

   private:
    std::minstd_rand engine_;
  };

  /// What one turn gives: the state, a row to stack, and whether to go on.
  using Body = std::function<Tensors(const Tensor& state, Scalar turn)>;

  /// Recent values are likelier, so that little is dead.
  static Tensor pick(const Scope& scope, Choices& choices) {
    const std::size_t count = scope.values.size();
    return scope.values[count - 1 - choices.below(choices.below(3) == 0 ? count : std::min<std::size_t>(count, 4))];
  }

  static Tensor some(const Scope& scope, Choices& choices, int count) {
    std::vector<Scalar> values(count);
    for (Scalar& value : values) value = choices.below(9) == 0 ? Scalar(choices.below(2)) : pick(scope, choices).item();
    return values;
  }

  static void add(Scope& scope, const Tensor& tensor) {
    scope.values.insert(scope.values.end(), tensor.values().begin(), tensor.values().end());
  }

  static Tensor test(const Scope& scope, Choices& choices) {
    return op("less", {op("sin", {op("mul", {pick(scope, choices), 5.0})}), choices.number()});
  }

  /// The state is one vector, and a row has two values.
  static Loop::Results loop(const LoopOptions& options, const Tensor& initial, const Body& body) {
    if (Trace::is_running()) {
      Loop traced_loop(options, {initial});
      const Tensors given = body(traced_loop.state()[0], traced_loop.turn());
      return traced_loop.finish({given[0]}, {given[1]}, given[2].item());
    }
    Tensor state = initial;
    std::vector<Scalar> stack(2 * options.turns);
    bool goes_on = options.condition.value_or(1).number() != 0;
    for (std::int64_t pass = 0; pass < options.turns && goes_on; ++pass) {
      const std::int64_t turn = options.backward ? options.turns - 1 - pass : pass;
      const Tensors given = body(state, static_cast<double>(turn));
      state = given[0];
      std::ranges::copy(given[1].values(), stack.begin() + 2 * turn);
      goes_on = !options.condition || given[2].item().number() != 0;
    }
    return {{state}, {Tensor({options.turns, 2}, stack)}};
  }

  /// `begin` adds to a turn's scope.
  Loop::Results random_loop(Scope& scope, Choices& choices, const LoopOptions& options, int depth,
                            const std::function<void(Scope&, Scalar)>& begin) const {
    const int size = 1 + choices.below(3);
    const Tensor initial = some(scope, choices, size);
    const Choices inside = choices.fork();
    Loop::Results results = loop(options, initial, [&](const Tensor& state, Scalar turn) {
      Scope inner = scope;
      Choices own = inside;
      begin(inner, turn);
      add(inner, state);
      run_block(inner, own, 1 + own.below(4), depth);
      return Tensors{some(inner, own, size), some(inner, own, 2), test(inner, own)};
    });
    scope.arrays.push_back(results.stacked[0]);
    add(scope, results.state[0]);
    return results;
  }

  Loop::Results scan(Scope& scope, Choices& choices, const Tensor& rows, int depth) const {
    const LoopOptions options{.turns = rows.shape()[0], .backward = choices.below(3) == 0};
    return random_loop(scope, choices, options, depth, [&](Scope& inner, Scalar turn) { add(inner, rows.row(turn)); });
  }

  /// As `Tensor::row` does for a traced index, which a constant is not.
  static Tensor row_near(const Tensor& array, const Tensor& index) {
    const Tensor length = array.length();
    if (!Trace::is_running() || !(index.item().is_traced() || array.has_named_size())) {
      const double rows = length.item().number(), wanted = index.item().number();
      if (rows > 0) return array.row(std::clamp(wanted < 0 ? wanted + rows : wanted, 0.0, rows - 1));
      return {Shape(array.shape().begin() + 1, array.shape().end()),
              std::vector<Scalar>(array.shape().size() == 1 ? 1 : 2)};
    }
    return array.row(index.item());
  }

  /// Every result is bounded, so that errors stay comparable.
  static Tensor arithmetic(const Scope& scope, Choices& choices) {
    const Tensor a = pick(scope, choices), b = pick(scope, choices), c = pick(scope, choices);
    const Tensor positive = op("add", {op("mul", {b, b}), 1.5});
    switch (choices.below(8)) {
      case 0:
        return op("tanh", {op("add", {op("mul", {a, b}), c})});
      case 1:
        return op("cos", {op("subtract", {op("div", {a, positive}), c})});
      case 2:
        return op("choose", {test(scope, choices), op("negate", {a}), c});
      case 3:
        return op(choices.below(2) == 0 ? "min" : "max", {a, op("add", {op("sin", {c}), 0.1 * choices.number()})});
      case 4:
        return op("atan2", {a, op("sqrt", {positive})});
      case 5:
        return op("mul", {op("exp", {op("negate", {op("log", {positive})})}), a});
      case 6:
        return op("mul", {a, op("random", {op("floor", {op("add", {c, 0.4142})}), 3.0, 1.0})});
      default:
        return op("negate", {a});
    }
  }

  void call(Scope& scope, Choices& choices) const {
    const RandomProgram callee(choices.below(1000), 2);
    const bool has_rule = choices.below(3) == 0;
    // Its sizes are the caller's, or its first is a number.
    const Tensor rows = choices.below(2) == 0 ? scope.arguments[1] : some(scope, choices, 4).reshaped({2, 2});
    const Tensors arguments = {some(scope, choices, 4), rows, scope.arguments[2], scope.arguments[3]};
    Tensors results;
    if (Trace::is_running()) {
      const Function function = callee.function();
      results = (has_rule ? function.with_vjp(rule_of(function)) : function)(arguments);
    } else {
      results = callee(arguments);
    }
    scope.arrays.push_back(results[1]);
    add(scope, results[0]);
  }

  /// The function's own derivative, in the form of a rule.
  static Function rule_of(const Function& function) {
    std::vector<ArrayInfo> arrays = function.inputs();
    for (const char* suffix : {"", "_bar"}) {
      for (const ArrayInfo& output : function.outputs()) arrays.push_back({output.name + suffix, output.shape});
    }
    const auto body = [&](Tensors given) {
      const auto outputs = given.begin() + std::ssize(function.inputs());
      given.erase(outputs, outputs + std::ssize(function.outputs()));
      return function.vjp().per_sample()(given);
    };
    return traced(arrays, body, function.size_names());
  }

  void run_statement(Scope& scope, Choices& choices, int depth) const {
    constexpr int kDeepest = 3;
    const auto add_turn = [](Scope& inner, Scalar turn) { add(inner, op("mul", {turn, 0.3})); };
    const Tensor array =
        scope.arrays[scope.arrays.size() - 1 - choices.below(std::min<std::size_t>(scope.arrays.size(), 5))];
    const int kind = choices.below(depth < kDeepest ? 14 : 8);
    if (kind < 6) {
      add(scope, arithmetic(scope, choices));
    } else if (kind == 6) {
      add(scope, row_near(array, op("floor", {op("add", {op("mul", {pick(scope, choices), 3.0}), 0.4142})})));
    } else if (kind == 7) {
      const bool is_left = choices.below(2) == 0;
      const Tensor x = some(scope, choices, is_left ? kWidth : kRows), &W = scope.arguments[3];
      add(scope, op("sin", {is_left ? matmul(W, x) : matmul(x, W)}));
    } else if (kind == 8 || kind == 9) {
      scan(scope, choices, array, depth + 1);
    } else if (kind == 10) {
      random_loop(scope, choices, {.turns = choices.below(3)}, depth + 1, add_turn);
    } else if (kind == 11) {
      const std::int64_t turns = choices.below(4) == 0 ? scope.arguments[2].shape()[0] : 4;
      random_loop(scope, choices, {.turns = turns, .condition = test(scope, choices).item()}, depth + 1, add_turn);
    } else if (kind == 12 || statements_ <= 2) {
      // The root is NaN, and so is its derivative, wherever the branch is not taken.
      const Tensor x = op("add", {pick(scope, choices), 0.1234});
      random_loop(scope, choices, {.turns = 1, .condition = op("less", {0.05, x}).item()}, depth + 1,
                  [&](Scope& inner, Scalar) { add(inner, op("sqrt", {x})); });
    } else {
      call(scope, choices);
    }
  }

  void run_block(Scope& scope, Choices& choices, int statements, int depth) const {
    for (int k = 0; k < statements; ++k) run_statement(scope, choices, depth);
  }

  std::uint64_t seed_;
  int statements_;
};

}  // namespace dynjit::testing
