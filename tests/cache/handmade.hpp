// A second writer of the formats, made from cache/README.md, which will write what the library's would refuse to.
#pragma once

#include <vector>

#include "support/hash.hpp"

namespace dynjit::testing {

inline std::string little_endian(std::uint64_t value, int bytes = 8) {
  std::string result;
  for (int i = 0; i < bytes; ++i, value >>= 8) result += static_cast<char>(value & 0xFF);
  return result;
}

inline std::string handmade_entry(const std::string& manifest, const std::string& sections, std::uint32_t version = 1) {
  const Hash checksum = Hash::of(manifest);
  return "DYNJITCE" + little_endian(version, 4) + little_endian(~version, 4) + little_endian(manifest.size()) +
         little_endian(checksum.high) + little_endian(checksum.low) + manifest + sections;
}

inline std::string handmade_bundle(const std::vector<std::string>& entries, std::uint32_t version = 1) {
  std::string bundle = "DYNJITCB" + little_endian(version, 4) + little_endian(~version, 4);
  for (const std::string& entry : entries) bundle += little_endian(entry.size()) + entry;
  return bundle + little_endian(0) + little_endian(entries.size());
}

}  // namespace dynjit::testing
