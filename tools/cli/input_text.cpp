#include "input_text.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "messages.hpp"

namespace dynjit::cli {
namespace {

std::string read_all_bytes(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"),
                                                               std::fclose);
  std::FILE* const file = path == "-" ? stdin : opened.get();
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (bytes.size() <= block.size() && bytes.find(std::string(8, '\0')) != std::string::npos) {
      fail(Code::invalid_argument, "{} is a binary file; --input takes JSON text", input_label(path));
    }
  }
  if (file == nullptr || std::ferror(file) != 0) {
    fail(Code::io, "cannot read {}: {}; --input takes a JSON file, or - for stdin", input_label(path),
         std::strerror(errno));
  }
  return bytes;
}

/// JSON starts with an ASCII character, so its zero bytes give the encoding away where no mark does.
const char* wide_encoding(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.size() < 4) return nullptr;
  if (bytes.starts_with("\0\0"sv)) return "UTF-32BE";
  if (bytes.substr(2, 2) == "\0\0"sv) return "UTF-32LE";
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return "UTF-16BE";
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return "UTF-16LE";
  return nullptr;
}

std::string converted_to_utf8(std::string& bytes, const char* encoding, const std::string& path) {
  const iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    fail(Code::io, "{} is {}, which this system cannot convert; save it as UTF-8", input_label(path), encoding);
  }
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread != 0) {
    fail(Code::invalid_argument, "{} starts as {} but is not valid at byte {}; save it as UTF-8", input_label(path),
         encoding, bytes.size() - unread);
  }
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string input_label(const std::string& path) { return path == "-" ? "stdin" : path; }

std::string read_input_text(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text = read_all_bytes(path);
  if (const char* encoding = wide_encoding(text)) text = converted_to_utf8(text, encoding, path);
  while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return text;
}

}  // namespace dynjit::cli
