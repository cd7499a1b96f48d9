#pragma once

#include <fmt/format.h>

#include <optional>

#include "emulator/emulator.hpp"

namespace dynjit::emulator {

/// Ends a driver call or a launch. It never leaves the library.
struct Failure {
  CUresult result = CUDA_ERROR_UNKNOWN;
  std::optional<Finding> finding;  ///< Nothing where the caller did no wrong, as when memory runs out.
};

template <class... Arguments>
[[noreturn, gnu::cold]] void refuse(Fault fault, CUresult result, fmt::format_string<Arguments...> format,
                                    Arguments&&... arguments) {
  throw Failure{result, Finding{fault, fmt::format(format, std::forward<Arguments>(arguments)...)}};
}

template <class... Arguments>
[[noreturn, gnu::cold]] void unsupported(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  refuse(Fault::unsupported_ptx, CUDA_ERROR_INVALID_PTX, format, std::forward<Arguments>(arguments)...);
}

}  // namespace dynjit::emulator
