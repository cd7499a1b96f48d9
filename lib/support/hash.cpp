#include "support/hash.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace dynjit {

Hash Hash::of(std::string_view bytes) {
  const XXH128_hash_t digest = XXH3_128bits(bytes.data(), bytes.size());
  return {digest.high64, digest.low64};
}

std::string Hash::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

}  // namespace dynjit
