#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <mutex>

#include "cache/store.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::filesystem::path folder_from_environment() {
  const std::string home = variable("HOME");
  if (std::string chosen = variable("DYNJIT_CACHE_DIR"); !chosen.empty()) {
    // Only a shell expands the tilde; launch files and Dockerfiles pass it on.
    if (chosen.starts_with("~/") && !home.empty()) chosen.replace(0, 1, home);
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(chosen, error);
    return error ? std::filesystem::path(chosen) : absolute;
  }
  // The XDG specification has a relative path ignored.
  if (const std::filesystem::path base = variable("XDG_CACHE_HOME"); base.is_absolute()) return base / "dynjit";
  return home.empty() ? std::filesystem::path() : std::filesystem::path(home) / ".cache" / "dynjit";
}

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

/// 0 for an unknown unit.
std::uint64_t bytes_in_unit(std::string_view unit) {
  std::string lower(unit);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (lower.empty() || lower == "b") return 1;
  const std::size_t power = std::string_view("kmgt").find(lower.front());
  const std::string_view rest = std::string_view(lower).substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "i" || rest == "ib")) return 0;
  return std::uint64_t{1} << (10 * (power + 1));
}

}  // namespace

std::uint64_t parse_byte_size(const std::string& text) {
  const std::string_view size = without_blanks(text);
  double number = 0;
  const auto [end, error] = std::from_chars(size.data(), size.data() + size.size(), number);
  const std::uint64_t unit = bytes_in_unit(without_blanks(size.substr(end - size.data())));
  const double bytes = number * static_cast<double>(unit);
  if (error != std::errc() || unit == 0 || !(bytes >= 0 && bytes < 0x1p63)) {
    fail(Code::invalid_argument, "{} is not a size; write a number of bytes, or one such as 500M or 2G",
         in_quotes(text));
  }
  return static_cast<std::uint64_t>(bytes);
}

cache::Settings cache::Settings::from_environment() {
  Settings settings{folder_from_environment()};
  try {
    const std::string cap = variable("DYNJIT_CACHE_MAX_BYTES");
    if (!cap.empty()) settings.max_bytes = parse_byte_size(cap);
  } catch (const Error& error) {
    static std::once_flag warned;
    std::call_once(warned, [&] {
      log(LogLevel::warning, "DYNJIT_CACHE_MAX_BYTES: {}. Using {} GiB.", error.what(), settings.max_bytes >> 30);
    });
  }
  return settings;
}

}  // namespace dynjit
