// Looking things up by a name that a user typed.
#pragma once

#include <fmt/format.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace dynjit {

/// The text in quotes, cut short if long and with control characters escaped, for a message.
std::string in_quotes(std::string_view text);

/// "a, b, c". Unlike `fmt::join`, it leaves the formatting of numbers to fmt's compiled library.
template <class Items>
std::string joined(const Items& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) text.append(std::exchange(before, separator)).append(fmt::format("{}", item));
  return text;
}

/// The position of `name` in `known`. The error lists the near matches; `what` is a word such as "frame".
int index_of(std::string_view what, std::string_view name, std::span<const std::string> known);

}  // namespace dynjit
