#pragma once

#include <fmt/format.h>

#include "dynjit/error.hpp"

namespace dynjit {

/// Throws an Error. The format is checked at compile time, so users' text can only be an argument.
template <class... Args>
[[noreturn]] void fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace dynjit
