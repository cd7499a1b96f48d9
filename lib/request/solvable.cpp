#include <set>

#include "algorithms/forward_dynamics.hpp"
#include "request/parameters.hpp"
#include "request/request.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::request {

using namespace algo;

namespace {

Vector<double> ordinary_pose(const Skeleton& skeleton) {
  Vector<double> q(skeleton.tree.nq);
  for (std::size_t i = 0; i < q.size(); ++i) q[i] = 0.6 + 0.4 * std::sin(static_cast<double>(i));
  return q;
}

/// By coordinate, the inertia that it meets when all that lies past it is free to give way.
Vector<double> pivots_at(const Robot<double>& robot, const Vector<double>& q) {
  const JointPoses<double> X_PB = joint_poses(robot, q);
  Vector<double> pivots(robot.nv());
  const bool by_dof = !robot.skeleton.has_mimic;
  const Vector<double> inverses =
      by_dof ? articulate(robot, X_PB).inverse_pivot : mass_factor(robot, X_PB).inverse_pivot;
  for (int n = 0; n < robot.nv(); ++n) pivots[by_dof ? robot.skeleton.dofs[n].coordinate : n] = 1 / inverses[n];
  return pivots;
}

/// A pivot that vanishes in a pose chosen to be nothing special vanishes in all of them.
void check_mass_is_invertible(const Request& request) {
  constexpr double kRounding = 1e-14;
  const Skeleton& skeleton = *request.skeleton;
  Robot<double> robot = make_robot<double>(skeleton, request.settings, {}, {});
  robot.regrouped = robot.inertia;
  const Inertia<double> any_body{1, {}, Mat3<double>::identity()};
  for (const int body : request.inertia_bodies) robot.regrouped[body] = any_body;
  for (const ArrayInfo& input : request.primal_inputs) {
    if (input.name == "armature") robot.armature.assign(robot.nv(), 1), robot.has_armature.assign(robot.nv(), true);
  }
  const Vector<double> pivots = pivots_at(robot, ordinary_pose(skeleton));

  const std::vector<double> sizes = robot.subtree_sums<double>([&](int B) {
    const Inertia<double>& I = robot.regrouped[B];
    return std::abs(I.mass) + std::abs(I.rotational[0][0] + I.rotational[1][1] + I.rotational[2][2]);
  });
  for (auto dof = skeleton.dofs.rbegin(); dof != skeleton.dofs.rend(); ++dof) {
    const model::Joint& joint = skeleton.bodies[dof->body].joint;
    // A NaN comes from a zero pivot further on, which is the one to name.
    if (joint.is_mimic || !(std::abs(pivots[dof->coordinate]) <= kRounding * sizes[dof->body])) continue;
    fail(Code::unsupported,
         "{} inverts the mass matrix, but that of {} is singular: the joint {} moves no inertia of its own. "
         "Give its link an inertial, lock the joint, or set an armature",
         request.name, in_quotes(skeleton.tree.name), in_quotes(joint.name));
  }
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

/// The pivots lie between M's smallest and largest eigenvalues, so their spread is a floor for its condition number.
std::optional<std::string> conditioning_warning(const Skeleton& skeleton) {
  constexpr double kTooWideForFloat = 1e7;
  const Settings settings;
  Robot<double> robot = make_robot<double>(skeleton, settings, {}, {});
  robot.regrouped = robot.inertia;
  const Vector<double> pivots = pivots_at(robot, ordinary_pose(skeleton));
  if (pivots.empty() || !std::all_of(pivots.begin(), pivots.end(), [](double pivot) { return pivot > 0; }))
    return std::nullopt;
  const auto [least, most] = std::minmax_element(pivots.begin(), pivots.end());
  if (*most < kTooWideForFloat * *least) return std::nullopt;
  const auto is_lightest = [&, index = least - pivots.begin()](const Dof& dof) {
    return dof.coordinate == index && !skeleton.bodies[dof.body].joint.is_mimic;
  };
  const Dof& lightest = *std::find_if(skeleton.dofs.begin(), skeleton.dofs.end(), is_lightest);
  return fmt::format(
      "the mass matrix has a condition number above {:.0e}, since the joint {} moves so little inertia; forward "
      "dynamics and its "
      "derivatives are unreliable in f32. Use f64, or set an armature",
      *most / *least, in_quotes(skeleton.bodies[lightest.body].joint.name));
}

void check_solvable(const Request& request) {
  if (request.has(kInvertsMass)) check_mass_is_invertible(request);
  if (request.has(kDividesByMass)) check_has_mass(request);
  if (request.has(kNeedsSixDofs)) check_six_dofs(request);
}

}  // namespace dynjit::request
