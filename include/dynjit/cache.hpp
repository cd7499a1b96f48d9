// Listing and maintaining the disk cache of compiled kernels. Using kernels needs none of this.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dynjit/error.hpp"

namespace dynjit {

/// What an entry holds, as its writer described it. Any field may be empty, and all but `details` may be any bytes.
struct CacheDescription {
  std::string robot;
  std::string algorithm;
  std::string precision;     ///< "f32" or "f64".
  std::string tier;          ///< Such as "shared".
  std::string architecture;  ///< Such as "sm_90".
  std::string compiler;      ///< Such as "NVRTC 13.0".
  std::string details;       ///< A JSON object, as text: launch, resources, counts or tuning.
  bool operator==(const CacheDescription&) const = default;
};

struct CacheSection {
  std::string name;  ///< Such as "cubin", "ptx" or "source".
  std::uint64_t bytes = 0;
  std::string checksum;  ///< The 128-bit xxHash of its bytes, in 32 digits.
};

enum class CacheState {
  ok,
  damaged,       ///< Cut short or changed. It is a miss, and is rebuilt.
  newer_format,  ///< From a later release. It is never used, replaced or deleted.
  untrusted,     ///< Another user could have written it, so it is never loaded.
  unreadable,    ///< The system refused to read it.
};

/// One file of the cache. The description and the sections are empty where its manifest cannot be used.
struct CacheEntry {
  std::string key;  ///< 32 digits: the hash of `identity` and `generator`.
  std::string variant;
  std::string identity;   ///< The hash of the robot's numbers, the algorithm, its options and the precision.
  std::string generator;  ///< The hash of the sources of dynjit's kernel generator.
  std::filesystem::path path;
  std::uint64_t bytes = 0;
  std::chrono::system_clock::time_point last_used;
  CacheState state = CacheState::ok;
  std::string problem;  ///< Why the state is not `ok`.
  CacheDescription description;
  std::vector<CacheSection> sections;
};

/// An entry must match every field that is not empty.
struct CacheFilter {
  std::string key_prefix = {};
  std::string robot = {};
  std::string algorithm = {};
  std::string architecture = {};
};

struct CachePruning {
  std::optional<std::uint64_t> max_bytes = {};          ///< In place of the cache's own cap.
  std::optional<std::chrono::seconds> unused_for = {};  ///< Also removes the entries not used for this long.
};

/// What an operation removed, exported or imported.
struct CacheTally {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t left_alone = 0;  ///< Entries passed over: of a newer format or, in an export, not sound.
};

/// A cache folder. Every method is safe beside other threads and processes that use the same folder.
class DYNJIT_API Cache {
 public:
  /// The one that kernels use: DYNJIT_CACHE_DIR, else $XDG_CACHE_HOME/dynjit, else ~/.cache/dynjit.
  Cache();
  Cache(std::filesystem::path folder, std::uint64_t max_bytes);

  const std::filesystem::path& folder() const { return folder_; }
  std::uint64_t max_bytes() const { return max_bytes_; }

  /// Reads descriptions only, so damage inside a section goes unseen. Sorted by robot, algorithm, key and variant.
  std::vector<CacheEntry> list(const CacheFilter& filter = {}) const;
  /// Like `list`, but checks every byte.
  std::vector<CacheEntry> verify(const CacheFilter& filter = {}) const;
  /// The checked bytes of one section of a listed entry.
  std::string read(const CacheEntry& entry, const std::string& section) const;

  /// Removes damaged and untrusted entries and what killed processes left, then the least recently used above the cap.
  CacheTally prune(const CachePruning& pruning = {}) const;
  /// Removes the matching entries. Files that dynjit did not write stay.
  CacheTally clear(const CacheFilter& filter = {}) const;

  /// Writes the matching entries to one file. It may replace a bundle, but no other file.
  CacheTally export_bundle(const std::filesystem::path& file, const CacheFilter& filter = {}) const;
  /// Checks the whole bundle, then adds its entries. A bundle holds code: import only those that you trust.
  CacheTally import_bundle(const std::filesystem::path& file) const;

 private:
  std::filesystem::path folder_;
  std::uint64_t max_bytes_;
};

/// Reads a size such as "1048576", "500M" or "1.5 GiB". K, M, G and T are powers of 1024.
DYNJIT_API std::uint64_t parse_byte_size(const std::string& text);

}  // namespace dynjit
