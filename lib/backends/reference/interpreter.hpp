#pragma once

#include "ir/trace/program.hpp"

namespace dynjit::reference {

/// Runs one sample of a differentiated program, which has no parallel loops, node by node. Returns its outputs.
std::vector<std::vector<double>> interpret(const ir::Program& program, std::vector<std::vector<double>> inputs,
                                           std::int64_t steps);

}  // namespace dynjit::reference
