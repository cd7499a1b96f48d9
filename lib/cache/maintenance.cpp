// The public class Cache. A user asked for these operations, so unlike the Store's they report failure.
#include <algorithm>
#include <tuple>

#include "cache/folder.hpp"
#include "cache/store.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

using cache::Address;
using cache::File;
using cache::Folder;
using cache::Item;
using cache::OpenEntry;
using cache::Unusable;

enum class Depth { manifest, every_byte };

struct Inspected {
  Item item;
  CacheEntry entry;
};

/// Nothing if the file has gone meanwhile.
std::optional<CacheEntry> inspect(const Folder& folder, const Item& item, Depth depth) {
  const cache::Key& key = item.address.key;
  CacheEntry entry{key.hash().hex(), item.address.variant, key.identity.hex(), key.generator.hex(),
                   item.path,        item.bytes,           item.last_used};
  try {
    const std::optional<OpenEntry> opened = folder.open(item.address);
    if (!opened) return std::nullopt;
    const cache::Manifest& manifest = opened->reader().manifest();
    entry.description = manifest.description;
    for (const cache::SectionRecord& section : manifest.sections) {
      entry.sections.push_back({section.name, section.bytes, section.checksum.hex()});
    }
    if (depth == Depth::every_byte) opened->reader().read();
  } catch (const Unusable& fault) {
    entry.state = fault.state();
    entry.problem = fault.what();
  } catch (const Error& error) {
    entry.state = CacheState::unreadable;
    entry.problem = error.what();
  }
  return entry;
}

std::string checked_key_prefix(std::string prefix) {
  for (char& c : prefix) c = c >= 'A' && c <= 'F' ? static_cast<char>(c - 'A' + 'a') : c;
  if (prefix.size() > 32 || prefix.find_first_not_of("0123456789abcdef") != std::string::npos) {
    fail(Code::invalid_argument,
         "{} cannot begin a key, which is 32 hexadecimal digits; `dynjit cache list` shows them", in_quotes(prefix));
  }
  return prefix;
}

bool matches(const CacheDescription& description, const CacheFilter& filter) {
  const auto allows = [](const std::string& wanted, const std::string& value) {
    return wanted.empty() || wanted == value;
  };
  return allows(filter.robot, description.robot) && allows(filter.algorithm, description.algorithm) &&
         allows(filter.architecture, description.architecture);
}

std::vector<Inspected> select(const Folder& folder, const CacheFilter& filter, Depth depth) {
  const std::string prefix = checked_key_prefix(filter.key_prefix);
  std::vector<Inspected> selected;
  for (Item& item : folder.items()) {
    if (item.kind != Item::Kind::entry || !item.address.key.hash().hex().starts_with(prefix)) continue;
    std::optional<CacheEntry> entry = inspect(folder, item, depth);
    if (entry && matches(entry->description, filter)) selected.push_back({std::move(item), std::move(*entry)});
  }
  const auto order = [](const CacheEntry& entry) {
    return std::tie(entry.description.robot, entry.description.algorithm, entry.key, entry.variant);
  };
  std::sort(selected.begin(), selected.end(),
            [&](const Inspected& a, const Inspected& b) { return order(a.entry) < order(b.entry); });
  return selected;
}

std::vector<CacheEntry> entries_of(std::vector<Inspected> selected) {
  std::vector<CacheEntry> entries;
  entries.reserve(selected.size());
  for (Inspected& inspected : selected) entries.push_back(std::move(inspected.entry));
  return entries;
}

void refuse_to_replace_other_files(const std::filesystem::path& path) {
  const std::optional<File> existing = File::open_to_read(path, File::Links::follow);
  const std::string start = existing ? existing->read(0, cache::kBundleMagic.size()) : "";
  if (!start.empty() && start != cache::kBundleMagic) {
    fail(Code::io, "'{}' exists and is not a bundle; export to another name, or remove it first", path.native());
  }
}

/// So that an export to a link replaces the file behind it, not the link.
std::filesystem::path behind_links(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  return error ? path : resolved;
}

}  // namespace

Cache::Cache() {
  cache::Settings settings = cache::Settings::from_environment();
  folder_ = std::move(settings.folder);
  max_bytes_ = settings.max_bytes;
}

Cache::Cache(std::filesystem::path folder, std::uint64_t max_bytes)
    : folder_(std::move(folder)), max_bytes_(max_bytes) {}

std::vector<CacheEntry> Cache::list(const CacheFilter& filter) const {
  return entries_of(select(Folder(folder_), filter, Depth::manifest));
}

std::vector<CacheEntry> Cache::verify(const CacheFilter& filter) const {
  return entries_of(select(Folder(folder_), filter, Depth::every_byte));
}

std::string Cache::read(const CacheEntry& entry, const std::string& section) const {
  const std::optional<Hash> identity = cache::hash_from_hex(entry.identity);
  const std::optional<Hash> generator = cache::hash_from_hex(entry.generator);
  if (!identity || !generator || !cache::is_label(entry.variant)) {
    fail(Code::invalid_argument, "this is no entry of a cache; pass one that Cache::list returned");
  }
  try {
    const std::optional<OpenEntry> opened = Folder(folder_).open({{*identity, *generator}, entry.variant});
    if (!opened) fail(Code::io, "entry {} {} is no longer in the cache", entry.key, entry.variant);
    cache::Entry content = opened->reader().read();
    if (const auto found = content.sections.find(section); found != content.sections.end()) {
      return std::move(found->second);
    }
    std::vector<std::string> names;
    names.reserve(content.sections.size());
    for (const auto& [name, bytes] : content.sections) names.push_back(name);
    fail(Code::unknown_name, "entry {} {} has no section {}; it has {}", entry.key, entry.variant, in_quotes(section),
         names.empty() ? "none" : joined(names));
  } catch (const Unusable& fault) {
    fail(Code::io, "cannot use entry {} {}: {}; compile the kernel again", entry.key, entry.variant, fault.what());
  }
}

CacheTally Cache::prune(const CachePruning& pruning) const {
  const Folder folder(folder_);
  const auto now = std::chrono::system_clock::now();
  CacheTally tally;
  for (const auto& [item, entry] : select(folder, {}, Depth::every_byte)) {
    const auto idle = std::chrono::floor<std::chrono::seconds>(now - entry.last_used);
    const bool useless = entry.state == CacheState::damaged || entry.state == CacheState::untrusted;
    if (entry.state == CacheState::newer_format) {
      ++tally.left_alone;
    } else if (useless || (pruning.unused_for && idle >= *pruning.unused_for)) {
      Folder::remove(item, tally);
    }
  }
  const CacheTally trimmed = folder.trim(pruning.max_bytes.value_or(max_bytes_));
  tally.entries += trimmed.entries;
  tally.bytes += trimmed.bytes;
  return tally;
}

CacheTally Cache::clear(const CacheFilter& filter) const {
  const Folder folder(folder_);
  const std::vector<Inspected> selected = select(folder, filter, Depth::manifest);
  CacheTally tally = folder.trim(std::numeric_limits<std::uint64_t>::max());
  for (const Inspected& inspected : selected) Folder::remove(inspected.item, tally);
  return tally;
}

CacheTally Cache::export_bundle(const std::filesystem::path& file, const CacheFilter& filter) const {
  if (file.empty()) fail(Code::invalid_argument, "the bundle needs a file name");
  const Folder folder(folder_);
  const std::vector<Inspected> selected = select(folder, filter, Depth::manifest);
  refuse_to_replace_other_files(file);

  cache::BundleWriter bundle(behind_links(file));
  CacheTally tally;
  for (const auto& [item, entry] : selected) {
    std::string encoded;
    try {
      const std::optional<OpenEntry> opened = folder.open(item.address);
      if (opened) encoded = cache::encode_entry(item.address, opened->reader().read());
    } catch (const Unusable&) {
      ++tally.left_alone;
    }
    if (encoded.empty()) continue;
    bundle.add(encoded);
    ++tally.entries;
    tally.bytes += encoded.size();
  }
  if (tally.entries == 0) {
    fail(Code::invalid_argument, "nothing to export: no sound entry of '{}' matches; `dynjit compile` adds entries",
         folder_.native());
  }
  bundle.publish();
  return tally;
}

CacheTally Cache::import_bundle(const std::filesystem::path& file) const {
  const Folder folder(folder_);
  const std::optional<File> bundle = File::open_to_read(file, File::Links::follow);
  if (!bundle) cache::fail_io("open", file, ENOENT);

  CacheTally tally;
  std::vector<Address> imported;
  try {
    const std::vector<cache::EntryReader> readers = cache::read_bundle(*bundle);
    std::uint64_t total = 0;
    for (const cache::EntryReader& reader : readers) total += reader.size();
    if (total > max_bytes_) {
      fail(Code::limit_exceeded, "'{}' holds {} bytes, and the cache's cap is {}; raise DYNJIT_CACHE_MAX_BYTES",
           file.native(), total, max_bytes_);
    }
    for (const cache::EntryReader& reader : readers) {
      const Address& address = reader.manifest().address;
      const std::string encoded = cache::encode_entry(address, reader.read());
      if (folder.publish(address, encoded)) {
        imported.push_back(address);
        tally.bytes += encoded.size();
      } else {
        ++tally.left_alone;
      }
    }
  } catch (const Unusable& fault) {
    const bool newer = fault.state() == CacheState::newer_format;
    fail(newer ? Code::unsupported : Code::io, "cannot import '{}': {}; {}", file.native(), fault.what(),
         newer ? "upgrade dynjit, or export with this release" : "make it again with `dynjit cache export`");
  }
  tally.entries = imported.size();
  folder.trim(max_bytes_, imported);
  return tally;
}

}  // namespace dynjit
