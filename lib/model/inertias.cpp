#include "model/inertias.hpp"

#include <map>

#include "model/description.hpp"

namespace dynjit::model {
namespace {

bool could_be_a_body(const InertialParameters& inertia) {
  const double mass = inertia[0];
  if (mass < 0 || (mass == 0 && Point{inertia[1], inertia[2], inertia[3]} != Point{})) return false;
  Placement about_centre;
  if (mass > 0) about_centre.position = {-inertia[1] / mass, -inertia[2] / mass, -inertia[3] / mass};
  const InertialParameters I = expressed_in(about_centre, inertia);
  return !is_clearly_negative(principal_moments({I[4], I[5], I[6], I[7], I[8], I[9]}));
}

}  // namespace

bool is_clearly_negative(const Point& moments) {
  constexpr double kNegligibleMoment = 1e-12;
  return moments[0] < -kBeyondRounding * moments[2] - kNegligibleMoment;
}

bool judge_inertias(Description& robot, const Tree& tree, Report& report) {
  std::map<std::string_view, int> body_of;
  for (const Frame& frame : tree.frames) body_of.emplace(frame.name, frame.body);
  bool has_removed = false;
  for (LinkEntry& link : robot.links) {
    if (!link.unphysical) continue;
    const auto& [place, cause, remedy] = *link.unphysical;
    const int body = body_of.at(link.name);
    if (body == kWorld) {
      report.warn(place, "{}; the link is fixed to the world, so that has no effect", cause);
    } else if (could_be_a_body(tree.bodies[body].inertia)) {
      report.warn(place, "{}; with the links fixed to it the body is sound, so it is used as written", cause);
    } else if (link.inertia[0] < 0) {
      report.defect(place, "the link has no mass", "{}. {}", cause, remedy);
      link.inertia = {};
      has_removed = true;
    } else {
      report.defect(place, "it is used as written", "{}. {}", cause, remedy);
    }
  }
  return has_removed;
}

}  // namespace dynjit::model
