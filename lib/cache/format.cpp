#include "cache/format.hpp"

#include <set>

#include "support/fail.hpp"

namespace dynjit::cache {
namespace {

constexpr std::size_t kWordBytes = 8;
constexpr std::size_t kPreambleBytes = 16;
constexpr std::size_t kHeaderBytes = kPreambleBytes + 3 * kWordBytes;
constexpr std::uint64_t kLargestManifest = std::uint64_t{1} << 20;
constexpr std::uint64_t kLargestEntry = std::uint64_t{1} << 30;

template <class... Args>
[[noreturn]] void damaged(fmt::format_string<Args...> format, Args&&... args) {
  throw Unusable(CacheState::damaged, fmt::format(format, std::forward<Args>(args)...));
}

/// Little-endian.
std::string word_bytes(std::uint64_t word) {
  std::string bytes;
  for (std::size_t i = 0; i < kWordBytes; ++i) bytes += static_cast<char>(word >> (8 * i));
  return bytes;
}

std::uint64_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t word = 0;
  for (std::size_t i = 0; i < kWordBytes; ++i) {
    word |= std::uint64_t{static_cast<unsigned char>(bytes.at(offset + i))} << (8 * i);
  }
  return word;
}

/// Every format, ever, starts this way. The version's complement follows it, so damage cannot pass for a newer format.
std::string preamble(std::string_view magic, std::uint32_t version) {
  return std::string(magic) + word_bytes(std::uint64_t{~version} << 32 | version);
}

/// 0 if the bytes do not start with a sound preamble.
std::uint32_t version_of(std::string_view bytes, std::string_view magic) {
  if (bytes.size() < kPreambleBytes) return 0;
  const auto version = static_cast<std::uint32_t>(word_at(bytes, magic.size()));
  return bytes.starts_with(preamble(magic, version)) ? version : 0;
}

void check_preamble(std::string_view bytes, std::string_view magic, std::string_view what) {
  const std::uint32_t version = version_of(bytes, magic);
  if (version == 0) damaged("it does not begin as a dynjit {} does", what);
  if (version > kFormatVersion) {
    throw Unusable(CacheState::newer_format,
                   fmt::format("it has format {}, and this release reads up to {}", version, kFormatVersion));
  }
}

}  // namespace

std::string encode_entry(const Address& address, const Entry& entry) {
  Manifest manifest{address, entry.description, {}};
  std::uint64_t size = kHeaderBytes;
  for (const auto& [name, bytes] : entry.sections) {
    manifest.sections.push_back({name, bytes.size(), Hash::of(bytes)});
    size += bytes.size();
  }
  const std::string text = manifest_text(manifest);
  size += text.size();
  if (text.size() > kLargestManifest || size > kLargestEntry) {
    fail(Code::limit_exceeded, "an entry of {} bytes with a manifest of {} is past the limits of {} and {}", size,
         text.size(), kLargestEntry, kLargestManifest);
  }

  const Hash checksum = Hash::of(text);
  std::string encoded = preamble(kEntryMagic, kFormatVersion);
  encoded.reserve(size);
  encoded += word_bytes(text.size()) + word_bytes(checksum.high) + word_bytes(checksum.low) + text;
  for (const auto& [name, bytes] : entry.sections) encoded += bytes;
  return encoded;
}

bool is_newer_entry(const File& file) { return version_of(file.read(0, kPreambleBytes), kEntryMagic) > kFormatVersion; }

EntryReader::EntryReader(const File& file, std::uint64_t offset, std::uint64_t size) : file_(&file), size_(size) {
  const std::string header = file.read(offset, std::min<std::uint64_t>(size, kHeaderBytes));
  check_preamble(header, kEntryMagic, "cache entry");
  if (header.size() < kHeaderBytes) damaged("it is cut short in its header");
  if (size > kLargestEntry) damaged("it has {} bytes, past the limit of {}", size, kLargestEntry);

  const std::uint64_t manifest_bytes = word_at(header, kPreambleBytes);
  if (manifest_bytes > kLargestManifest) damaged("its manifest is past the limit of {} bytes", kLargestManifest);
  if (manifest_bytes > size - kHeaderBytes) damaged("it is cut short in its manifest");
  const std::string text = file.read(offset + kHeaderBytes, manifest_bytes);
  const Hash checksum{word_at(header, kPreambleBytes + kWordBytes), word_at(header, kPreambleBytes + 2 * kWordBytes)};
  if (Hash::of(text) != checksum) damaged("its manifest fails its checksum");
  manifest_ = parse_manifest(text);

  sections_offset_ = offset + kHeaderBytes + manifest_bytes;
  std::uint64_t left = size - kHeaderBytes - manifest_bytes;
  for (const SectionRecord& section : manifest_.sections) {
    if (section.bytes > left) damaged("it is cut short in its section '{}'", section.name);
    left -= section.bytes;
  }
  if (left != 0) damaged("{} stray bytes follow its last section", left);
}

Entry EntryReader::read() const {
  Entry entry{manifest_.description, {}};
  std::uint64_t offset = sections_offset_;
  for (const SectionRecord& section : manifest_.sections) {
    std::string bytes = file_->read(offset, section.bytes);
    if (Hash::of(bytes) != section.checksum) damaged("its section '{}' fails its checksum", section.name);
    entry.sections.emplace(section.name, std::move(bytes));
    offset += section.bytes;
  }
  return entry;
}

BundleWriter::BundleWriter(const std::filesystem::path& path) : file_(path, 0644) {
  file_.append(preamble(kBundleMagic, kFormatVersion));
}

void BundleWriter::add(std::string_view encoded_entry) {
  file_.append(word_bytes(encoded_entry.size()));
  file_.append(encoded_entry);
  ++count_;
}

void BundleWriter::publish() {
  file_.append(word_bytes(0) + word_bytes(count_));
  file_.publish();
}

std::vector<EntryReader> read_bundle(const File& file) {
  const auto size = static_cast<std::uint64_t>(file.status().st_size);
  check_preamble(file.read(0, kPreambleBytes), kBundleMagic, "bundle");
  std::uint64_t offset = kPreambleBytes;
  const auto next_word = [&] {
    const std::string bytes = file.read(offset, kWordBytes);
    offset += kWordBytes;
    if (bytes.size() < kWordBytes || offset > size) damaged("it is cut short");
    return word_at(bytes, 0);
  };

  std::vector<EntryReader> entries;
  std::set<std::string> addresses;
  while (const std::uint64_t entry_bytes = next_word()) {
    if (entry_bytes > size - offset) damaged("it is cut short");
    const std::size_t number = entries.size() + 1;
    try {
      entries.emplace_back(file, offset, entry_bytes).read();
    } catch (const Unusable& fault) {
      throw Unusable(fault.state(), fmt::format("entry {}: {}", number, fault.what()));
    }
    const Address& address = entries.back().manifest().address;
    if (!addresses.insert(address.key.hash().hex() + address.variant).second) {
      damaged("entry {} repeats an earlier one", number);
    }
    offset += entry_bytes;
  }
  if (next_word() != entries.size()) damaged("it does not hold as many entries as it says");
  if (offset != size) damaged("{} stray bytes follow its end", size - offset);
  return entries;
}

}  // namespace dynjit::cache
