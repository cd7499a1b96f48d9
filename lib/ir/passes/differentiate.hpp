// Differentiation as passes that extend a program's graph. Parallel loops must have been unrolled.
#pragma once

#include "ir/trace/program.hpp"

namespace dynjit::ir {

/// Turns a recorded program from inputs x and outputs y into one from (x, x_dot) to y_dot.
void forward_mode(Program& program);

/// Turns a recorded program from inputs x and outputs y into one from (x, y_bar) to x_bar.
void reverse_mode(Program& program);

}  // namespace dynjit::ir
