#include <set>

#include "request/parameters.hpp"
#include "request/pivots.hpp"
#include "request/request.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::request {

using namespace algo;

namespace {

void check_mass_is_invertible(const Request& request) {
  const Skeleton& skeleton = *request.skeleton;
  Robot<double> robot = make_robot<double>(skeleton, request.settings, {}, {});
  robot.regrouped = robot.inertia;
  const Inertia<double> any_body{1, {}, Mat3<double>::identity()};
  for (const int body : request.inertia_bodies) robot.regrouped[body] = any_body;
  for (const ArrayInfo& input : request.primal_inputs) {
    if (input.name == "armature") robot.armature.assign(robot.nv(), 1), robot.has_armature.assign(robot.nv(), true);
  }
  const std::optional<int> coordinate = singular_coordinate(robot);
  if (!coordinate) return;
  const JointInfo& joint = joint_of_coordinate(skeleton.tree, *coordinate);
  fail(Code::unsupported,
       "{} inverts the mass matrix, but that of {} is singular: the joint {} moves no inertia of its own. "
       "Give the link {} a mass and moments of inertia, lock the joint, or set an armature{}",
       request.name, in_quotes(skeleton.tree.name), in_quotes(joint.name), in_quotes(joint.link),
       joint.nq == joint.nv ? "" : fmt::format(" for each of the {} velocities", skeleton.tree.nv));
}

void check_has_mass(const Request& request) {
  const std::vector<Body>& bodies = request.skeleton->bodies;
  if (request.inertia_bodies.empty() &&
      std::all_of(bodies.begin(), bodies.end(), [](const Body& body) { return body.inertia.mass == 0; })) {
    fail(Code::unsupported,
         "{} needs a centre of mass, but no moving body of {} has mass; give its links inertials, or a floating base",
         request.name, in_quotes(request.skeleton->tree.name));
  }
}

void check_six_dofs(const Request& request) {
  const Skeleton& skeleton = *request.skeleton;
  for (const Frame& frame : request.settings.frames) {
    std::set<int> coordinates;
    for (const int dof : skeleton.support(frame.body)) coordinates.insert(skeleton.dofs[dof].coordinate);
    if (coordinates.size() >= 6) continue;
    fail(Code::unsupported,
         "{} needs six degrees of freedom above each frame, but {} has {}; choose a link further out, or a floating "
         "base",
         request.name, in_quotes(frame.name), coordinates.size());
  }
}

}  // namespace

void check_solvable(const Request& request) {
  if (request.has(kInvertsMass)) check_mass_is_invertible(request);
  if (request.has(kDividesByMass)) check_has_mass(request);
  if (request.has(kNeedsSixDofs)) check_six_dofs(request);
}

}  // namespace dynjit::request
