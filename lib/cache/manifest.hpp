// The JSON part of an entry, which says what it is and what its sections should hold.
#pragma once

#include "cache/entry.hpp"

namespace dynjit::cache {

struct SectionRecord {
  std::string name;
  std::uint64_t bytes = 0;
  Hash checksum;
};

struct Manifest {
  Address address;
  Description description;
  std::vector<SectionRecord> sections;  ///< In the order of their bytes, which is that of their names.
};

/// Thrown for bytes that are not to be used.
class Unusable : public Error {
 public:
  Unusable(CacheState state, const std::string& problem) : Error(Code::io, problem), state_(state) {}
  CacheState state() const { return state_; }

 private:
  CacheState state_;
};

/// The inverse of `Hash::hex`.
std::optional<Hash> hash_from_hex(std::string_view digits);

/// Throws Error(Code::internal) for what `parse_manifest` would refuse.
std::string manifest_text(const Manifest& manifest);
Manifest parse_manifest(std::string_view text);

}  // namespace dynjit::cache
