// What the cache stores, and under which name.
#pragma once

#include <map>

#include "dynjit/cache.hpp"
#include "support/hash.hpp"

namespace dynjit::cache {

struct Key {
  Hash identity;   ///< Of what is computed; it outlives releases.
  Hash generator;  ///< Of the code that generated it.

  /// The key that users see.
  Hash hash() const { return Hasher().add(identity, generator).hash(); }
  bool operator==(const Key&) const = default;
};

struct Address {
  Key key;
  /// A label (see `is_label`) made by the program, never from users' text, such as "sm_90-shared-232448-s32".
  /// `dynjit cache show --tuning` prints the details of those that begin with "tuning-".
  std::string variant;
  bool operator==(const Address&) const = default;
};

/// `details` comes back from the disk as equal JSON, not as equal text. The other fields are cut at 4096 bytes.
using Description = CacheDescription;

struct Entry {
  Description description;
  /// By label: "cubin", "ptx", "source". Each is a string of its own, so it is aligned and ends in a NUL.
  std::map<std::string, std::string, std::less<>> sections;
  bool operator==(const Entry&) const = default;
};

/// Variants and section names are 1 to 96 of a-z, 0-9, '_' and '-'.
inline bool is_label(std::string_view text) {
  return !text.empty() && text.size() <= 96 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string_view::npos;
}

}  // namespace dynjit::cache
