#include "model/frame_names.hpp"

#include "support/names.hpp"

namespace dynjit::model {

int find_frame(const Tree& tree, std::string_view name) {
  const auto find = [&](auto matches) {
    int index = 0;
    while (index < std::ssize(tree.frames) && !matches(tree.frames[index], index)) ++index;
    return index;
  };
  int found = static_cast<int>(tree.frames.size());
  if (name.starts_with(kSitePrefix)) {
    // A site that shares its name with a body is listed with the prefix.
    found = find([&](const Frame& frame, int index) {
      return frame.link != index && (frame.name == name || frame.name == name.substr(kSitePrefix.size()));
    });
  }
  if (found == std::ssize(tree.frames)) found = find([&](const Frame& frame, int) { return frame.name == name; });
  if (found < std::ssize(tree.frames)) return found;
  std::vector<std::string> known;
  known.reserve(tree.frames.size());
  for (const Frame& frame : tree.frames) known.push_back(frame.name);
  return index_of("frame", name, known);
}

}  // namespace dynjit::model
