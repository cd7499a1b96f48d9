// Results go to stdout, everything else to stderr.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "messages.hpp"

namespace dynjit::cli {

using JsonValue = nlohmann::ordered_json;

/// Throws if stdout does not take the text, as on a full disk.
void write_result(std::string_view text);
void flush_results();
void write_note(std::string_view line);

template <class... Args>
void print_line(fmt::format_string<Args...> format, Args&&... args) {
  write_result(printable_lines(fmt::format(format, std::forward<Args>(args)...)) + '\n');
}

template <class... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  write_note(fmt::format(format, std::forward<Args>(args)...));
}

void print_json_value(const JsonValue& value);

/// Aligned columns; the first row is the heading.
using TextTable = std::vector<std::vector<std::string>>;
void print_text_table(const TextTable& rows);

/// Such as "1.5 GiB".
std::string in_binary_units(double bytes);

}  // namespace dynjit::cli
