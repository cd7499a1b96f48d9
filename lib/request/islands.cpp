#include "request/islands.hpp"

#include <algorithm>

namespace dynjit::request {
namespace {

constexpr int kAnyIsland = -1;
constexpr int kSeveralIslands = -2;

/// By body, a number that it shares with all the bodies that it is coupled to.
std::vector<int> islands_of(const Skeleton& skeleton) {
  std::vector<int> islands;
  islands.reserve(skeleton.bodies.size());
  for (const algo::Body& body : skeleton.bodies)
    islands.push_back(body.parent == algo::kWorld ? static_cast<int>(islands.size()) : islands[body.parent]);
  std::vector<int> first_body(skeleton.tree.nv, -1);
  for (const algo::Dof& dof : skeleton.dofs) {
    int& first = first_body[dof.coordinate];
    if (first < 0) first = dof.body;
    const int own = islands[dof.body], shared = islands[first];
    if (own != shared) std::ranges::replace(islands, own, shared);
  }
  return islands;
}

}  // namespace

std::vector<std::size_t> uncoupled_entries(const Request& request, const ArgumentInfo& argument,
                                           const ArrayInfo& output) {
  if (output.shape.size() < 2 || output.per_step()) return {};
  const Skeleton& skeleton = *request.skeleton;
  const std::vector<int> islands = islands_of(skeleton);
  if (std::ranges::count(islands, 0) == std::ssize(islands)) return {};
  std::vector<int> of_coordinate(skeleton.tree.nv);
  for (const algo::Dof& dof : skeleton.dofs) of_coordinate[dof.coordinate] = islands[dof.body];
  const auto island_at = [&](const std::string& symbol, std::int64_t index) {
    if (symbol.ends_with("nv")) return of_coordinate[index % skeleton.tree.nv];
    const int body = symbol == "F" ? request.settings.frames[index].body : algo::kWorld;
    return body == algo::kWorld ? kAnyIsland : islands[body];
  };

  std::vector<std::size_t> entries;
  for (std::int64_t entry = 0; entry < output.size(); ++entry) {
    int found = kAnyIsland;
    std::int64_t rest = entry;
    for (std::size_t axis = output.shape.size(); axis-- > 0; rest /= output.shape[axis]) {
      const int island = island_at(argument.shape[axis], rest % output.shape[axis]);
      if (island != kAnyIsland && island != found) found = found == kAnyIsland ? island : kSeveralIslands;
    }
    if (found == kSeveralIslands) entries.push_back(entry);
  }
  return entries;
}

}  // namespace dynjit::request
