// What a listing is made of: the few instructions that every back end has.
#pragma once

#include "ir/trace/graph.hpp"

namespace dynjit::ir {

/// Where a value lies: at `offset`, plus the current row's entry of `column` inside a loop.
struct Place {
  static constexpr int kArena = -1;
  static constexpr int kNumbers = -2;  ///< The current row's entry of the listing's `numbers[offset]`.
  static constexpr int kFixed = -1;

  int array = kArena;
  int column = kFixed;
  int offset = 0;

  bool is_in_array() const { return array >= 0; }
};

/// The operands are a, b and c. M is the number of bits in a value's fraction: 23 in f32, and 52 in f64.
enum class Opcode : std::uint8_t {
  constant,
  load,
  store,
  sqrt,
  add,
  mul,
  div,
  fma,
  select,   ///< a < 0 ? b : c
  choose,   ///< a != 0 ? b : c
  lesser,   ///< a < b ? a : b, so b if either is NaN
  greater,  ///< a > b ? a : b
  less,     ///< 1 or 0, like the next two
  less_equal,
  equal,
  abs,
  floor,
  // On the bits of a value.
  sign_bit,       ///< Zero, with the sign of a.
  bit_or,         ///< Also gives a magnitude the sign of a `sign_bit`.
  to_exponent,    ///< The bits of a, shifted left by M: 2^(n - bias), if the lowest of them held n.
  from_exponent,  ///< The bits of a, shifted right by M, in those of 2^M: 2^M plus the biased exponent, if a >= 0.
  // On words: 32-bit integers in the lowest bits of a value. Only these four may read or make one.
  to_word,    ///< Truncates. Gives 2^31 unless |a| < 2^31.
  add_words,  ///< Modulo 2^32.
  scramble,   ///< As in random.hpp.
  from_word,  ///< The number in [1, 2) whose fraction is the word's lowest `kRandomBits` bits.
};

constexpr std::size_t operand_count(Opcode op) {
  switch (op) {
    case Opcode::constant:
    case Opcode::load:
      return 0;
    case Opcode::store:
    case Opcode::sqrt:
    case Opcode::abs:
    case Opcode::floor:
    case Opcode::sign_bit:
    case Opcode::to_exponent:
    case Opcode::from_exponent:
    case Opcode::to_word:
    case Opcode::scramble:
    case Opcode::from_word:
      return 1;
    case Opcode::add:
    case Opcode::mul:
    case Opcode::div:
    case Opcode::lesser:
    case Opcode::greater:
    case Opcode::less:
    case Opcode::less_equal:
    case Opcode::equal:
    case Opcode::bit_or:
    case Opcode::add_words:
      return 2;
    case Opcode::fma:
    case Opcode::select:
    case Opcode::choose:
      return 3;
  }
  return 0;
}

/// Operands name earlier instructions. Only the second of `add`, and the first and third of `fma`, can be negated.
/// No listing uses a load after it has stored to the same place, so a back end may delay or repeat a load.
struct Instruction {
  Opcode op = Opcode::constant;
  std::array<Value, 3> arguments;
  Place place;
  double constant = 0;

  std::span<const Value> operands() const { return {arguments.data(), operand_count(op)}; }
  bool touches_memory() const { return op == Opcode::load || op == Opcode::store; }
  /// Whether its value can be had again at any time, without arithmetic.
  bool is_source() const { return op == Opcode::constant || op == Opcode::load; }
  bool is_arithmetic() const { return !is_source() && op != Opcode::store; }
};

}  // namespace dynjit::ir
