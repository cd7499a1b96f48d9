#include "messages.hpp"

namespace dynjit::cli {

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char byte : text) {
    shown += byte < ' ' || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, static_cast<char>(byte));
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  std::size_t kept = 80;
  if (text.size() <= kept) return "'" + printable(text) + "'";
  while (kept > 0 && (text[kept] & 0xC0) == 0x80) --kept;  // Keeps UTF-8 whole.
  return "'" + printable(text.substr(0, kept)) + "...'";
}

}  // namespace dynjit::cli
