#include "request/scene.hpp"

#include "model/scene.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::request {
namespace {

void check_all_is_modelled(const model::Tree& tree) {
  constexpr std::size_t kMostListed = 10;
  const std::vector<std::string>& unmodelled = tree.scene->unmodelled;
  if (unmodelled.empty()) return;
  std::string list;
  for (std::size_t n = 0; n < std::min(unmodelled.size(), kMostListed); ++n) list += "\n  " + unmodelled[n];
  if (unmodelled.size() > kMostListed) list += fmt::format("\n  and {} more", unmodelled.size() - kMostListed);
  fail(Code::unsupported, "{} cannot be simulated:{}", in_quotes(tree.name), list);
}

}  // namespace

std::shared_ptr<const algo::Skeleton> simulated(std::shared_ptr<const algo::Skeleton> skeleton) {
  check_all_is_modelled(skeleton->tree);
  return skeleton;
}

}  // namespace dynjit::request
