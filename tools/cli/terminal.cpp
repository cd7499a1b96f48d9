#include "terminal.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "messages.hpp"

namespace dynjit::cli {
namespace {

[[noreturn]] void fail_to_write() { fail(Code::io, "cannot write the result to stdout: {}", std::strerror(errno)); }

}  // namespace

void write_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail_to_write();
}

void flush_results() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_to_write();
}

void write_note(std::string_view line) {
  const std::string text = fmt::format("dynjit: {}\n", printable_lines(line));
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void print_json_value(const JsonValue& value) {
  write_result(value.dump(2, ' ', /*ensure_ascii=*/true, JsonValue::error_handler_t::replace) + '\n');
}

void print_text_table(const TextTable& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += row[i] + std::string(widths[i] + 2 - row[i].size(), ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    print_line("{}", line);
  }
}

std::string in_binary_units(double bytes) {
  constexpr std::array kUnits = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, unit == 0 ? 0 : 1, kUnits[unit]);
}

}  // namespace dynjit::cli
