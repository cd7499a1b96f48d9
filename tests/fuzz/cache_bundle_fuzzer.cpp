#include "fuzz/cache_input.hpp"

namespace {

/// From one `sealed_entry` input on each line.
std::string sealed_bundle(std::string_view input) {
  using namespace dynjit::testing;
  std::vector<std::string> entries;
  while (!input.empty()) entries.push_back(sealed_entry(take_until('\n', input)));
  return handmade_bundle(entries);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dynjit;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  for (const std::string& bytes : {std::string(input), sealed_bundle(input)}) {
    const cache::File file = testing::memory_file(bytes);
    std::vector<cache::EntryReader> entries;
    try {
      entries = cache::read_bundle(file);
    } catch (const cache::Unusable&) {
      continue;
    }
    // An accepted bundle was checked whole, so nothing may throw from here on.
    for (const cache::EntryReader& entry : entries) testing::require_round_trip(entry);
  }
  return 0;
}
