// The operations that no back end has an instruction for, written in those that all of them have.
#pragma once

#include "ir/schedule/block_writer.hpp"

namespace dynjit::ir::elementary {

SineAndCosine sincos(BlockWriter& writer, Value angle);
Value exp(BlockWriter& writer, Value x);
Value log(BlockWriter& writer, Value x);
Value tanh(BlockWriter& writer, Value x);
Value atan2(BlockWriter& writer, Value y, Value x);

/// `pick` is `Opcode::lesser` or `Opcode::greater`. Unlike theirs, the result is NaN if either operand is.
Value extreme(BlockWriter& writer, Opcode pick, Value a, Value b);

/// The two halves of `random`, since many draws share a seed and a counter.
RandomKeys random_keys(BlockWriter& writer, Value seed, Value counter);
Value random_draw(BlockWriter& writer, RandomKeys keys, Value index);

}  // namespace dynjit::ir::elementary
