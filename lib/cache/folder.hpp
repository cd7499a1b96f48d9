// The files of a cache folder: their names, who may have written them, and which of them go first.
#pragma once

#include "cache/format.hpp"

namespace dynjit::cache {

/// A regular file whose name is exactly one that dynjit gives. Nothing else is ever listed or removed.
struct Item {
  enum class Kind { entry, claim };  // A claim is a lock, or an entry that is being written.

  Kind kind = Kind::entry;
  Address address;
  std::filesystem::path path;
  std::uint64_t bytes = 0;
  std::chrono::system_clock::time_point last_used;
};

/// An entry's file, open, that this user can trust and whose manifest matches its name.
class OpenEntry {
 public:
  OpenEntry(File file, const Address& address);
  OpenEntry(const OpenEntry&) = delete;
  OpenEntry& operator=(const OpenEntry&) = delete;

  const File& file() const { return file_; }
  const EntryReader& reader() const { return reader_; }

 private:
  File file_;
  EntryReader reader_;
};

/// Unlike Store, this throws Error(Code::io) when the disk fails.
class Folder {
 public:
  explicit Folder(std::filesystem::path root);

  /// ROOT/xx/IDENTITY.GENERATOR.VARIANT.entry, where xx begins the identity.
  std::filesystem::path path_of(const Address& address) const;

  /// Nothing if there is no such file; throws Unusable if it is not sound.
  std::optional<OpenEntry> open(const Address& address) const;
  /// False if an entry of a newer format has the place.
  bool publish(const Address& address, std::string_view encoded) const;
  /// The right to build an entry; nothing if someone else has it.
  std::optional<Claim> try_claim(const Address& address) const;

  /// The most recently used first.
  std::vector<Item> items() const;
  std::vector<Item> items(const Hash& identity) const;

  /// Removes an entry unless its format is newer, and counts either outcome.
  static void remove(const Item& entry, CacheTally& tally);
  /// Removes abandoned claims, then the least recently used entries above `max_bytes` other than `spared`.
  CacheTally trim(std::uint64_t max_bytes, const std::vector<Address>& spared = {}) const;

 private:
  std::filesystem::path shard_of(const Hash& identity) const;
  void make_shard(const Hash& identity) const;

  std::filesystem::path root_;
};

}  // namespace dynjit::cache
