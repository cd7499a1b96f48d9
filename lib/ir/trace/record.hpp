#pragma once

#include <functional>

#include "dynjit/arrays.hpp"
#include "ir/trace/program.hpp"
#include "ir/trace/scan.hpp"

namespace dynjit::ir {

using TracedFunction = std::function<std::vector<std::vector<Traced>>(const std::vector<Series<Traced>>& inputs)>;

/// The program of a function between arrays of these shapes. Outputs with a time axis belong to its last scan.
Program record(const std::vector<ArrayInfo>& inputs, const std::vector<ArrayInfo>& outputs, TraceOptions options,
               const TracedFunction& function);

}  // namespace dynjit::ir
