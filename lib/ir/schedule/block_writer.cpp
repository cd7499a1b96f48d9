#include "ir/schedule/block_writer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/fail.hpp"

namespace dynjit::ir {
namespace {

/// With z = r^2 and |r| <= pi/2: sin r = r + r z P(z) and cos r = 1 + z Q(z). Minimax fits, lowest power first.
struct SincosFit {
  std::vector<double> p, q;
  double rounder;  ///< Adding it leaves no fraction.
  double turn_high, turn_low;
};

const SincosFit& sincos_fit(Dtype dtype) {
  constexpr double kTurn = 2 * std::numbers::pi;
  static const SincosFit f32{
      {-0.16666665906069153, 0.008333236585082558, -0.00019821998087598785, 2.632378388087849e-06},
      {-0.4999999996020884, 0.04166665875996766, -0.0013888637215003217, 2.4773499506036473e-05,
       -2.627276108180342e-07},
      0x1.8p23,
      static_cast<float>(kTurn),
      kTurn - static_cast<float>(kTurn)};
  static const SincosFit f64{
      {-0.16666666666666666, 0.008333333333333312, -0.00019841269841253096, 2.7557319218661113e-06,
       -2.5052107553693198e-08, 1.605897324929603e-10, -7.643841865853093e-13, 2.729859310147684e-15},
      {-0.5, 0.04166666666666629, -0.0013888888888857153, 2.4801587291494958e-05, -2.7557317647396936e-07,
       2.0876623170130035e-09, -1.1464446588683305e-11, 4.6246725630719936e-14},
      0x1.8p52,
      kTurn,
      2.4492935982947064e-16};
  return dtype == Dtype::f32 ? f32 : f64;
}

}  // namespace

std::int64_t Block::length() const {
  return std::count_if(code.begin(), code.end(), [](const Instruction& i) { return i.op != Opcode::constant; });
}

BlockWriter::BlockWriter(Dtype dtype, int rows) : dtype_(dtype) {
  block_.rows = rows;
  block_.code.emplace_back();  // As in a graph, value 0 is the constant zero.
  constants_[0] = kZero;
}

Value BlockWriter::constant(double number) {
  if (!std::isfinite(dtype_ == Dtype::f32 ? static_cast<float>(number) : number)) {
    fail(Code::unsupported, "a constant of this robot is not finite in {}; check its masses, lengths and options",
         name_of(dtype_));
  }
  const auto [entry, is_new] = constants_.try_emplace(number, block_.code.size());
  if (is_new) block_.code.push_back({.op = Opcode::constant, .constant = number});
  return entry->second;
}

Value BlockWriter::constant_by_row(std::vector<double> numbers) {
  if (std::ranges::count(numbers, numbers[0]) == std::ssize(numbers)) return constant(numbers[0]);
  // Opposite columns are stored once, unless that would lose the sign of a zero.
  const bool negated = numbers[0] < 0 && std::ranges::count(numbers, 0.0) == 0;
  for (double& number : numbers) number = negated ? -number : number;
  const auto [entry, is_new] = constants_by_row_.try_emplace(numbers);
  if (is_new) {
    entry->second = load({.array = Place::kNumbers, .offset = static_cast<int>(block_.numbers.size())});
    block_.numbers.push_back(std::move(numbers));
  }
  return entry->second.negated_if(negated);
}

Value BlockWriter::load(Place place) {
  block_.code.push_back({.op = Opcode::load, .place = place});
  return Value(block_.code.size() - 1);
}

void BlockWriter::store(Place place, Value value) {
  emit(Opcode::store, unsigned_form(value));
  block_.code.back().place = place;
}

Place BlockWriter::indexed(int array, std::vector<int> entries) {
  block_.columns.push_back(std::move(entries));
  return {array, static_cast<int>(block_.columns.size()) - 1, 0};
}

Value BlockWriter::apply(Op op, const std::array<Value, 3>& operands) {
  const auto [a, b, c] = operands;
  switch (op) {
    case Op::copy:
      return a;
    case Op::sqrt:
      return emit(Opcode::sqrt, unsigned_form(a));
    case Op::sin:
      return sincos(a).sine;
    case Op::cos:
      return sincos(a).cosine;
    case Op::add:
      return add(a, b);
    case Op::mul:
      return product(Opcode::mul, a, b);
    case Op::div:
      return product(Opcode::div, a, b);
    case Op::fma:
      return fma(a, b, c);
    case Op::select: {
      const std::array<Value, 3> plain = {unsigned_form(a), unsigned_form(b), unsigned_form(c)};
      return emit(Opcode::select, plain[0], plain[1], plain[2]);
    }
    default:
      fail(Code::internal, "a leaf is not an operation");
  }
}

Value BlockWriter::emit(Opcode op, Value a, Value b, Value c) {
  block_.code.push_back({op, {a, b, c}});
  return Value(block_.code.size() - 1);
}

Value BlockWriter::unsigned_form(Value value) {
  if (!value.negated()) return value;
  if (block_.code[value.node()].op == Opcode::constant) return constant(-block_.code[value.node()].constant);
  const auto [entry, is_new] = negations_.try_emplace(value);
  if (is_new) entry->second = emit(Opcode::mul, value.magnitude(), constant(-1));
  return entry->second;
}

Value BlockWriter::add(Value a, Value b) {
  if (!a.negated()) return emit(Opcode::add, a, b);
  // Not -(a + b), whose zero has the other sign.
  return b.negated() ? fma(a.magnitude(), constant(-1), b) : emit(Opcode::add, b, a);
}

Value BlockWriter::product(Opcode op, Value a, Value b) {
  const bool negative = a.negated() != b.negated();
  if (negative && block_.code[a.node()].op == Opcode::constant)
    return emit(op, unsigned_form(-a.magnitude()), b.magnitude());
  if (negative && block_.code[b.node()].op == Opcode::constant)
    return emit(op, a.magnitude(), unsigned_form(-b.magnitude()));
  return emit(op, a.magnitude(), b.magnitude()).negated_if(negative);
}

Value BlockWriter::fma(Value a, Value b, Value c) {
  return emit(Opcode::fma, a.negated_if(b.negated()), b.magnitude(), c);
}

/// The fit's polynomial in (angle / 2)^2, times a quarter, as one in z = angle^2.
Value BlockWriter::polynomial(std::span<const double> coefficients, Value z) {
  const auto term = [&](std::size_t k) { return constant(std::ldexp(coefficients[k], -2 * static_cast<int>(k + 1))); };
  Value total = term(coefficients.size() - 1);
  for (std::size_t k = coefficients.size() - 1; k-- > 0;) total = fma(total, z, term(k));
  return total;
}

/// Whole turns are removed and the rest is halved, so no quadrant has to be chosen.
BlockWriter::SineAndCosine BlockWriter::sincos(Value angle) {
  const auto [entry, is_new] = turns_.try_emplace(angle);
  if (!is_new) return entry->second;
  const SincosFit& fit = sincos_fit(dtype_);
  const Value rounder = constant(fit.rounder);
  const Value turns = add(fma(angle, constant(0.5 / std::numbers::pi), rounder), -rounder);
  const Value coarse = fma(-turns, constant(fit.turn_high), angle);
  const Value rest = fma(-turns, constant(fit.turn_low), coarse);
  const Value z = product(Opcode::mul, rest, rest);
  const Value cube = product(Opcode::mul, rest, z);
  const Value chord = fma(cube, polynomial(fit.p, z), rest);  // 2 sin(rest / 2)
  const Value one = constant(1);
  const Value half_cosine = fma(z, polynomial(fit.q, z), one);
  const Value half_sine = product(Opcode::mul, chord, constant(0.5));
  return entry->second = {product(Opcode::mul, chord, half_cosine), fma(-half_sine, chord, one)};
}

}  // namespace dynjit::ir
