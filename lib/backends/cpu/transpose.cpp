#include "backends/cpu/transpose.hpp"

namespace dynjit::cpu {

Sources::Sources(const std::vector<int>& slots, int zero, Lanes lanes) : width(static_cast<int>(slots.size())) {
  const int tile = lanes.one_part().count(), line = kLineBytes / lanes.value_bytes();
  const bool goes_on = !lanes.single && width * lanes.value_bytes() >= kShortestStreamedRow;
  for (int first = 0; first < width + (goes_on ? line : 0); first += tile) {
    bool only_zeros = true;
    for (int element = first; element < first + tile; ++element) {
      const int slot = element < width || goes_on ? slots[element % width] : zero;
      const bool is_of_next_row = element >= width && slot != zero;
      offsets.push_back(slot * lanes.slot_bytes() + (is_of_next_row ? lanes.value_bytes() : 0));
      only_zeros &= slot == zero;
    }
    blank.push_back(only_zeros ? 1 : 0);
  }
}

}  // namespace dynjit::cpu
