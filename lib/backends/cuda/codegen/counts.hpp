// What a planned kernel will cost, as far as that is known before it is compiled.
#pragma once

#include "backends/cuda/codegen/plan.hpp"

namespace dynjit::cuda {

Counts counts_of(const ir::Program& program, const Plan& plan);

}  // namespace dynjit::cuda
