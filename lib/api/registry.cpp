#include "algorithms/registry.hpp"

namespace dynjit {

const std::vector<AlgorithmInfo>& algorithms() {
  static const auto* const infos = [] {
    auto* list = new std::vector<AlgorithmInfo>;  // Never freed: threads may outlive main.
    for (const algo::Algorithm& row : algo::registry()) {
      AlgorithmInfo info{row.name,
                         row.alias,
                         row.summary,
                         row.inputs,
                         row.outputs,
                         (row.traits & algo::kNeedsFrames) != 0,
                         (row.traits & algo::kInvertsMass) != 0,
                         (row.traits & algo::kTakesWrenchPath) != 0};
      if ((row.traits & algo::kTakesWrenches) != 0) info.inputs.push_back({"f_ext", {"F", "6"}, true});
      list->push_back(std::move(info));
    }
    return list;
  }();
  return *infos;
}

const char* version() { return DYNJIT_VERSION; }

}  // namespace dynjit
