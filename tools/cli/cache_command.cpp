#include "cache_command.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "dynjit/cache.hpp"
#include "messages.hpp"
#include "terminal.hpp"

namespace dynjit::cli {
namespace {

constexpr std::size_t kKeyDigitsListed = 12;

struct CacheRequest {
  CacheFilter filter;
  bool json = false;
  std::string variant;
  std::string section;
  bool tuning = false;
  std::string max_size;
  std::optional<unsigned> unused_days;
  std::string bundle;
};

std::string cache_cell(std::string_view text) {
  constexpr std::size_t kWidest = 48;
  if (text.size() <= kWidest) return text.empty() ? "-" : printable(text);
  std::size_t kept = kWidest - 3;
  while (kept > 0 && (text[kept] & 0xC0) == 0x80) --kept;  // Keeps UTF-8 whole.
  return printable(text.substr(0, kept)) + "...";
}

std::string last_use_in_utc(const CacheEntry& entry) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(entry.last_used);
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}Z", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday, utc.tm_hour,
                     utc.tm_min, utc.tm_sec);
}

const char* cache_state_name(CacheState state) {
  constexpr std::array kNames = {"ok", "damaged", "newer_format", "untrusted", "unreadable"};
  return kNames.at(static_cast<std::size_t>(state));
}

std::string entries_and_size(std::uint64_t count, std::uint64_t bytes) {
  return fmt::format("{} {} ({})", count, count == 1 ? "entry" : "entries", in_binary_units(bytes));
}

bool is_tuning_record(const CacheEntry& entry) { return entry.variant.starts_with("tuning-"); }

JsonValue entry_details(const CacheEntry& entry) {
  return entry.description.details.empty() ? JsonValue::object() : JsonValue::parse(entry.description.details);
}

JsonValue entry_as_json(const CacheEntry& entry) {
  JsonValue sections = JsonValue::object();
  for (const CacheSection& section : entry.sections) {
    sections[section.name] = {{"bytes", section.bytes}, {"checksum", section.checksum}};
  }
  const CacheDescription& about = entry.description;
  return {{"key", entry.key},
          {"variant", entry.variant},
          {"state", cache_state_name(entry.state)},
          {"problem", entry.problem},
          {"robot", about.robot},
          {"algorithm", about.algorithm},
          {"precision", about.precision},
          {"tier", about.tier},
          {"architecture", about.architecture},
          {"compiler", about.compiler},
          {"identity", entry.identity},
          {"generator", entry.generator},
          {"path", entry.path.native()},
          {"bytes", entry.bytes},
          {"last_used", last_use_in_utc(entry)},
          {"sections", std::move(sections)},
          {"details", entry_details(entry)}};
}

void print_entries_as_json(const std::vector<CacheEntry>& entries) {
  JsonValue list = JsonValue::array();
  for (const CacheEntry& entry : entries) list.push_back(entry_as_json(entry));
  print_json_value(list);
}

void list_cache(const CacheRequest& request) {
  const Cache cache;
  const std::vector<CacheEntry> entries = cache.list(request.filter);
  if (request.json) return print_entries_as_json(entries);

  TextTable table = {{"key", "robot", "algorithm", "precision", "variant", "size", "last used"}};
  std::uint64_t bytes = 0;
  for (const CacheEntry& entry : entries) {
    const CacheDescription& about = entry.description;
    const bool sound = entry.state == CacheState::ok;
    table.push_back({entry.key.substr(0, kKeyDigitsListed),
                     sound ? cache_cell(about.robot) : fmt::format("({})", cache_state_name(entry.state)),
                     cache_cell(about.algorithm), cache_cell(about.precision), entry.variant,
                     in_binary_units(entry.bytes), last_use_in_utc(entry)});
    bytes += entry.bytes;
  }
  if (!entries.empty()) print_text_table(table);
  print_line("{} in {}; the cap is {}", entries_and_size(entries.size(), bytes), cache.folder().native(),
             in_binary_units(cache.max_bytes()));
}

/// The variants of the one key that the request names.
std::vector<CacheEntry> variants_to_show(const Cache& cache, const CacheRequest& request) {
  std::vector<CacheEntry> entries = cache.list(request.filter);
  const std::string& prefix = request.filter.key_prefix;
  if (entries.empty()) {
    fail(Code::unknown_name, "no entry matches the key {}; `dynjit cache list` shows what there is", prefix);
  }
  for (const CacheEntry& entry : entries) {
    if (entry.key == entries.front().key) continue;
    fail(Code::invalid_argument, "{} begins several keys, such as {} and {}; give more digits", prefix,
         entries.front().key, entry.key);
  }
  return entries;
}

std::string variant_names(const std::vector<CacheEntry>& entries) {
  std::string names;
  for (const CacheEntry& entry : entries) names += (names.empty() ? "" : ", ") + entry.variant;
  return names;
}

void print_entry_section(const Cache& cache, std::vector<CacheEntry> entries, const CacheRequest& request) {
  const auto lacks_it = [&](const CacheEntry& entry) {
    return std::none_of(entry.sections.begin(), entry.sections.end(),
                        [&](const CacheSection& section) { return section.name == request.section; });
  };
  // If none has it, reading the first explains why.
  const CacheEntry first = entries.front();
  std::erase_if(entries, lacks_it);
  if (entries.size() > 1) {
    fail(Code::invalid_argument, "several variants have a section '{}'; choose with --variant: {}", request.section,
         variant_names(entries));
  }
  const CacheEntry& entry = entries.empty() ? first : entries.front();
  std::string bytes = cache.read(entry, request.section);
  if ((request.section == "ptx" || request.section == "source") && bytes.ends_with('\0')) bytes.pop_back();
  if (bytes.find('\0') != std::string::npos && (request.json || isatty(STDOUT_FILENO) != 0)) {
    fail(Code::invalid_argument, "the section '{}' is binary; redirect it to a file, without --json", request.section);
  }
  if (!request.json) return write_result(bytes);
  print_json_value({{"key", entry.key}, {"variant", entry.variant}, {"section", request.section}, {"text", bytes}});
}

/// One row for each value, under its dotted path. A list of plain values stays on one row.
void add_detail_rows(const std::string& path, const JsonValue& value, TextTable& table) {
  const auto is_nested = [](const JsonValue& element) { return element.is_structured(); };
  if (value.is_object() || (value.is_array() && std::any_of(value.begin(), value.end(), is_nested))) {
    for (const auto& item : value.items()) {
      add_detail_rows(path.empty() ? item.key() : path + "." + item.key(), item.value(), table);
    }
  } else {
    table.push_back({printable(path), printable(value.is_string() ? value.get<std::string>() : value.dump())});
  }
}

void print_entry_description(const CacheEntry& entry) {
  JsonValue fields = entry_as_json(entry);
  fields.erase("sections");
  fields.erase("details");
  TextTable table;
  add_detail_rows("", fields, table);
  std::erase_if(table, [](const auto& row) { return row.back().empty(); });
  for (const CacheSection& section : entry.sections) {
    table.push_back({"section " + section.name, in_binary_units(section.bytes)});
  }
  add_detail_rows("", entry_details(entry), table);
  print_text_table(table);
}

void show_cache_key(const CacheRequest& request) {
  const Cache cache;
  std::vector<CacheEntry> entries = variants_to_show(cache, request);
  const std::string key = entries.front().key;
  const std::string known = variant_names(entries);
  std::erase_if(entries, [&](const CacheEntry& entry) {
    return (!request.variant.empty() && entry.variant != request.variant) ||
           (request.tuning && !is_tuning_record(entry));
  });
  if (entries.empty() && request.variant.empty()) {
    fail(Code::unknown_name, "key {} has no tuning record; `dynjit tune` makes one, on a GPU", key);
  }
  if (entries.empty()) {
    fail(Code::unknown_name, "key {} has no {} '{}'; its variants are {}", key,
         request.tuning ? "tuning record" : "variant", cache_cell(request.variant), known);
  }

  if (!request.section.empty()) return print_entry_section(cache, std::move(entries), request);
  if (request.json) {
    JsonValue shown = {{"key", key}, {"variants", JsonValue::array()}};
    for (const CacheEntry& entry : entries) shown["variants"].push_back(entry_as_json(entry));
    return print_json_value(shown);
  }
  for (const CacheEntry& entry : entries) {
    if (&entry != &entries.front()) write_result("\n");
    print_entry_description(entry);
  }
}

void verify_cache(const CacheRequest& request) {
  const std::vector<CacheEntry> entries = Cache().verify(request.filter);
  std::size_t sound = 0;
  std::size_t bad = 0;
  for (const CacheEntry& entry : entries) {
    if (entry.state == CacheState::ok) {
      ++sound;
      continue;
    }
    if (entry.state != CacheState::newer_format) ++bad;
    if (request.json) continue;
    print_line("{} {}: {}: {}", entry.key, entry.variant, cache_state_name(entry.state), entry.problem);
  }
  if (request.json) {
    print_entries_as_json(entries);
  } else {
    print_line("Sound entries: {} of {}", sound, entries.size());
  }
  flush_results();
  if (bad > 0) {
    fail(Code::io,
         "entries that cannot be used: {}. They are rebuilt when needed; `dynjit cache prune` removes damaged and "
         "untrusted ones now",
         bad);
  }
}

void print_cache_tally(const CacheRequest& request, std::string_view verb, const CacheTally& tally,
                       std::string_view why_left = "written by a newer dynjit") {
  if (request.json) {
    return print_json_value({{"entries", tally.entries}, {"bytes", tally.bytes}, {"left_alone", tally.left_alone}});
  }
  print_line("{} {}", verb, entries_and_size(tally.entries, tally.bytes));
  if (tally.left_alone > 0) print_line("Left {} alone: {}", tally.left_alone, why_left);
}

void prune_cache(const CacheRequest& request) {
  CachePruning pruning;
  if (!request.max_size.empty()) pruning.max_bytes = parse_byte_size(request.max_size);
  if (request.unused_days) pruning.unused_for = std::chrono::days(*request.unused_days);
  print_cache_tally(request, "Removed", Cache().prune(pruning));
}

void clear_cache(const CacheRequest& request) { print_cache_tally(request, "Removed", Cache().clear(request.filter)); }

void export_cache(const CacheRequest& request) {
  print_cache_tally(request, "Exported", Cache().export_bundle(request.bundle, request.filter),
                    "`dynjit cache verify` says why");
}

void import_cache(const CacheRequest& request) {
  print_cache_tally(request, "Imported", Cache().import_bundle(request.bundle));
}

void print_cache_path(const CacheRequest& request) {
  const Cache cache;
  if (cache.folder().empty()) fail(Code::io, "there is no cache folder; set DYNJIT_CACHE_DIR or HOME");
  if (request.json) return print_json_value({{"path", cache.folder().native()}, {"max_bytes", cache.max_bytes()}});
  print_line("{}", cache.folder().native());
}

/// An unset shell variable must not turn `clear --robot "$NAME"` into `clear`.
CLI::Option* add_cache_text(CLI::App* verb, const std::string& name, std::string& value, const std::string& help) {
  return verb->add_option(name, value, help)->check([](const std::string& text) {
    return std::string(text.empty() ? "it must not be empty" : "");
  });
}

/// Returns the option for the key.
CLI::Option* add_cache_filters(CLI::App* verb, CacheFilter& filter) {
  add_cache_text(verb, "--robot", filter.robot, "Only entries of the robot with this name");
  add_cache_text(verb, "--algorithm", filter.algorithm, "Only entries of this algorithm");
  add_cache_text(verb, "--arch", filter.architecture, "Only entries for this architecture, such as sm_90");
  return add_cache_text(verb, "key", filter.key_prefix, "A key, or its first digits");
}

void add_cache_show_options(CLI::App* show, CacheRequest& request) {
  add_cache_filters(show, request.filter)->required();
  add_cache_text(show, "--variant", request.variant, "Only this variant");
  const auto section_flag = [&](const std::string& name, const std::string& help) {
    const auto choose = [&request, name] { request.section = name; };
    return show->add_flag_callback("--" + name, choose, help);
  };
  const std::array exclusive = {section_flag("source", "Print the CUDA source"), section_flag("ptx", "Print the PTX"),
                                add_cache_text(show, "--section", request.section, "Print any section, such as cubin"),
                                show->add_flag("--tuning", request.tuning, "Print only the tuning records")};
  for (std::size_t i = 0; i < exclusive.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) exclusive[i]->excludes(exclusive[j]);
  }
}

}  // namespace

void add_cache_command(CLI::App& app) {
  const auto request = std::make_shared<CacheRequest>();
  CLI::App* command = app.add_subcommand("cache", "Query and maintain the cache of compiled kernels");
  command->require_subcommand(1);
  const auto add_verb = [&](const char* name, void (*run)(const CacheRequest&), const char* help) {
    CLI::App* verb = command->add_subcommand(name, help);
    verb->add_flag("--json", request->json, "Print JSON");
    verb->callback([request, run] {
      run(*request);
      flush_results();
    });
    return verb;
  };

  add_cache_filters(add_verb("list", list_cache, "List the entries"), request->filter);
  add_cache_show_options(add_verb("show", show_cache_key, "Describe a key, or print its source, PTX or tuning"),
                         *request);
  add_cache_filters(add_verb("verify", verify_cache, "Check every byte; exit with 1 if an entry is bad"),
                    request->filter);

  CLI::App* prune = add_verb("prune", prune_cache, "Remove bad entries, and the least recently used above the cap");
  add_cache_text(prune, "--max-size", request->max_size, "Keep at most this much, such as 500M");
  prune->add_option("--unused-days", request->unused_days, "Also remove entries not used for this many days")
      ->check(CLI::Range(0, 36500));

  add_cache_filters(add_verb("clear", clear_cache, "Remove all entries, or those that match"), request->filter);
  add_verb("path", print_cache_path, "Print the cache's folder");

  CLI::App* exporting = add_verb("export", export_cache, "Write entries to a bundle, for a machine without NVRTC");
  add_cache_text(exporting, "bundle", request->bundle, "The file to write")->required();
  add_cache_filters(exporting, request->filter);

  CLI::App* importing = add_verb("import", import_cache, "Add the entries of a bundle that you trust");
  add_cache_text(importing, "bundle", request->bundle, "The file to read")->required();
}

}  // namespace dynjit::cli
