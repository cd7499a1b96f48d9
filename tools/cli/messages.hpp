// The wording of the command's own errors. The command sees only the library's public headers.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <vector>

#include "dynjit/error.hpp"
#include "dynjit/text.hpp"

namespace dynjit::cli {

/// The format is checked at compile time, so users' text can only be an argument.
template <class... Args>
[[noreturn]] void fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

inline std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  return fmt::format("{}", fmt::join(parts, separator));
}

/// `printable`, but with its line breaks kept.
std::string printable_lines(std::string_view text);

/// `printable`, in quotes and cut short if long.
std::string in_quotes(std::string_view text);

}  // namespace dynjit::cli
