// The bytes of entries and bundles, as cache/README.md specifies them. Readers throw Unusable.
#pragma once

#include "cache/files.hpp"
#include "cache/manifest.hpp"

namespace dynjit::cache {

inline constexpr std::uint32_t kFormatVersion = 1;
inline constexpr std::string_view kEntryMagic = "DYNJITCE";
inline constexpr std::string_view kBundleMagic = "DYNJITCB";

/// Throws Error(Code::limit_exceeded) for an entry too large to be read back.
std::string encode_entry(const Address& address, const Entry& entry);

bool is_newer_entry(const File& file);

/// An entry that fills `size` bytes of a file, from `offset`. The file must outlive the reader.
class EntryReader {
 public:
  /// Checks the header, the manifest and the total length.
  EntryReader(const File& file, std::uint64_t offset, std::uint64_t size);

  const Manifest& manifest() const { return manifest_; }
  std::uint64_t size() const { return size_; }

  /// Checks the sections.
  Entry read() const;

 private:
  const File* file_;
  std::uint64_t size_;
  std::uint64_t sections_offset_ = 0;
  Manifest manifest_;
};

/// Writes a bundle whose entries are not known in advance.
class BundleWriter {
 public:
  explicit BundleWriter(const std::filesystem::path& path);

  void add(std::string_view encoded_entry);
  void publish();

 private:
  PendingFile file_;
  std::uint64_t count_ = 0;
};

/// The entries of a bundle, after checking every byte of it.
std::vector<EntryReader> read_bundle(const File& file);

}  // namespace dynjit::cache
