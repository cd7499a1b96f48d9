#include "cache/store.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

#include "cache/folder.hpp"
#include "support/fail.hpp"
#include "support/interrupt.hpp"
#include "support/log.hpp"

namespace dynjit::cache {
namespace {

constexpr auto kPollInterval = std::chrono::milliseconds(10);

bool is_first_trouble(const std::filesystem::path& folder) {
  struct Troubled {
    std::mutex mutex;
    std::set<std::string> folders;
  };
  static auto* const troubled = new Troubled;  // Leaked, since kernels may be prepared while statics are destroyed.
  const std::lock_guard lock(troubled->mutex);
  return troubled->folders.insert(folder).second;
}

/// Runs `action` on the folder. If the disk fails it, warns once and gives an empty result.
template <class Action>
std::invoke_result_t<Action, const Folder&> tolerating_the_disk(const Settings& settings, const Action& action) {
  try {
    return action(Folder(settings.folder));
  } catch (const Error& error) {
    if (error.code() == Code::internal) throw;
    log(is_first_trouble(settings.folder) ? LogLevel::warning : LogLevel::debug,
        "kernel cache: {}. Kernels may be compiled again in each run; {}.", error.what(),
        error.code() == Code::limit_exceeded ? "DYNJIT_CACHE_MAX_BYTES sets the cap"
                                             : "set DYNJIT_CACHE_DIR to a folder of your own with room in it");
    return {};
  }
}

/// The entry, if it is sound and its manifest is `wanted`.
template <class Predicate>
std::optional<Entry> load_if(const Settings& settings, const Address& address, const Predicate& wanted) {
  return tolerating_the_disk(settings, [&](const Folder& folder) -> std::optional<Entry> {
    try {
      const std::optional<OpenEntry> opened = folder.open(address);
      if (!opened || !wanted(opened->reader().manifest())) return std::nullopt;
      Entry entry = opened->reader().read();
      opened->file().touch();
      return entry;
    } catch (const Unusable& fault) {
      const std::string message = fmt::format("ignoring '{}': {}", folder.path_of(address).native(), fault.what());
      if (fault.state() == CacheState::untrusted) throw Error(Code::io, message);
      log(LogLevel::info, "kernel cache: {}", message);
      return std::nullopt;
    }
  });
}

/// Nothing if patience runs out. Polls, because a blocking lock cannot time out without a signal.
std::optional<Claim> wait_for_claim(const Folder& folder, const Address& address, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (bool first = true;; first = false) {
    if (std::optional<Claim> claim = folder.try_claim(address)) return claim;
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    if (first) log(LogLevel::info, "kernel cache: waiting for another builder of {}", address.key.hash().hex());
    throw_if_interrupted();
    std::this_thread::sleep_for(kPollInterval);
  }
}

std::vector<Address> entry_addresses(const std::vector<Item>& items) {
  std::vector<Address> addresses;
  for (const Item& item : items) {
    if (item.kind == Item::Kind::entry) addresses.push_back(item.address);
  }
  return addresses;
}

}  // namespace

std::optional<Entry> Store::find(const Address& address) const {
  return load_if(settings_, address, [](const Manifest&) { return true; });
}

Fetched Store::get_or_build(const Address& address, const std::function<Entry()>& build) const {
  if (std::optional<Entry> entry = find(address)) return {std::move(*entry), true};
  if (settings_.max_bytes == 0) return {build(), false};

  const std::optional<Claim> claim = tolerating_the_disk(
      settings_, [&](const Folder& folder) { return wait_for_claim(folder, address, settings_.patience); });
  if (std::optional<Entry> entry = find(address)) return {std::move(*entry), true};

  Fetched built{build(), false};
  replace(address, built.entry);
  return built;
}

bool Store::replace(const Address& address, const Entry& entry) const {
  if (settings_.max_bytes == 0) return false;
  const bool kept = tolerating_the_disk(settings_, [&](const Folder& folder) {
    const std::string encoded = encode_entry(address, entry);
    if (encoded.size() > settings_.max_bytes) {
      fail(Code::limit_exceeded, "an entry of {} bytes does not fit under the cap of {}", encoded.size(),
           settings_.max_bytes);
    }
    return folder.publish(address, encoded);
  });
  // Also after a failure: what killed writers left may be what fills the disk.
  tolerating_the_disk(settings_, [&](const Folder& folder) { return folder.trim(settings_.max_bytes, {address}); });
  return kept;
}

std::vector<std::string> Store::variants(const Key& key) const {
  std::vector<std::string> variants;
  for (Address& address : with_identity(key.identity)) {
    if (address.key == key) variants.push_back(std::move(address.variant));
  }
  std::sort(variants.begin(), variants.end());
  return variants;
}

std::vector<Address> Store::with_identity(const Hash& identity) const {
  return tolerating_the_disk(settings_, [&](const Folder& folder) { return entry_addresses(folder.items(identity)); });
}

std::vector<Address> Store::all() const {
  return tolerating_the_disk(settings_, [](const Folder& folder) { return entry_addresses(folder.items()); });
}

std::optional<Entry> Store::find_if_section(const Address& address, std::string_view section, const Hash& hash) const {
  return load_if(settings_, address, [&](const Manifest& manifest) {
    return std::any_of(manifest.sections.begin(), manifest.sections.end(),
                       [&](const SectionRecord& record) { return record.name == section && record.checksum == hash; });
  });
}

std::optional<Entry> Store::find_by_section(std::string_view section, const Hash& hash) const {
  for (const Address& address : all()) {
    if (std::optional<Entry> entry = find_if_section(address, section, hash)) return entry;
  }
  return std::nullopt;
}

}  // namespace dynjit::cache
