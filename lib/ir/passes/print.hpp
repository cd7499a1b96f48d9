#pragma once

#include <string>

#include "ir/trace/function.hpp"

namespace dynjit::ir {

/// The function and all that it calls, for people to read. Dead work is left out.
/// `array_names` are those of its inputs and then its outputs. The callees' arrays and sizes go by number.
std::string print(const Function& function, std::span<const std::string> array_names,
                  std::span<const std::string> size_names);

}  // namespace dynjit::ir
