#include "model/urdf/collisions.hpp"

#include <algorithm>

#include "model/geometry.hpp"
#include "model/limits.hpp"
#include "model/urdf/values.hpp"
#include "support/names.hpp"

namespace dynjit::model {
namespace {

constexpr std::string_view kNoShape = "the shape is left out";

template <std::size_t N>
std::array<double, N> positive_lengths(const Element& shape, const char* attribute) {
  const std::array<double, N> lengths = shape.numbers<N>(attribute);
  if (std::ranges::min(lengths) <= 0) {
    shape.refuse("{} of <{}> is {}. Give it in metres, above 0, or remove the <collision>", attribute, shape.tag(),
                 in_quotes(shape.text(attribute).value_or("")));
  }
  return lengths;
}

Element only_shape(const Element& collision) {
  const Element geometry = collision.required_child("geometry", R"(<geometry><sphere radius="0.1"/></geometry>)");
  geometry.check_children({"sphere", "capsule", "cylinder", "box"}, {"origin"});
  std::optional<Element> shape;
  geometry.for_each_child([&](const Element& child) {
    if (shape)
      child.refuse("<geometry> has a second element, {}. Give each shape its own <collision>", in_quotes(child.tag()));
    shape = child;
  });
  if (!shape) geometry.refuse(R"(<geometry> is empty. Add a shape, such as <sphere radius="0.1"/>)");
  return *shape;
}

CollisionEntry checked_collision(const Element& collision) {
  collision.check_children({"origin", "geometry"}, {"pose"});
  if (collision.has("xyz") || collision.has("rpy"))
    collision.refuse("xyz and rpy would be ignored on <collision>. Move them to an <origin> inside it");
  const Origin origin = checked_origin(collision);
  const Element shape = only_shape(collision);
  CollisionEntry entry{.name = collision.text("name").value_or("").empty() ? "" : collision.name("name"),
                       .is_mesh = shape.tag() == "mesh",
                       .origin = placement_from_rpy(origin.rpy, origin.xyz)};
  if (shape.tag() == "sphere") {
    entry.shape = Shape::sphere;
    const bool is_point = shape.number("radius") == 0;  // Drake's files put these at the corners of a foot.
    entry.size = {is_point ? 0 : positive_lengths<1>(shape, "radius")[0], 0, 0};
  } else if (shape.tag() == "capsule" || shape.tag() == "cylinder") {
    entry.shape = shape.tag() == "capsule" ? Shape::capsule : Shape::cylinder;
    entry.size = {positive_lengths<1>(shape, "radius")[0], positive_lengths<1>(shape, "length")[0] / 2, 0};
  } else if (shape.tag() == "box") {
    const auto [x, y, z] = positive_lengths<3>(shape, "size");
    entry.shape = Shape::box;
    entry.size = {x / 2, y / 2, z / 2};
  }
  return entry;
}

}  // namespace

std::vector<CollisionEntry> read_collisions(const Element& link, int& count) {
  std::vector<CollisionEntry> entries;
  link.for_each_child([&](const Element& child) {
    const bool is_misspelt = misspelling_of(child.tag(), {"collision"}).has_value();
    if (child.tag() != "collision" && !is_misspelt) return;
    if (++count > kMaxCollisions) {
      if (count > kMaxCollisions + 1) return;
      child.defect("the rest are left out", "the robot passes the limit of {} collision shapes. Use fewer, larger ones",
                   kMaxCollisions);
    } else if (is_misspelt) {
      child.defect(kIgnored, "the element {} would be ignored. Write <collision>, or remove it",
                   in_quotes(child.tag()));
    } else {
      child.attempt(kNoShape, [&] { entries.push_back(checked_collision(child)); });
    }
  });
  return entries;
}

}  // namespace dynjit::model
