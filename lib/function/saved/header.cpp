// The header of a saved function, which tells the ways apart in which a file can be the wrong one or be spoiled.
#include "function/saved/format.hpp"

namespace dynjit::saved {
namespace {

// As in PNG: a transfer that drops the eighth bit or changes line ends spoils one of the bytes around the letters.
constexpr std::string_view kMagic =
    "\x89"
    "DJF\r\n\x1a\n";
constexpr std::string_view kMagicLetters = kMagic.substr(1, 3);
constexpr std::size_t kHeaderBytes = kMagic.size() + sizeof kFormatVersion + 3 * sizeof(std::uint64_t);

void check_magic(std::string_view file, std::string_view source) {
  if (file.empty()) fail(Code::invalid_argument, "{} is empty; save the function again", source);
  if (file.starts_with(kMagic) || kMagic.starts_with(file)) return;
  // Read as text and written as UTF-8, the first byte becomes as many as three.
  constexpr std::size_t kLongestCharacter = 3;
  const std::size_t letters = file.substr(0, kLongestCharacter + kMagicLetters.size()).find(kMagicLetters);
  if (letters != std::string_view::npos && letters > 0) {
    fail(Code::invalid_argument,
         "{} is a saved function that was copied as text, which changed its bytes; copy it again in binary mode, and "
         "mark it `binary` in .gitattributes",
         source);
  }
  fail(Code::invalid_argument, "{} is not a saved function; give a file that a function's `save` wrote", source);
}

}  // namespace

std::string sealed(std::string_view contents) {
  kFileBytes.check(kHeaderBytes + contents.size());
  const Hash checksum = Hash::of(contents);
  Writer file{std::string(kMagic)};
  file.word(kFormatVersion);
  file.word(std::uint64_t{contents.size()});
  file.word(checksum.high);
  file.word(checksum.low);
  return file.bytes.append(contents);
}

std::string_view contents_of(std::string_view file, std::string_view source) {
  check_magic(file, source);
  if (file.size() < kHeaderBytes)
    fail(Code::invalid_argument, "{} is truncated within its header; copy or save it again", source);
  Reader header(file.substr(kMagic.size()));
  std::uint32_t version = 0;
  std::uint64_t size = 0;
  Hash checksum;
  header.word(version);
  header.word(size);
  header.word(checksum.high);
  header.word(checksum.low);
  if (version > kFormatVersion) {
    fail(Code::unsupported, "{} has format {}, but this release reads up to format {}; upgrade dynjit", source, version,
         kFormatVersion);
  }
  if (size > kFileBytes.most - kHeaderBytes) {
    fail(Code::limit_exceeded, "{} says that it holds {} bytes, past the limit of {}; copy or save it again", source,
         size, kFileBytes.most);
  }
  const std::string_view contents = header.rest();
  if (contents.size() < size) {
    fail(Code::invalid_argument, "{} is truncated: it has {} of its {} bytes; copy or save it again", source,
         file.size(), kHeaderBytes + size);
  }
  if (version == 0 || contents.size() > size || Hash::of(contents) != checksum)
    fail(Code::invalid_argument, "{} is damaged: it does not match its checksum; copy or save it again", source);
  return contents;
}

}  // namespace dynjit::saved
