// Writes the sample functions to the current folder, for the tests that are Python scripts.
#include <cstdio>

#include "sample_functions.hpp"

int main() try { dynjit::testing::save_sample_functions("."); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
