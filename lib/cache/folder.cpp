#include "cache/folder.hpp"

#include <unistd.h>

#include <algorithm>

#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::cache {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kShardDigits = 2;

bool has_hex_digits(std::string_view text, std::size_t count) {
  return text.size() == count && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::vector<std::string_view> split_at_dots(std::string_view name) {
  std::vector<std::string_view> parts;
  for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
    parts.push_back(name.substr(0, dot));
    name.remove_prefix(dot + 1);
  }
  parts.push_back(name);
  return parts;
}

std::optional<Item> item_named(std::string_view name) {
  const std::vector<std::string_view> parts = split_at_dots(name);
  if (parts.size() < 4 || !is_label(parts[2]) || parts[3] != "entry") return std::nullopt;
  const std::optional<Hash> identity = hash_from_hex(parts[0]);
  const std::optional<Hash> generator = hash_from_hex(parts[1]);
  const bool is_entry = parts.size() == 4;
  const bool is_lock = parts.size() == 5 && parts[4] == "lock";
  const bool is_pending = parts.size() == 6 && has_hex_digits(parts[4], 16) && parts[5] == "tmp";
  if (!identity || !generator || !(is_entry || is_lock || is_pending)) return std::nullopt;
  return Item{is_entry ? Item::Kind::entry : Item::Kind::claim, {{*identity, *generator}, std::string(parts[2])}};
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator(); it.increment(error)) {
    names.push_back(it->path().filename());
  }
  if (error && error != std::errc::no_such_file_or_directory) fail_io("list", folder, error.value());
  return names;
}

/// Adds the items of a shard whose names begin with `prefix`. A link, or another user's private shard, holds none.
void add_items(const fs::path& shard, std::string_view prefix, std::vector<Item>& items) {
  struct stat status {};
  if (lstat(shard.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return;
  if (status.st_uid != geteuid() && access(shard.c_str(), R_OK | X_OK) != 0) return;
  for (const std::string& name : names_in(shard)) {
    std::optional<Item> item = name.starts_with(prefix) ? item_named(name) : std::nullopt;
    if (!item) continue;
    item->path = shard / name;
    if (lstat(item->path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    item->bytes = status.st_size;
    const std::int64_t seconds = std::clamp<std::int64_t>(status.st_mtim.tv_sec, 0, std::int64_t{1} << 33);
    item->last_used += std::chrono::seconds(seconds) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
    items.push_back(std::move(*item));
  }
}

void sort_by_use(std::vector<Item>& items) {
  std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
    return a.last_used != b.last_used ? a.last_used > b.last_used : a.path < b.path;
  });
}

bool holds_newer_format(const fs::path& path) {
  try {
    const std::optional<File> file = File::open_to_read(path, File::Links::refuse);
    return file && is_newer_entry(*file);
  } catch (const Error&) {
    return false;  // What cannot be read is of no use to a later release either.
  }
}

/// An entry is code, and checksums stop accidents but not forgery. Judging the open file, rather than the folders
/// above it, leaves no moment in which to swap it.
EntryReader trusted_reader(const File& file) {
  const struct stat status = file.status();
  const bool foreign = status.st_uid != geteuid() && status.st_uid != 0;
  if (foreign || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw Unusable(CacheState::untrusted, foreign ? "it belongs to another user" : "other users may write to it");
  }
  return {file, 0, static_cast<std::uint64_t>(status.st_size)};
}

}  // namespace

OpenEntry::OpenEntry(File file, const Address& address) : file_(std::move(file)), reader_(trusted_reader(file_)) {
  if (reader_.manifest().address != address) throw Unusable(CacheState::damaged, "it has another entry's name");
}

Folder::Folder(fs::path root) : root_(std::move(root)) {
  if (root_.empty()) fail(Code::io, "there is no cache folder, since neither DYNJIT_CACHE_DIR nor HOME is set");
}

fs::path Folder::shard_of(const Hash& identity) const { return root_ / identity.hex().substr(0, kShardDigits); }

fs::path Folder::path_of(const Address& address) const {
  if (!is_label(address.variant)) fail(Code::internal, "{} cannot name a cache variant", in_quotes(address.variant));
  const Key& key = address.key;
  return shard_of(key.identity) /
         fmt::format("{}.{}.{}.entry", key.identity.hex(), key.generator.hex(), address.variant);
}

void Folder::make_shard(const Hash& identity) const {
  const fs::path shard = shard_of(identity);
  make_private_folders(shard);
  struct stat status {};
  if (lstat(shard.c_str(), &status) != 0) fail_io("examine", shard, errno);
  if (!S_ISDIR(status.st_mode)) fail_io("write in", shard, ENOTDIR);
  if (status.st_uid != geteuid()) fail(Code::io, "'{}' belongs to another user", shard.native());
}

std::optional<OpenEntry> Folder::open(const Address& address) const {
  std::optional<File> file = File::open_to_read(path_of(address), File::Links::refuse);
  if (!file) return std::nullopt;
  return std::optional<OpenEntry>(std::in_place, std::move(*file), address);
}

bool Folder::publish(const Address& address, std::string_view encoded) const {
  const fs::path path = path_of(address);
  if (holds_newer_format(path)) return false;
  make_shard(address.key.identity);
  PendingFile file(path, 0600);
  file.append(encoded);
  file.publish();
  return true;
}

std::optional<Claim> Folder::try_claim(const Address& address) const {
  make_shard(address.key.identity);
  return Claim::try_take(path_of(address) += ".lock");
}

std::vector<Item> Folder::items() const {
  std::vector<Item> items;
  for (const std::string& name : names_in(root_)) {
    if (has_hex_digits(name, kShardDigits)) add_items(root_ / name, name, items);
  }
  sort_by_use(items);
  return items;
}

std::vector<Item> Folder::items(const Hash& identity) const {
  std::vector<Item> items;
  add_items(shard_of(identity), identity.hex(), items);
  sort_by_use(items);
  return items;
}

void Folder::remove(const Item& entry, CacheTally& tally) {
  if (holds_newer_format(entry.path)) {
    ++tally.left_alone;
  } else if (unlink(entry.path.c_str()) == 0) {
    ++tally.entries;
    tally.bytes += entry.bytes;
  } else if (errno != ENOENT) {
    fail_io("remove", entry.path, errno);
  }
}

CacheTally Folder::trim(std::uint64_t max_bytes, const std::vector<Address>& spared) const {
  CacheTally tally;
  std::vector<Item> entries;
  std::uint64_t total = 0;
  for (Item& item : items()) {
    if (item.kind == Item::Kind::entry) {
      total += item.bytes;
      entries.push_back(std::move(item));
    } else if (Claim::remove_if_abandoned(item.path)) {
      tally.bytes += item.bytes;
    }
  }
  if (total <= max_bytes) return tally;

  // Newer entries cannot be removed, so counting them could push out all of ours.
  tally.left_alone = std::erase_if(entries, [&](const Item& entry) {
    const bool newer = holds_newer_format(entry.path);
    if (newer) total -= entry.bytes;
    return newer;
  });
  for (auto entry = entries.rbegin(); entry != entries.rend() && total > max_bytes; ++entry) {
    if (std::find(spared.begin(), spared.end(), entry->address) != spared.end()) continue;
    remove(*entry, tally);
    total -= entry->bytes;
  }
  return tally;
}

}  // namespace dynjit::cache
