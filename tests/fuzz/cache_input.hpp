// Turns a fuzzer's input into a cache file. Random bytes never pass a checksum, so the input is also used as the
// content of entries whose lengths and checksums are filled in.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "cache/format.hpp"
#include "cache/handmade.hpp"

namespace dynjit::testing {

inline void require(bool condition) {
  if (!condition) std::abort();
}

inline cache::File memory_file(std::string_view bytes) {
  cache::File file(memfd_create("input", 0), "input");
  require(write(file.descriptor(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()));
  return file;
}

/// Removes and returns what precedes the first separator.
inline std::string_view take_until(char separator, std::string_view& input) {
  const std::string_view taken = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(input.size(), taken.size() + 1));
  return taken;
}

/// From "MANIFEST|SECTION|SECTION...". The manifest's nth '#' becomes the nth section's size, its nth '@' the checksum.
inline std::string sealed_entry(std::string_view input) {
  std::string manifest(take_until('|', input));
  std::string body;
  while (!input.empty()) {
    const std::string_view section = take_until('|', input);
    if (const auto at = manifest.find('#'); at != std::string::npos)
      manifest.replace(at, 1, std::to_string(section.size()));
    if (const auto at = manifest.find('@'); at != std::string::npos) manifest.replace(at, 1, Hash::of(section).hex());
    body += section;
  }
  return handmade_entry(manifest, body);
}

/// What a reader accepts must survive being written and read again, as in an import.
inline void require_round_trip(const cache::EntryReader& reader) {
  const cache::Entry entry = reader.read();
  const cache::Address& address = reader.manifest().address;
  require(cache::is_label(address.variant));
  const std::string encoded = cache::encode_entry(address, entry);
  const cache::File file = memory_file(encoded);
  try {
    const cache::EntryReader again(file, 0, encoded.size());
    require(again.manifest().address == address && again.read() == entry);
  } catch (const cache::Unusable&) {
    std::abort();
  }
}

}  // namespace dynjit::testing
