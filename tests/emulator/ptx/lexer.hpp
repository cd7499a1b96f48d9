// The tokens, numbers and type names of PTX.
#pragma once

#include <optional>
#include <string_view>

#include "emulator/ptx/memory.hpp"

namespace dynjit::emulator {

/// A token is a word (a name, a directive, a whole opcode or a number), a string, or one other character.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(); }

  /// Empty at the end.
  std::string_view peek() const { return token_; }
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::uint64_t take_number();
  void skip_line();
  /// Of the token last taken.
  std::uint32_t line() const { return taken_line_; }

 private:
  void advance();

  std::string_view rest_, token_;
  std::uint32_t line_ = 1, taken_line_ = 1;
};

/// The bits of an integer, or of a float written as 0f or 0d and hexadecimal digits.
std::optional<std::uint64_t> parse_number(std::string_view word);

// These two take a word without its leading dot.
/// 0 if it is no type that the emulator knows.
int type_bytes(std::string_view type);
std::optional<Space> parse_space(std::string_view word);

}  // namespace dynjit::emulator
