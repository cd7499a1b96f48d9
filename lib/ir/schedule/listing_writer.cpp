#include "ir/schedule/listing_writer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/schedule/elementary.hpp"
#include "support/fail.hpp"

namespace dynjit::ir {
namespace {

/// Both zeros have the same.
std::uint64_t key_of_constant(double number) { return number == 0 ? 0 : std::bit_cast<std::uint64_t>(number); }

}  // namespace

std::int64_t Listing::length() const {
  return std::count_if(code.begin(), code.end(), [](const Instruction& i) { return i.op != Opcode::constant; });
}

ListingWriter::ListingWriter(Dtype dtype, int rows) : dtype_(dtype) {
  listing_.rows = rows;
  listing_.code.emplace_back();  // As in a graph, value 0 is the constant zero.
  constants_[0] = kZero;
}

Value ListingWriter::constant(double number) {
  if (dtype_ == Dtype::f32 && std::isfinite(number) && std::isinf(static_cast<float>(number))) {
    fail(Code::unsupported,
         "the constant {:g} is not finite in f32; use f64, write infinity if that is meant, or check the numbers that "
         "it comes from",
         number);
  }
  const auto [entry, is_new] = constants_.try_emplace(key_of_constant(number), listing_.code.size());
  if (is_new) listing_.code.push_back({.op = Opcode::constant, .constant = number});
  return entry->second;
}

std::optional<double> ListingWriter::number(Value value) const {
  const Instruction& source = listing_.code[value.node()];
  if (source.op != Opcode::constant) return std::nullopt;
  return value.negated() ? -source.constant : source.constant;
}

Value ListingWriter::constant_by_row(std::vector<double> numbers) {
  if (std::ranges::count(numbers, key_of_constant(numbers[0]), key_of_constant) == std::ssize(numbers)) {
    return constant(numbers[0]);
  }
  // Opposite columns are stored once, unless that would lose the sign of a zero.
  const bool negated = numbers[0] < 0 && std::ranges::count(numbers, 0.0) == 0;
  for (double& number : numbers) number = negated ? -number : number;
  std::vector<std::uint64_t> keys(numbers.size());
  std::ranges::transform(numbers, keys.begin(), key_of_constant);
  const auto [entry, is_new] = constants_by_row_.try_emplace(std::move(keys));
  if (is_new) {
    entry->second = load({.array = Place::kNumbers, .offset = static_cast<int>(listing_.numbers.size())});
    listing_.numbers.push_back(std::move(numbers));
  }
  return entry->second.negated_if(negated);
}

Value ListingWriter::load(Place place) {
  listing_.code.push_back({.op = Opcode::load, .place = place});
  return Value(listing_.code.size() - 1);
}

void ListingWriter::store(Place place, Value value) {
  emit(Opcode::store, unsigned_form(value));
  listing_.code.back().place = place;
}

Place ListingWriter::indexed(int array, std::vector<int> entries) {
  listing_.columns.push_back(std::move(entries));
  return {array, static_cast<int>(listing_.columns.size()) - 1, 0};
}

Value ListingWriter::apply(Op op, const std::array<Value, 3>& operands) {
  const auto [a, b, c] = operands;
  switch (op) {
    case Op::copy:
    case Op::stop_gradient:
      return a;
    case Op::negate:
      return -a;
    case Op::subtract:
      return add(a, -b);
    case Op::sqrt:
      return compute(Opcode::sqrt, operands);
    case Op::add:
      return compute(Opcode::add, operands);
    case Op::mul:
      return compute(Opcode::mul, operands);
    case Op::div:
      return compute(Opcode::div, operands);
    case Op::fma:
      return compute(Opcode::fma, operands);
    case Op::select:
      return compute(Opcode::select, operands);
    case Op::choose:
      return compute(Opcode::choose, operands);
    case Op::abs:
      return compute(Opcode::abs, operands);
    case Op::floor:
      return compute(Opcode::floor, operands);
    case Op::less:
      return compute(Opcode::less, operands);
    case Op::less_equal:
      return compute(Opcode::less_equal, operands);
    case Op::equal:
      return compute(Opcode::equal, operands);
    case Op::min:
      return elementary::extreme(*this, Opcode::lesser, a, b);
    case Op::max:
      return elementary::extreme(*this, Opcode::greater, a, b);
    case Op::sin:
      return sincos(a).sine;
    case Op::cos:
      return sincos(a).cosine;
    case Op::exp:
      return elementary::exp(*this, a);
    case Op::log:
      return elementary::log(*this, a);
    case Op::tanh:
      return elementary::tanh(*this, a);
    case Op::atan2:
      return elementary::atan2(*this, a, b);
    case Op::random:
      return random(a, b, c);
    case Op::constant:
    case Op::input:
    case Op::operand:
    case Op::result:
    case Op::carry:
    case Op::last:
    case Op::turn:
    case Op::action:
    case Op::outcome:
      break;
  }
  fail(Code::internal, "the leaf '{}' is not an operation", name_of(op));
}

Value ListingWriter::compute(Opcode op, const std::array<Value, 3>& operands) {
  const auto [a, b, c] = operands;
  if (op == Opcode::add) return add(a, b);
  if (op == Opcode::mul || op == Opcode::div) return product(op, a, b);
  if (op == Opcode::fma) return fma(a, b, c);
  // No other instruction can absorb a sign.
  std::array<Value, 3> plain;
  for (std::size_t k = 0; k < operand_count(op); ++k) plain[k] = unsigned_form(operands[k]);
  return emit(op, plain[0], plain[1], plain[2]);
}

Value ListingWriter::emit(Opcode op, Value a, Value b, Value c) {
  listing_.code.push_back({op, {a, b, c}});
  return Value(listing_.code.size() - 1);
}

Value ListingWriter::unsigned_form(Value value) {
  if (!value.negated()) return value;
  if (listing_.code[value.node()].op == Opcode::constant) return constant(-listing_.code[value.node()].constant);
  const auto [entry, is_new] = negations_.try_emplace(value);
  if (is_new) entry->second = emit(Opcode::mul, value.magnitude(), constant(-1));
  return entry->second;
}

Value ListingWriter::add(Value a, Value b) {
  if (!a.negated()) return emit(Opcode::add, a, b);
  // Not -(a + b), whose zero has the other sign.
  return b.negated() ? fma(a.magnitude(), constant(-1), b) : emit(Opcode::add, b, a);
}

Value ListingWriter::product(Opcode op, Value a, Value b) {
  const bool negative = a.negated() != b.negated();
  if (negative && listing_.code[a.node()].op == Opcode::constant)
    return emit(op, unsigned_form(-a.magnitude()), b.magnitude());
  if (negative && listing_.code[b.node()].op == Opcode::constant)
    return emit(op, a.magnitude(), unsigned_form(-b.magnitude()));
  return emit(op, a.magnitude(), b.magnitude()).negated_if(negative);
}

Value ListingWriter::fma(Value a, Value b, Value c) {
  return emit(Opcode::fma, a.negated_if(b.negated()), b.magnitude(), c);
}

SineAndCosine ListingWriter::sincos(Value angle) {
  const auto [entry, is_new] = turns_.try_emplace(angle);
  if (is_new) entry->second = elementary::sincos(*this, angle);
  return entry->second;
}

Value ListingWriter::random(Value seed, Value counter, Value index) {
  const auto [entry, is_new] = keys_.try_emplace({seed, counter});
  if (is_new) entry->second = elementary::random_keys(*this, seed, counter);
  return elementary::random_draw(*this, entry->second, index);
}

}  // namespace dynjit::ir
