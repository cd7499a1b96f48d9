#include "emulator/ptx/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "emulator/failure.hpp"

namespace dynjit::emulator {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

/// The length of the blank or comment that starts the text.
std::size_t ignored_length(std::string_view text) {
  if (text.empty()) return 0;
  if (static_cast<unsigned char>(text[0]) <= ' ') return 1;
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  return text.starts_with("/*") ? std::min(text.find("*/"), text.size() - 2) + 2 : 0;
}

std::size_t token_length(std::string_view text) {
  if (text.size() < 2) return text.size();
  if (text[0] == '"') return std::min(text.find('"', 1), text.size() - 1) + 1;
  if (!is_in_word(text[0]) && !(text[0] == '-' && is_digit(text[1]))) return 1;
  std::size_t length = 1;
  while (length < text.size()) {
    if (is_in_word(text[length])) {
      ++length;
    } else if (text.substr(length).starts_with("::")) {
      length += 2;
    } else {
      break;
    }
  }
  return length;
}

}  // namespace

void Lexer::advance() {
  while (const std::size_t length = ignored_length(rest_)) {
    for (const char c : rest_.substr(0, length)) line_ += c == '\n';
    rest_.remove_prefix(length);
  }
  token_ = rest_.substr(0, token_length(rest_));
  rest_.remove_prefix(token_.size());
}

std::string_view Lexer::take() {
  if (token_.empty()) unsupported("the text ends too soon");
  const std::string_view token = token_;
  taken_line_ = line_;
  advance();
  return token;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (const std::string_view found = take(); found != token) unsupported("expected '{}', not '{}'", token, found);
}

std::uint64_t Lexer::take_number() {
  const std::string_view word = take();
  const std::optional<std::uint64_t> number = parse_number(word);
  if (!number) unsupported("expected a number, not '{}'", word);
  return *number;
}

void Lexer::skip_line() {
  while (!token_.empty() && line_ == taken_line_) advance();
}

std::optional<std::uint64_t> parse_number(std::string_view word) {
  const bool negative = word.starts_with('-');
  word.remove_prefix(negative);
  if (word.ends_with('U')) word.remove_suffix(1);
  int base = word.starts_with('0') ? 8 : 10;
  if (word.size() > 2 && base == 8 && std::string_view("xXfFdD").find(word[1]) != std::string_view::npos) {
    word.remove_prefix(2);
    base = 16;
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return negative ? -value : value;
}

int type_bytes(std::string_view type) {
  if (type.empty() || std::string_view("busf").find(type[0]) == std::string_view::npos) return 0;
  const std::string_view bits = type.substr(1);
  if (bits == "32" || bits == "64") return bits == "32" ? 4 : 8;
  return type[0] == 'f' ? 0 : bits == "16" ? 2 : bits == "8";
}

std::optional<Space> parse_space(std::string_view word) {
  if (word == "global") return Space::global;
  if (word == "const") return Space::constant;
  if (word == "shared" || word == "shared::cta") return Space::shared;
  if (word == "local") return Space::local;
  if (word == "param" || word == "param::entry" || word == "param::func") return Space::parameter;
  return std::nullopt;
}

}  // namespace dynjit::emulator
