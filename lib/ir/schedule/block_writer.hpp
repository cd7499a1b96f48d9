// Appends instructions to a block, keeping signs where the back ends can absorb them.
#pragma once

#include <map>

#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

class BlockWriter {
 public:
  BlockWriter(Dtype dtype, int rows);

  Value constant(double number);
  /// A constant with a value of its own in each row.
  Value constant_by_row(std::vector<double> numbers);
  Value load(Place place);
  void store(Place place, Value value);
  /// A traced operation, on values of this block.
  Value apply(Op op, const std::array<Value, 3>& operands);
  /// The place that is at `entries[row]` of an array or the arena.
  Place indexed(int array, std::vector<int> entries);

  Block finish() { return std::move(block_); }

 private:
  struct SineAndCosine {
    Value sine, cosine;
  };

  Value emit(Opcode op, Value a, Value b = kZero, Value c = kZero);
  Value unsigned_form(Value value);
  Value add(Value a, Value b);
  Value product(Opcode op, Value a, Value b);
  Value fma(Value a, Value b, Value c);
  Value polynomial(std::span<const double> coefficients, Value z);
  SineAndCosine sincos(Value angle);

  Dtype dtype_;
  Block block_;
  std::map<double, Value> constants_;
  std::map<std::vector<double>, Value> constants_by_row_;
  std::map<Value, Value> negations_;
  std::map<Value, SineAndCosine> turns_;
};

}  // namespace dynjit::ir
