#include "cache/manifest.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::cache {
namespace {

using nlohmann::json;

constexpr int kDeepestDetails = 32;
constexpr std::size_t kLongestField = 4096;

constexpr std::array<std::pair<const char*, std::string Description::*>, 6> kTextFields = {{
    {"robot", &Description::robot},
    {"algorithm", &Description::algorithm},
    {"precision", &Description::precision},
    {"tier", &Description::tier},
    {"architecture", &Description::architecture},
    {"compiler", &Description::compiler},
}};

[[noreturn]] void bad_field(std::string_view name) {
  throw Unusable(CacheState::damaged, fmt::format("the field '{}' of its manifest is missing or malformed", name));
}

bool is_hex(std::string_view digits) { return digits.find_first_not_of("0123456789abcdef") == std::string_view::npos; }

std::uint64_t hex_value(std::string_view digits) {
  std::uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return value;
}

/// JSON strings must be Unicode, and a robot's name need not be.
std::string percent_encoded(std::string_view bytes) {
  std::string text;
  for (const char c : bytes) {
    const bool plain = c >= ' ' && c <= '~' && c != '%';
    text += plain ? std::string(1, c) : fmt::format("%{:02x}", static_cast<unsigned char>(c));
  }
  return text;
}

/// Printing JSON recurses, so its depth is bounded on the way in.
bool is_shallow(const json& value, int levels) {
  if (!value.is_structured()) return true;
  return levels > 0 &&
         std::all_of(value.begin(), value.end(), [&](const json& child) { return is_shallow(child, levels - 1); });
}

bool is_valid_details(const json& details) { return details.is_object() && is_shallow(details, kDeepestDetails); }

const json& member(const json& object, const char* name, json::value_t type) {
  const auto found = object.find(name);
  if (found == object.end() || found->type() != type) bad_field(name);
  return *found;
}

const std::string& string_member(const json& object, const char* name) {
  return member(object, name, json::value_t::string).get_ref<const std::string&>();
}

std::string bytes_member(const json& object, const char* name) {
  const std::string_view text = string_member(object, name);
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      bytes += text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    if (digits.size() != 2 || !is_hex(digits)) bad_field(name);
    bytes += static_cast<char>(hex_value(digits));
    i += 2;
  }
  if (bytes.size() > kLongestField) bad_field(name);
  return bytes;
}

const std::string& label_member(const json& object, const char* name) {
  const std::string& label = string_member(object, name);
  if (!is_label(label)) bad_field(name);
  return label;
}

Hash hash_member(const json& object, const char* name) {
  const std::optional<Hash> hash = hash_from_hex(string_member(object, name));
  if (!hash) bad_field(name);
  return *hash;
}

}  // namespace

std::optional<Hash> hash_from_hex(std::string_view digits) {
  if (digits.size() != 32 || !is_hex(digits)) return std::nullopt;
  return Hash{hex_value(digits.substr(0, 16)), hex_value(digits.substr(16))};
}

std::string manifest_text(const Manifest& manifest) {
  const std::string& details_text = manifest.description.details;
  json details = details_text.empty() ? json::object() : json::parse(details_text, nullptr, false);
  if (!is_valid_details(details)) {
    fail(Code::internal, "a cache entry's details must be a JSON object at most {} deep, not {}", kDeepestDetails,
         in_quotes(details_text));
  }
  json root = {{"identity", manifest.address.key.identity.hex()},
               {"generator", manifest.address.key.generator.hex()},
               {"variant", manifest.address.variant},
               {"details", std::move(details)},
               {"sections", json::array()}};
  for (const auto& [name, field] : kTextFields) {
    root[name] = percent_encoded(std::string_view(manifest.description.*field).substr(0, kLongestField));
  }
  for (const SectionRecord& section : manifest.sections) {
    if (!is_label(section.name)) fail(Code::internal, "{} cannot name a cache section", in_quotes(section.name));
    root["sections"].push_back(
        {{"name", section.name}, {"bytes", section.bytes}, {"checksum", section.checksum.hex()}});
  }
  return root.dump();
}

Manifest parse_manifest(std::string_view text) {
  const json root = json::parse(text, nullptr, false);
  if (!root.is_object()) throw Unusable(CacheState::damaged, "its manifest is not a JSON object");

  Manifest manifest;
  manifest.address.key = {hash_member(root, "identity"), hash_member(root, "generator")};
  manifest.address.variant = label_member(root, "variant");
  for (const auto& [name, field] : kTextFields) manifest.description.*field = bytes_member(root, name);

  const json& details = member(root, "details", json::value_t::object);
  if (!is_valid_details(details)) bad_field("details");
  manifest.description.details = details.dump();

  for (const json& section : member(root, "sections", json::value_t::array)) {
    const std::string& name = label_member(section, "name");
    if (!manifest.sections.empty() && name <= manifest.sections.back().name) bad_field("sections");
    const auto bytes = member(section, "bytes", json::value_t::number_unsigned).get<std::uint64_t>();
    manifest.sections.push_back({name, bytes, hash_member(section, "checksum")});
  }
  return manifest;
}

}  // namespace dynjit::cache
