#include "model/xml/encoding.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>

#include "model/limits.hpp"

namespace dynjit::model {
namespace {

using namespace std::string_view_literals;

constexpr char32_t kByteOrderMark = 0xFEFF;
constexpr char32_t kReplacementCharacter = 0xFFFD;

bool is_character(char32_t code) { return code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF); }

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int tail = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> tail) | (code >> (6 * tail)));
  for (int i = tail - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

char32_t from_windows_1252(unsigned char byte) {
  constexpr std::u16string_view kFrom0x80 =
      u"\u20AC\uFFFD\u201A\u0192\u201E\u2026\u2020\u2021\u02C6\u2030\u0160\u2039\u0152\uFFFD\u017D\uFFFD"
      u"\uFFFD\u2018\u2019\u201C\u201D\u2022\u2013\u2014\u02DC\u2122\u0161\u203A\u0153\uFFFD\u017E\u0178";
  return byte >= 0x80 && byte < 0xA0 ? kFrom0x80[byte - 0x80] : byte;
}

class CharacterReader {
 public:
  explicit CharacterReader(std::string_view bytes) : rest_(bytes) {
    // Without a byte-order mark, the zero bytes of the first character, which is ASCII, give the form away.
    if (bytes.size() < 4) return;
    if (bytes.starts_with("\0\0"sv) || bytes.substr(2, 2) == "\0\0"sv) {
      unit_bytes_ = 4;
    } else if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") || bytes[0] == 0 || bytes[1] == 0) {
      unit_bytes_ = 2;
    }
    is_big_endian_ = bytes[0] == 0 || bytes[0] == '\xFE';
  }

  bool done() const { return rest_.size() < unit_bytes_; }
  char32_t next() { return unit_bytes_ == 1 ? next_narrow() : next_wide(); }

  /// Takes the bytes ahead that need no decoding, which is most of a real file.
  std::string_view take_plain_run() {
    const auto is_plain = [&](unsigned char byte) { return unit_bytes_ == 1 && byte < 0x80 && byte != '\r'; };
    const std::string_view run(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), is_plain));
    rest_.remove_prefix(run.size());
    return run;
  }

 private:
  char32_t peek_unit() const {
    char32_t unit = 0;
    for (std::size_t i = 0; i < unit_bytes_; ++i) {
      unit = unit << 8 | static_cast<unsigned char>(rest_[is_big_endian_ ? i : unit_bytes_ - 1 - i]);
    }
    return unit;
  }

  char32_t next_wide() {
    char32_t code = peek_unit();
    rest_.remove_prefix(unit_bytes_);
    if (code >> 10 == 0xD800 >> 10 && !done() && peek_unit() >> 10 == 0xDC00 >> 10) {
      code = 0x10000 + ((code & 0x3FF) << 10) + (peek_unit() & 0x3FF);
      rest_.remove_prefix(unit_bytes_);
    }
    return is_character(code) ? code : kReplacementCharacter;
  }

  char32_t next_narrow() {
    const auto lead = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    const std::size_t tail = lead >= 0xF8 ? 0 : lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : lead >= 0xC0 ? 1 : 0;
    if (tail == 0 || tail > rest_.size()) return from_windows_1252(lead);
    char32_t code = lead & (0x3FU >> tail);
    for (const char byte : rest_.substr(0, tail)) {
      if ((byte & 0xC0) != 0x80) return from_windows_1252(lead);
      code = code << 6 | (byte & 0x3F);
    }
    constexpr std::array<char32_t, 4> kSmallest = {0, 0x80, 0x800, 0x10000};
    if (code < kSmallest[tail] || !is_character(code)) return from_windows_1252(lead);
    rest_.remove_prefix(tail);
    return code;
  }

  std::string_view rest_;
  std::size_t unit_bytes_ = 1;
  bool is_big_endian_ = false;
};

void check_text_size(std::size_t bytes, const Report& report) {
  if (bytes <= kMaxFileBytes) return;
  report.raise(Code::limit_exceeded, {},
               fmt::format("the file is larger than the limit of {} MiB. Check that it is a URDF, and remove any "
                           "embedded meshes: dynjit reads only links, joints and inertials",
                           kMaxFileBytes >> 20));
}

/// The character that `&name;` stands for.
std::optional<char32_t> referenced_character(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, char32_t>, 5> kNamed = {
      {{"lt", '<'}, {"gt", '>'}, {"amp", '&'}, {"quot", '"'}, {"apos", '\''}}};
  for (const auto& [known, code] : kNamed) {
    if (name == known) return code;
  }
  if (!name.starts_with('#')) return std::nullopt;
  const bool is_hex = name.starts_with("#x");
  const char* const last = name.data() + name.size();
  std::uint32_t code = 0;
  const auto [end, error] = std::from_chars(name.data() + (is_hex ? 2 : 1), last, code, is_hex ? 16 : 10);
  if (error != std::errc() || end != last || code == 0 || !is_character(code)) return std::nullopt;
  return code;
}

}  // namespace

std::string decode_text(std::string_view bytes, const Report& report) {
  check_text_size(bytes.size(), report);
  if (bytes.starts_with("\x1F\x8B") || bytes.starts_with("PK\x03\x04")) {
    report.refuse({}, "this is a compressed archive, not XML. Unpack it and load the URDF inside");
  }

  std::string text;
  text.reserve(bytes.size());
  char32_t previous = 0;
  for (CharacterReader reader(bytes); !reader.done() && text.size() <= kMaxFileBytes;) {
    const char32_t code = reader.next();
    const bool is_dropped = code == kByteOrderMark || (code == '\n' && previous == '\r');
    if (!is_dropped) append_utf8(text, code == '\r' ? U'\n' : code);
    previous = code;
    if (code != '\r' && code < 0x80) text += reader.take_plain_run();
  }
  check_text_size(text.size(), report);

  text.erase(text.find_last_not_of("\0\x1A \t\n"sv) + 1);  // Some writers end with NUL or Ctrl-Z.
  if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
    const auto line = static_cast<int>(std::count(text.data(), text.data() + nul, '\n')) + 1;
    report.refuse({line}, "there is a NUL byte, so the file is binary or damaged, not XML text. Export it again");
  }
  return text;
}

std::string expand_references(std::string_view text) {
  std::string expanded;
  // Each reference is found from its end, so text without one is only searched and copied.
  for (std::size_t end = 0; (end = text.find(';')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    const std::size_t start = text.rfind('&', end);
    const auto code = start < end ? referenced_character(text.substr(start + 1, end - start - 1)) : std::nullopt;
    expanded += text.substr(0, code ? start : end + 1);
    if (code) append_utf8(expanded, *code);
  }
  return expanded.append(text);
}

}  // namespace dynjit::model
