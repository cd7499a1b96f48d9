#include "fuzz/function_input.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dynjit;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  // Random bytes never pass a checksum, so the input is also tried under a right header.
  if (!testing::use_if_it_loads(input)) testing::use_if_it_loads(saved::sealed(testing::after_header(input)));
  return 0;
}
