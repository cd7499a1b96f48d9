// Looking things up by a name that a user typed.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace dynjit {

/// The text in quotes, cut short if long and with control characters escaped, for a message.
std::string in_quotes(std::string_view text);

/// "a, b, c".
std::string joined(std::span<const std::string> names, std::string_view separator = ", ");

/// The position of `name` in `known`. The error lists the near matches; `what` is a word such as "frame".
int index_of(std::string_view what, std::string_view name, std::span<const std::string> known);

}  // namespace dynjit
