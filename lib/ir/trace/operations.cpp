#include "ir/trace/operations.hpp"

#include <algorithm>
#include <cmath>

#include "ir/trace/random.hpp"
#include "ir/trace/traced.hpp"
#include "support/fail.hpp"

namespace dynjit::ir {
namespace {
namespace table {

using std::cos, std::sin;
using Simpler = std::optional<Value>;

constexpr auto kPassesChange = [](const auto& at) { return at.change; };
constexpr auto kFlat = [](const auto& at) { return decltype(at.change){}; };

/// Of a minimum or maximum. The operand that wins takes the change, and each takes half in a tie. The one that loses
/// gives zero even if its change is not finite.
template <class T>
T share_if_lower(T low, T high, T change) {
  const T below = less(low, high);
  const T share = 0.5 * (below + less_equal(low, high));
  return choose(share, change * share, T{});
}

Simpler either_if_same(Graph& /*graph*/, Value a, Value b, Value /*c*/) { return a == b ? Simpler(a) : std::nullopt; }

Simpler simplify_select(Graph& graph, Value test, Value if_negative, Value otherwise) {
  if (if_negative == otherwise) return otherwise;
  if (graph.is_constant(test)) return graph.number(test) < 0 ? if_negative : otherwise;
  return std::nullopt;
}

Simpler simplify_choose(Graph& graph, Value truth, Value if_true, Value otherwise) {
  if (if_true == otherwise) return otherwise;
  if (graph.is_constant(truth)) return graph.number(truth) != 0 ? if_true : otherwise;
  // `select` compares with zero by itself.
  const Node test = graph.nodes[truth.node()];
  if (test.op == Op::less && test.arguments[1] == kZero) return graph.select(test.arguments[0], if_true, otherwise);
  if (test.op == Op::less && test.arguments[0] == kZero) return graph.select(-test.arguments[1], if_true, otherwise);
  return std::nullopt;
}

// Where a formula has a named temporary, it fixes the order in which nodes are made, which C++ otherwise leaves open.
constexpr std::array<Operation, kOperationCount> kRows = {{
    {Op::constant, "constant"},
    {Op::input, "input"},
    {Op::operand, "operand"},
    {Op::result, "result"},
    {Op::carry, "carry"},
    {Op::last, "last"},
    {Op::turn, "turn"},
    {Op::action, "action"},
    {Op::outcome, "outcome"},

    {Op::copy, "copy", 1, [](double a, double, double) { return a; }, kPassesChange, Symmetry::odd,
     [](Graph&, Value a, Value, Value) { return Simpler(a); }},

    {Op::stop_gradient, "stop_gradient", 1, [](double a, double, double) { return a; }, kFlat, Symmetry::odd},

    {Op::negate, "negate", 1, [](double a, double, double) { return -a; }, [](const auto& at) { return -at.change; },
     Symmetry::odd, [](Graph&, Value a, Value, Value) { return Simpler(-a); }},

    {Op::subtract, "subtract", 2, [](double a, double b, double) { return a - b; },
     [](const auto& at) { return at.which == 0 ? at.change : -at.change; }, Symmetry::none,
     [](Graph& graph, Value a, Value b, Value) { return Simpler(graph.add(a, -b)); }},

    {Op::sqrt, "sqrt", 1, [](double a, double, double) { return std::sqrt(a); },
     [](const auto& at) { return at.change * (0.5 / at.result); }},

    {Op::sin, "sin", 1, [](double a, double, double) { return std::sin(a); },
     [](const auto& at) { return at.change * cos(at.a); }, Symmetry::odd},

    {Op::cos, "cos", 1, [](double a, double, double) { return std::cos(a); },
     [](const auto& at) { return -at.change * sin(at.a); }, Symmetry::even},

    {Op::add, "add", 2, [](double a, double b, double) { return a + b; }, kPassesChange, Symmetry::commutes,
     [](Graph& graph, Value a, Value b, Value) { return Simpler(graph.add(a, b)); }},

    {Op::mul, "mul", 2, [](double a, double b, double) { return a * b; },
     [](const auto& at) { return at.change * (at.which == 0 ? at.b : at.a); }, Symmetry::commutes,
     [](Graph& graph, Value a, Value b, Value) { return Simpler(graph.mul(a, b)); }},

    {Op::div, "div", 2, [](double a, double b, double) { return a / b; },
     [](const auto& at) { return at.which == 0 ? at.change * (1 / at.b) : -at.change * (at.result * (1 / at.b)); },
     Symmetry::odd, [](Graph& graph, Value a, Value b, Value) { return Simpler(graph.div(a, b)); }},

    {Op::fma, "fma", 3, [](double a, double b, double c) { return std::fma(a, b, c); },
     [](const auto& at) { return at.which == 2 ? at.change : at.change * (at.which == 0 ? at.b : at.a); },
     Symmetry::commutes,
     [](Graph& graph, Value a, Value b, Value c) { return Simpler(graph.add(graph.mul(a, b), c)); }},

    {Op::select, "select", 3, [](double a, double b, double c) { return a < 0 ? b : c; },
     [](const auto& at) { return select(at.a < 0, at.which == 1 ? at.change : 0, at.which == 2 ? at.change : 0); },
     Symmetry::none, simplify_select},

    {Op::choose, "choose", 3, [](double a, double b, double c) { return a != 0 ? b : c; },
     [](const auto& at) { return choose(at.a, at.which == 1 ? at.change : 0, at.which == 2 ? at.change : 0); },
     Symmetry::even, simplify_choose},

    {Op::min, "min", 2, [](double a, double b, double) { return a < b || std::isnan(a) ? a : b; },
     [](const auto& at) {
       return at.which == 0 ? share_if_lower(at.a, at.b, at.change) : share_if_lower(at.b, at.a, at.change);
     },
     Symmetry::commutes, either_if_same},

    {Op::max, "max", 2, [](double a, double b, double) { return a > b || std::isnan(a) ? a : b; },
     [](const auto& at) {
       return at.which == 0 ? share_if_lower(at.b, at.a, at.change) : share_if_lower(at.a, at.b, at.change);
     },
     Symmetry::commutes, either_if_same},

    {Op::abs, "abs", 1, [](double a, double, double) { return std::abs(a); },
     [](const auto& at) {
       const auto positive = less(0, at.a);
       return at.change * (positive - less(at.a, 0));
     },
     Symmetry::even},

    {Op::floor, "floor", 1, [](double a, double, double) { return std::floor(a); }, kFlat},

    {Op::exp, "exp", 1, [](double a, double, double) { return std::exp(a); },
     [](const auto& at) { return at.change * at.result; }},

    {Op::log, "log", 1, [](double a, double, double) { return std::log(a); },
     [](const auto& at) { return at.change * (1 / at.a); }},

    {Op::tanh, "tanh", 1, [](double a, double, double) { return std::tanh(a); },
     [](const auto& at) { return at.change * (1 - at.result * at.result); }, Symmetry::odd},

    {Op::atan2, "atan2", 2, [](double a, double b, double) { return std::atan2(a, b); },
     [](const auto& at) {
       const auto first = at.a * at.a;
       return at.change * ((at.which == 0 ? at.b : -at.a) * (1 / (first + at.b * at.b)));
     },
     Symmetry::odd},

    {Op::less, "less", 2, [](double a, double b, double) { return a < b ? 1.0 : 0.0; }, kFlat},

    {Op::less_equal, "less_equal", 2, [](double a, double b, double) { return a <= b ? 1.0 : 0.0; }, kFlat},

    {Op::equal, "equal", 2, [](double a, double b, double) { return a == b ? 1.0 : 0.0; }, kFlat, Symmetry::commutes},

    {Op::random, "random", 3, [](double a, double b, double c) { return random(a, b, c); }, kFlat},
}};

constexpr bool has_a_row_for_each_op() {
  for (std::size_t k = 0; k < kRows.size(); ++k) {
    if (kRows[k].op != static_cast<Op>(k)) return false;
  }
  return true;
}
static_assert(has_a_row_for_each_op(), "the rows must be in the order of Op");

}  // namespace table
}  // namespace

constinit const std::array<std::uint8_t, kOperationCount> kArities = [] {
  std::array<std::uint8_t, kOperationCount> arities{};
  std::ranges::transform(table::kRows, arities.begin(), &Operation::arity);
  return arities;
}();

const Operation& operation(Op op) { return table::kRows.at(static_cast<std::size_t>(op)); }

std::string_view name_of(Op op) { return operation(op).name; }

std::optional<Op> operation_named(std::string_view name) {
  for (const Operation& row : table::kRows) {
    if (row.name == name && row.arity > 0 && row.op != Op::fma) return row.op;
  }
  return std::nullopt;
}

double evaluate(Op op, const std::array<double, 3>& operands) {
  if (arity(op) == 0) fail(Code::internal, "the leaf '{}' cannot be evaluated from operands", name_of(op));
  return operation(op).evaluate(operands[0], operands[1], operands[2]);
}

}  // namespace dynjit::ir
