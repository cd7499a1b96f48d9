#include "backends/cuda/compile/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "backends/cuda/compile/layout.hpp"
#include "support/names.hpp"

namespace dynjit::cuda {
namespace {

using nlohmann::json;

// Far above those of any real kernel.
constexpr std::int64_t kLargestSize = std::int64_t{1} << 40;
constexpr int kLargestInt = 1 << 20;

struct Malformed {};

template <class Number>
Number number_of(const json& value, Number lowest, Number highest) {
  if (!value.is_number_integer() || value < lowest || value > highest) throw Malformed();
  return value.get<Number>();
}

template <class Number>
Number number_in(const json& object, const char* name, Number lowest, Number highest) {
  return number_of(object.at(name), lowest, highest);
}

std::int64_t size_in(const json& object, const char* name) {
  return number_in<std::int64_t>(object, name, 0, kLargestSize);
}
int int_in(const json& object, const char* name, int lowest = 0) {
  return number_in(object, name, lowest, kLargestInt);
}

int samples_in(const json& object, const char* name) {
  const int samples = number_in(object, name, 1, kMostSamplesPerBlock);
  if (!std::has_single_bit(static_cast<unsigned>(samples))) throw Malformed();
  return samples;
}

/// Those that the list leaves out are 0.
std::array<std::int64_t, kMaxSizes> per_size_in(const json& object, const char* name) {
  const json& list = object.at(name);
  if (!list.is_array() || list.size() > kMaxSizes) throw Malformed();
  std::array<std::int64_t, kMaxSizes> sizes{};
  for (std::size_t k = 0; k < list.size(); ++k) sizes[k] = number_of<std::int64_t>(list[k], 0, kLargestSize);
  return sizes;
}

/// Its kernels were laid out by the rules that medium batches still have.
void migrate_from_format_1(json& details) {
  const auto add_batch_class = [](json& owner) { owner.at("layout")["batch_class"] = "medium"; };
  if (details.contains("winners")) {
    for (json& winner : details.at("winners")) add_batch_class(winner);
    return;
  }
  add_batch_class(details);
  details.at("counts").update({{"issued", 0}, {"serial_loads", 0}});
}

/// Its kernels had a workspace of one size, and no second stage.
void migrate_from_format_2(json& details) {
  if (details.contains("winners")) return;
  details.at("launch").update({{"workspace_per_size", json::array()}, {"reduction_entry", ""}});
}

/// Runs `read` on the entry's details, if they are JSON of a format up to `newest`. It sees them in that format.
template <class Read>
auto read_details(const cache::Entry& entry, int newest, const Read& read) -> std::optional<decltype(read(json()))> {
  try {
    json details = json::parse(entry.description.details);
    const int format = number_in(details, "format", 1, newest);
    if (format <= 1) migrate_from_format_1(details);
    if (format <= 2) migrate_from_format_2(details);
    return read(details);
  } catch (const json::exception&) {
  } catch (const Error&) {
  } catch (const Malformed&) {
  }
  return std::nullopt;
}

json layout_json(const Layout& layout) {
  return {{"tier", name_of(layout.tier)},
          {"shared_budget", layout.shared_budget},
          {"max_samples", layout.max_samples},
          {"exact_samples", layout.exact_samples},
          {"batch_class", kBatchClassNames[static_cast<int>(layout.batch_class)]}};
}

BatchClass batch_class_named(const std::string& name) {
  const auto* const found = std::ranges::find(kBatchClassNames, name);
  if (found == kBatchClassNames.end()) throw Malformed();
  return static_cast<BatchClass>(found - kBatchClassNames.begin());
}

Layout layout_from(const json& layout) {
  return {.tier = parse<Tier>(layout.at("tier").get<std::string>()),
          .shared_budget = size_in(layout, "shared_budget"),
          .max_samples = samples_in(layout, "max_samples"),
          .exact_samples = layout.at("exact_samples").get<bool>(),
          .batch_class = batch_class_named(layout.at("batch_class").get<std::string>())};
}

json arrays_json(const std::vector<ArrayInfo>& arrays) {
  json list = json::array();
  for (const ArrayInfo& array : arrays) list.push_back(fmt::format("{}[{}]", array.name, joined(array.shape, ",")));
  return list;
}

cache::Description description_of(const Signature& signature, int architecture, const json& details) {
  return {.robot = signature.owner(),
          .algorithm = signature.algorithm,
          .precision = std::string(name_of(signature.dtype)),
          .architecture = architecture_name(architecture),
          .details = details.dump(-1, ' ', false, json::error_handler_t::replace)};
}

std::string take_section(cache::Entry& entry, std::string_view name) {
  const auto found = entry.sections.find(name);
  if (found == entry.sections.end() || found->second.empty()) throw Malformed();
  return std::move(found->second);
}

}  // namespace

cache::Entry variant_entry(const Signature& signature, Variant variant, std::string source) {
  const auto& [entry_name, samples, useful_warps, shared_bytes, workspace_bytes, tape_values, workspace_per_size,
               reduction_entry] = variant.launch;
  const auto& [operations, instructions, longest_path, barriers, rung, last_rung, issued, serial_loads] =
      variant.counts;
  Binary& binary = variant.binary;
  const Signature numbered = signature.numbered();
  const json details = {
      {"format", kVariantFormat},
      {"inputs", arrays_json(numbered.inputs)},
      {"outputs", arrays_json(numbered.outputs)},
      {"layout", layout_json(variant.layout)},
      {"launch",
       {{"entry", entry_name},
        {"samples_per_block", samples},
        {"useful_warps", useful_warps},
        {"shared_bytes", shared_bytes},
        {"workspace_bytes", workspace_bytes},
        {"tape_values", tape_values},
        {"workspace_per_size", workspace_per_size},
        {"reduction_entry", reduction_entry}}},
      {"counts",
       {{"operations", operations},
        {"instructions", instructions},
        {"longest_path", longest_path},
        {"barriers", barriers},
        {"rung", rung},
        {"last_rung", last_rung},
        {"issued", issued},
        {"serial_loads", serial_loads}}},
      {"resources",
       {{"registers", binary.usage.registers},
        {"spill_bytes", binary.usage.spill_bytes},
        {"shared_bytes", variant.block_shared_bytes()}}},
      {"binary",
       {{"architecture", binary.architecture},
        {"nvrtc_version", binary.nvrtc_version},
        {"options", joined(kNvrtcOptions, " ")}}},
  };
  cache::Entry entry{description_of(signature, binary.architecture, details)};
  entry.description.tier = name_of(variant.layout.tier);
  entry.description.compiler = binary.compiler;
  entry.sections["cubin"] = std::move(binary.cubin);
  entry.sections["ptx"] = std::move(binary.ptx);
  entry.sections["source"] = std::move(source);
  return entry;
}

std::optional<Variant> read_variant(cache::Entry entry, const Signature& signature) {
  const Signature numbered = signature.numbered();
  return read_details(entry, kVariantFormat, [&](const json& details) {
    if (details.at("inputs") != arrays_json(numbered.inputs) ||
        details.at("outputs") != arrays_json(numbered.outputs)) {
      throw Malformed();
    }
    const json& launch = details.at("launch");
    const json& counts = details.at("counts");
    const json& resources = details.at("resources");
    const json& binary = details.at("binary");
    Variant variant{.layout = layout_from(details.at("layout"))};
    variant.launch = {.entry = launch.at("entry").get<std::string>(),
                      .samples_per_block = samples_in(launch, "samples_per_block"),
                      .useful_warps = int_in(launch, "useful_warps"),
                      .shared_bytes = size_in(launch, "shared_bytes"),
                      .workspace_bytes = size_in(launch, "workspace_bytes"),
                      .tape_values = size_in(launch, "tape_values"),
                      .workspace_per_size = per_size_in(launch, "workspace_per_size"),
                      .reduction_entry = launch.at("reduction_entry").get<std::string>()};
    if (variant.launch.reduction_entry.empty() == signature.has_reduction()) throw Malformed();
    variant.counts = {.operations = size_in(counts, "operations"),
                      .instructions = size_in(counts, "instructions"),
                      .longest_path = size_in(counts, "longest_path"),
                      .barriers = int_in(counts, "barriers"),
                      .rung = int_in(counts, "rung"),
                      .last_rung = int_in(counts, "last_rung"),
                      .issued = size_in(counts, "issued"),
                      .serial_loads = int_in(counts, "serial_loads")};
    variant.binary.usage = {.registers = int_in(resources, "registers"),
                            .spill_bytes = size_in(resources, "spill_bytes"),
                            .static_shared_bytes = size_in(resources, "shared_bytes") - variant.launch.shared_bytes};
    variant.binary.architecture = int_in(binary, "architecture", 1);
    variant.binary.nvrtc_version = int_in(binary, "nvrtc_version", 1);
    variant.binary.compiler = entry.description.compiler;
    variant.binary.cubin = take_section(entry, "cubin");
    variant.binary.ptx = take_section(entry, "ptx");
    return variant;
  });
}

cache::Entry tuning_entry(const Signature& signature, int architecture, const Tuning& tuning) {
  json winners = json::array();
  for (const Winner& winner : tuning.winners) {
    winners.push_back({{"batch", winner.batch},
                       {"layout", layout_json(winner.layout)},
                       {"block_size", winner.block_size},
                       {"seconds", winner.seconds}});
  }
  const json details = {
      {"format", kTuningFormat}, {"device", tuning.device}, {"complete", tuning.complete}, {"winners", winners}};
  return {description_of(signature, architecture, details)};
}

std::optional<Tuning> read_tuning(const cache::Entry& entry) {
  return read_details(entry, kTuningFormat, [](const json& details) {
    Tuning tuning{.device = details.at("device").get<std::string>(), .complete = details.at("complete").get<bool>()};
    for (const json& winner : details.at("winners")) {
      const std::int64_t smallest = tuning.winners.empty() ? 1 : tuning.winners.back().batch + 1;
      const Layout layout = layout_from(winner.at("layout"));
      tuning.winners.push_back({.batch = number_in(winner, "batch", smallest, kLargestSize),
                                .layout = layout,
                                .block_size = number_in(winner, "block_size", kWarpSize, launch_bound(layout.tier)),
                                .seconds = winner.at("seconds").get<double>()});
    }
    if (tuning.winners.empty()) throw Malformed();
    return tuning;
  });
}

}  // namespace dynjit::cuda
