#include "backends/cuda/tune/tuning_record.hpp"

#include <fmt/format.h>

#include "cache/store.hpp"

namespace dynjit::cuda {
namespace {

constexpr std::string_view kTuningPrefix = "tuning-v";

}  // namespace

TuningRecord::TuningRecord(const Recipe& recipe, const Device& device, std::string_view kind, Hasher scope)
    : subject_(fmt::format("-{}-{}-{}", architecture_name(device.architecture.number), kind,
                           scope.add(device.name, device.multiprocessors).hash().hex().substr(0, 16))),
      address_{key_of(recipe), fmt::format("{}{}{}", kTuningPrefix, kTuningFormat, subject_)} {}

TuningRecord TuningRecord::of_search(const Recipe& recipe, const Device& device, const GpuOptions& fixed) {
  return {recipe, device, "search",
          Hasher().add(fixed.tier ? name_of(*fixed.tier) : "", fixed.shared_budget.value_or(-1),
                       fixed.samples_per_block, fixed.block_size)};
}

TuningRecord TuningRecord::of_block_sizes(const Recipe& recipe, const Device& device, const Variant& variant) {
  return {recipe, device, "blocks", Hasher().add(variant.address.key.generator, variant.address.variant)};
}

std::optional<Tuning> TuningRecord::find() const {
  const cache::Store store;
  const auto read_at = [&](const cache::Address& address) {
    const std::optional<cache::Entry> entry = store.find(address);
    return entry ? read_tuning(*entry) : std::nullopt;
  };
  if (std::optional<Tuning> own = read_at(address_)) return own;
  for (const cache::Address& address : store.with_identity(address_.key.identity)) {
    if (address == address_ || !address.variant.starts_with(kTuningPrefix) || !address.variant.ends_with(subject_))
      continue;
    if (std::optional<Tuning> other = read_at(address)) return other;
  }
  return std::nullopt;
}

}  // namespace dynjit::cuda
