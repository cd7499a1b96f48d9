#include "fuzz/cache_input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dynjit;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  for (const std::string& bytes : {std::string(input), testing::sealed_entry(input)}) {
    const cache::File file = testing::memory_file(bytes);
    try {
      testing::require_round_trip(cache::EntryReader(file, 0, bytes.size()));
    } catch (const cache::Unusable& fault) {
      testing::require((fault.state() == CacheState::newer_format) == cache::is_newer_entry(file));
    }
  }
  return 0;
}
