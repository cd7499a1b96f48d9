#include "backends/cpu/transpose.hpp"

namespace dynjit::cpu {

Sources::Sources(const std::vector<int>& slots, int zero, Lanes lanes) : width(static_cast<int>(slots.size())) {
  for (int first = 0; first < width; first += lanes.count()) {
    bool only_zeros = true;
    for (int element = first; element < first + lanes.count(); ++element) {
      const int slot = element < width ? slots[element] : zero;
      offsets.push_back(slot * lanes.slot_bytes());
      only_zeros &= slot == zero;
    }
    blank.push_back(only_zeros ? 1 : 0);
  }
}

}  // namespace dynjit::cpu
