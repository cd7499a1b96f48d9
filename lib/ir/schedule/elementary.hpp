// The operations that no back end has an instruction for, written in those that all of them have.
#pragma once

#include "ir/schedule/listing_writer.hpp"

namespace dynjit::ir::elementary {

SineAndCosine sincos(ListingWriter& writer, Value angle);
Value exp(ListingWriter& writer, Value x);
Value log(ListingWriter& writer, Value x);
Value tanh(ListingWriter& writer, Value x);
Value atan2(ListingWriter& writer, Value y, Value x);

/// `pick` is `Opcode::lesser` or `Opcode::greater`. Unlike theirs, the result is NaN if either operand is.
Value extreme(ListingWriter& writer, Opcode pick, Value a, Value b);

/// The two halves of `random`, since many draws share a seed and a counter.
RandomKeys random_keys(ListingWriter& writer, Value seed, Value counter);
Value random_draw(ListingWriter& writer, RandomKeys keys, Value index);

}  // namespace dynjit::ir::elementary
