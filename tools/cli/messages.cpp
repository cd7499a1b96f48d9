#include "messages.hpp"

namespace dynjit::cli {

std::string printable_lines(std::string_view text) {
  std::string shown;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    shown += printable(text.substr(0, end)) + '\n';
  }
  return shown + printable(text);
}

std::string in_quotes(std::string_view text) {
  std::size_t kept = 80;
  if (text.size() <= kept) return "'" + printable(text) + "'";
  while (kept > 0 && (text[kept] & 0xC0) == 0x80) --kept;  // Keeps UTF-8 whole.
  return "'" + printable(text.substr(0, kept)) + "...'";
}

}  // namespace dynjit::cli
