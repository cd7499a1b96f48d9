#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace dynjit {

/// A 128-bit xxHash.
struct Hash {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  static Hash of(std::string_view bytes);
  /// 32 lowercase digits.
  std::string hex() const;
  bool operator==(const Hash&) const = default;
};

/// Hashes a sequence of fields. Each carries its length, so that no two sequences give the same bytes.
class Hasher {
 public:
  template <class... Fields>
  Hasher& add(const Fields&... fields) {
    (append(fields), ...);
    return *this;
  }
  Hash hash() const { return Hash::of(bytes_); }

 private:
  template <class Field>
  void append(const Field& field) {
    if constexpr (std::is_floating_point_v<Field>) {
      append_word(static_cast<double>(field) + 0.0);  // -0 and 0 are one number.
    } else if constexpr (std::is_integral_v<Field> || std::is_enum_v<Field>) {
      append_word(static_cast<std::int64_t>(field));
    } else if constexpr (std::is_same_v<Field, Hash>) {
      add(field.high, field.low);
    } else if constexpr (std::is_convertible_v<Field, std::string_view>) {
      append(std::string_view(field).size());
      bytes_ += field;
    } else {
      append(field.size());
      for (const auto& element : field) append(element);
    }
  }

  template <class Word>
  void append_word(Word word) {
    bytes_.append(reinterpret_cast<const char*>(&word), sizeof word);
  }

  std::string bytes_;
};

}  // namespace dynjit
