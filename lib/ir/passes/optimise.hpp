#pragma once

#include "ir/trace/program.hpp"

namespace dynjit::ir {

/// Readies a program without calls for a back end: streams its arrays, fuses products into explicit FMAs and gives
/// every stored value a writer. Nothing may be traced afterwards.
void optimise(Program& program);

/// Back ends fetch and store an array's rows well only a turn at a time, in an outermost scan over all of them. This
/// turns the reads and writes that are of that kind into `Op::input` nodes and `Array::values`. It adds a scan that
/// copies any other output with a named size.
void stream_arrays(Program& program);

}  // namespace dynjit::ir
