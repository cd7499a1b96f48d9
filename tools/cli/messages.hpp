// The wording of the command's own errors. The command sees only the library's public headers.
#pragma once

#include <fmt/format.h>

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

/// Unlike `fmt::join`, this leaves the formatting of numbers to fmt's compiled library.
template <class Part = std::string>
std::string joined(const std::vector<Part>& parts, std::string_view separator = ", ") {
  std::string text;
  for (const Part& part : parts) text += fmt::format("{}{}", &part == parts.data() ? "" : separator, part);
  return text;
}

/// `printable`, but with its line breaks kept.
std::string printable_lines(std::string_view text);

/// `printable`, in quotes and cut short if long.
std::string in_quotes(std::string_view text);

}  // namespace dynjit::cli
