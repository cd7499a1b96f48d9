// Appends instructions to a listing, keeping signs where the back ends can absorb them.
#pragma once

#include <map>
#include <optional>

#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

struct SineAndCosine {
  Value sine, cosine;
};
struct RandomKeys {
  Value first, second;
};

class ListingWriter {
 public:
  ListingWriter(Dtype dtype, int rows);

  Value constant(double number);
  /// Nothing unless the value is a constant.
  std::optional<double> number(Value value) const;
  /// A constant with a value of its own in each row.
  Value constant_by_row(std::vector<double> numbers);
  Value load(Place place);
  void store(Place place, Value value);
  /// A traced operation, on values of this listing.
  Value apply(Op op, const std::array<Value, 3>& operands);
  /// An arithmetic instruction. Here any operand may be negated.
  Value compute(Opcode op, const std::array<Value, 3>& operands);
  /// The place that is at `entries[row]` of an array or the arena.
  Place indexed(int array, std::vector<int> entries);

  Dtype dtype() const { return dtype_; }
  Listing finish() { return std::move(listing_); }

 private:
  Value emit(Opcode op, Value a, Value b = kZero, Value c = kZero);
  Value unsigned_form(Value value);
  Value add(Value a, Value b);
  Value product(Opcode op, Value a, Value b);
  Value fma(Value a, Value b, Value c);
  SineAndCosine sincos(Value angle);
  Value random(Value seed, Value counter, Value index);

  Dtype dtype_;
  Listing listing_;
  std::map<std::uint64_t, Value> constants_;  ///< By their bits, like the next, since NaN has no order.
  std::map<std::vector<std::uint64_t>, Value> constants_by_row_;
  std::map<Value, Value> negations_;
  std::map<Value, SineAndCosine> turns_;
  std::map<std::pair<Value, Value>, RandomKeys> keys_;
};

}  // namespace dynjit::ir
