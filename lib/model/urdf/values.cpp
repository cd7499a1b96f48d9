#include "model/urdf/values.hpp"

#include "model/geometry.hpp"
#include "model/urdf/strays.hpp"
#include "support/names.hpp"

namespace dynjit::model {
namespace {

Point checked_rotation(const Element& origin) {
  if (!origin.has("quat_xyzw")) return origin.has("rpy") ? origin.numbers<3>("rpy") : Point{};
  if (origin.has("rpy")) {
    origin.defect("rpy is used", "<origin> has both rpy and quat_xyzw. Keep one of them");
    return origin.numbers<3>("rpy");
  }
  const Quaternion quaternion = origin.numbers<4>("quat_xyzw");
  if (quaternion == Quaternion{}) {
    origin.defect(kIgnored, "quat_xyzw of <origin> is zero. Write \"0 0 0 1\" for no rotation");
    return {};
  }
  return roll_pitch_yaw(quaternion);
}

}  // namespace

void check_unknown_attributes(const Element& element, Words known, bool is_complete) {
  const auto unknown = element.unknown_attribute(known);
  if (!unknown) return;
  if (!is_complete) {
    const std::vector<std::string> names(known.begin(), known.end());
    return element.defect(kIgnored, "<{}> has the unknown attribute {}. Rename it to one of {}, or remove it",
                          element.tag(), in_quotes(*unknown), joined(names));
  }
  element.warn("the attribute {} of <{}> is not URDF, and is ignored", in_quotes(*unknown), element.tag());
}

void check_has_no_content(const Element& element) {
  if (element.has_content()) {
    element.defect(kIgnored, "<{}> has content, which would be ignored. Give its values as attributes", element.tag());
  }
}

Origin checked_origin(const Element& owner) {
  const auto origin = owner.only_child("origin");
  if (!origin) {
    check_has_no_stand_in(owner, "origin");
    return {};
  }
  check_has_no_content(*origin);
  check_unknown_attributes(*origin, {"xyz", "rpy", "quat_xyzw"},
                           origin->has("xyz") && (origin->has("rpy") || origin->has("quat_xyzw")));
  return {origin->has("xyz") ? origin->numbers<3>("xyz") : Point{}, checked_rotation(*origin)};
}

}  // namespace dynjit::model
