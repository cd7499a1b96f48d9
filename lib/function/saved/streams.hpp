// The fields of a saved function as bytes. The two streams have the same methods, so one description of the format
// serves for both directions.
#pragma once

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <utility>
#include <vector>

#include "ir/trace/value.hpp"
#include "support/fail.hpp"

namespace dynjit::saved {

/// The most items of a list, and what the message calls them.
struct Limit {
  std::uint64_t most;
  std::string_view items;

  void check(std::uint64_t count) const {
    if (count > most) fail(Code::limit_exceeded, "it has {} {}, past the limit of {}", count, items, most);
  }
};

inline constexpr int kBitsInDigit = 7;
inline constexpr std::uint8_t kMoreDigits = 1 << kBitsInDigit;

class Writer {
 public:
  /// A signed type has its sign in the lowest bit, so that small numbers of either sign are short.
  template <std::integral Number>
  void number(Number value) {
    auto rest = static_cast<std::uint64_t>(value);
    if constexpr (std::is_signed_v<Number>) rest = value < 0 ? ~rest << 1 | 1 : rest << 1;
    for (; rest >= kMoreDigits; rest >>= kBitsInDigit) bytes += static_cast<char>(rest | kMoreDigits);
    bytes += static_cast<char>(rest);
  }

  /// Little-endian.
  template <std::unsigned_integral Word>
  void word(Word value) {
    for (std::size_t k = 0; k < sizeof value; ++k) bytes += static_cast<char>(value >> 8 * k);
  }

  void real(double value) { word(std::bit_cast<std::uint64_t>(value)); }
  void flag(bool value) { choice(value, {false, true}); }

  /// By its place in the list, so that an enum can change and the format stay.
  template <class Choice>
  void choice(Choice value, std::initializer_list<Choice> choices) {
    number(static_cast<std::size_t>(std::ranges::find(choices, value) - choices.begin()));
  }

  void text(const std::string& value, const Limit& limit) {
    limit.check(value.size());
    number(value.size());
    bytes += value;
  }

  /// By its distance from a node that is likely to be near.
  void value(ir::Value value, ir::Value near) { number(std::int64_t{value.bits()} - near.bits()); }

  template <class Item, class Transfer>
  void list(const std::vector<Item>& items, const Limit& limit, Transfer transfer) {
    limit.check(items.size());
    number(items.size());
    for (const Item& item : items) transfer(item);
  }

  std::string bytes;
};

/// Whatever the bytes are, it reads nothing past them, and the memory that it takes is in proportion to them.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <std::integral Number>
  void number(Number& value) {
    const std::uint64_t digits = read_digits();
    if constexpr (std::is_signed_v<Number>) {
      value = narrowed<Number>(static_cast<std::int64_t>(digits % 2 == 1 ? ~(digits >> 1) : digits >> 1));
    } else {
      value = narrowed<Number>(digits);
    }
  }

  template <std::unsigned_integral Word>
  void word(Word& value) {
    value = 0;
    const std::string_view bytes = take(sizeof value);
    for (std::size_t k = 0; k < sizeof value; ++k) value |= Word{static_cast<std::uint8_t>(bytes[k])} << 8 * k;
  }

  void real(double& value) {
    std::uint64_t bits = 0;
    word(bits);
    value = std::bit_cast<double>(bits);
  }

  void flag(bool& value) { choice(value, {false, true}); }

  template <class Choice>
  void choice(Choice& value, std::initializer_list<Choice> choices) {
    value = choices.begin()[index(choices.size())];
  }

  void text(std::string& value, const Limit& limit) { value = take(count(limit)); }

  void value(ir::Value& value, ir::Value near) {
    std::int32_t distance = 0;
    number(distance);
    const auto bits = narrowed<std::uint32_t>(std::int64_t{near.bits()} + distance);
    value = ir::Value(bits / 2, bits % 2 == 1);
  }

  template <class Item, class Transfer>
  void list(std::vector<Item>& items, const Limit& limit, Transfer transfer) {
    for (std::size_t left = count(limit); left > 0; --left) transfer(items.emplace_back());
  }

  /// A number below `size`.
  std::size_t index(std::size_t size) {
    const std::uint64_t found = read_digits();
    if (found >= size) fail(Code::invalid_argument, "it refers to entry {} of a list of {}", found, size);
    return found;
  }

  std::size_t count(const Limit& limit) {
    const std::uint64_t found = read_digits();
    limit.check(found);
    return found;
  }

  std::string_view rest() const { return rest_; }

 private:
  template <class Narrow, class Wide>
  static Narrow narrowed(Wide wide) {
    if (!std::in_range<Narrow>(wide)) fail(Code::invalid_argument, "the number {} does not fit its field", wide);
    return static_cast<Narrow>(wide);
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) fail(Code::invalid_argument, "its contents end within a field");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::uint64_t read_digits() {
    std::uint64_t found = 0;
    for (int shift = 0; shift < 64; shift += kBitsInDigit) {
      const auto digit = static_cast<std::uint8_t>(take(1)[0]);
      found |= static_cast<std::uint64_t>(digit % kMoreDigits) << shift;
      if (digit < kMoreDigits) return found;
    }
    fail(Code::invalid_argument, "a number has too many digits");
  }

  std::string_view rest_;
};

}  // namespace dynjit::saved
