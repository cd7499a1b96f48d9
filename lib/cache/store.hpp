// The disk cache as the back ends use it.
#pragma once

#include <functional>

#include "cache/entry.hpp"

namespace dynjit::cache {

struct Settings {
  std::filesystem::path folder;  ///< Made on the first write. Empty: there is none, and nothing is kept.
  std::uint64_t max_bytes = std::uint64_t{2} << 30;
  /// How long to wait for another builder, which may have been suspended, before building beside it.
  std::chrono::milliseconds patience = std::chrono::minutes(3);

  /// From DYNJIT_CACHE_DIR, XDG_CACHE_HOME, HOME and DYNJIT_CACHE_MAX_BYTES, as they are now.
  static Settings from_environment();
};

struct Fetched {
  Entry entry;
  bool hit = false;  ///< False if this call ran the builder.
};

/// A cheap handle with no state of its own, safe to use from any thread.
/// Trouble with the disk never throws: a read is a miss, a write is dropped, and the folder gets one warning.
/// Only a mistake of the caller does (a variant that is no label, details that are no JSON object).
class Store {
 public:
  explicit Store(Settings settings = Settings::from_environment()) : settings_(std::move(settings)) {}

  const Settings& settings() const { return settings_; }

  /// The entry with every byte checked. It counts as a use.
  std::optional<Entry> find(const Address& address) const;

  /// Of all threads and processes that miss together, one runs `build` and the others wait for its entry.
  /// What `build` throws passes through, and the next in line then tries. `build` may use the store for other
  /// addresses.
  Fetched get_or_build(const Address& address, const std::function<Entry()>& build) const;

  /// Writes the entry in place of any other; readers see the old one or the new one. False if it was not kept.
  bool replace(const Address& address, const Entry& entry) const;

  /// The variants of a key, sorted. Like the next two it reads only file names, so `find` may still miss.
  std::vector<std::string> variants(const Key& key) const;

  /// The entries of an identity from any generator, the most recently used first. Reads 1/256 of the names.
  std::vector<Address> with_identity(const Hash& identity) const;

  /// Every entry, the most recently used first.
  std::vector<Address> all() const;

  /// As `find`, if the named section has this `Hash::of`. Otherwise it reads only the description.
  std::optional<Entry> find_if_section(const Address& address, std::string_view section, const Hash& hash) const;

  /// The same, at any address.
  std::optional<Entry> find_by_section(std::string_view section, const Hash& hash) const;

 private:
  Settings settings_;
};

}  // namespace dynjit::cache
