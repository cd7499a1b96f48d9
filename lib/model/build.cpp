// From a checked description and the options to the Tree.
#include <algorithm>
#include <cmath>
#include <utility>

#include "model/description.hpp"
#include "model/geometry.hpp"
#include "model/joint_options.hpp"
#include "model/limits.hpp"
#include "model/scene_builder.hpp"
#include "support/names.hpp"
#include "support/option_identity.hpp"

namespace dynjit::model {
namespace {

void check_option_values(const ModelOptions& options) {
  const auto& [x, y, z] = options.gravity;
  if (!std::isfinite(x) || !std::isfinite(y) || !std::isfinite(z)) {
    fail(Code::invalid_argument, "gravity is [{}, {}, {}]. Give three finite numbers, in m/s^2", x, y, z);
  }
  if (!std::isfinite(options.friction_velocity) || options.friction_velocity < 1e-9) {
    fail(Code::invalid_argument,
         "friction_velocity is {}. Give a finite speed of at least 1e-9, whose square f32 can hold",
         options.friction_velocity);
  }
  for (std::size_t i = 0; i < options.armature.size(); ++i) {
    if (!std::isfinite(options.armature[i]) || options.armature[i] < 0) {
      fail(Code::invalid_argument, "armature[{}] is {}. Give finite values from 0 up", i, options.armature[i]);
    }
  }
}

/// The joints of the bodies that stand for one URDF joint, from the parent down, with kind and axis set.
std::vector<Joint> primitive_joints(const JointEntry& entry, Convention convention) {
  const auto slide = [](const Point& axis) { return Joint{.kind = JointKind::slide, .axis = axis}; };
  const Joint hinge{.kind = JointKind::hinge, .axis = entry.axis};
  const Joint ball{.kind = JointKind::ball};
  switch (entry.type) {
    case JointType::revolute:
    case JointType::continuous:
      return {hinge};
    case JointType::prismatic:
      return {slide(entry.axis)};
    case JointType::helical:
      return {Joint{.kind = JointKind::helix, .axis = entry.axis, .pitch = entry.pitch}};
    case JointType::spherical:
      return {ball};
    case JointType::planar: {
      const auto [first, second] = plane_axes(entry.axis);
      return {slide(first), slide(second), hinge};
    }
    case JointType::floating:
      if (convention == Convention::mujoco) return {slide({1, 0, 0}), slide({0, 1, 0}), slide({0, 0, 1}), ball};
      return {Joint{.kind = JointKind::free}};
    case JointType::fixed:
      break;
  }
  return {};
}

class TreeBuilder {
 public:
  TreeBuilder(const Description& robot, const ModelOptions& options)
      : robot_(robot), options_(options), info_of_joint_(robot.joints.size(), kNone), frames_(robot.links.size()) {}

  Tree build() && {
    tree_.name = robot_.name;
    tree_.gravity = options_.gravity;
    tree_.scalar_first = options_.convention == Convention::mujoco;
    tree_.friction_velocity = options_.friction_velocity;
    assign_coordinates();
    tree_.armature = armature();
    tree_.damping.assign(tree_.nv, 0);
    tree_.friction.assign(tree_.nv, 0);

    if (!robot_.links[robot_.root].name.empty()) add_link(robot_.root, kWorld, {}, kWorld);
    for (const int j : robot_.walk) add_joint(j);
    return std::move(tree_);
  }

 private:
  void assign_coordinates() {
    for (const int j : coordinate_order(robot_, options_.joint_order)) {
      const JointEntry& joint = robot_.joints[j];
      const JointTraits& traits = joint.traits();
      info_of_joint_[j] = static_cast<int>(tree_.joints.size());
      tree_.joints.push_back({joint.name, std::string(traits.name), tree_.nq, tree_.nv, traits.nq, traits.nv,
                              joint.lower, joint.upper, joint.effort, joint.velocity, robot_.links[joint.parent].name,
                              robot_.links[joint.child].name});
      tree_.joints.back().pitch = joint.pitch;
      tree_.nq += traits.nq;
      tree_.nv += traits.nv;
    }
    std::vector<int> info_above(robot_.links.size(), kNone);
    for (const int j : robot_.walk) {
      const int above = info_above[robot_.joints[j].parent], own = info_of_joint_[j];
      if (own != kNone) tree_.joints[own].parent_joint = above;
      info_above[robot_.joints[j].child] = own == kNone ? above : own;
    }
  }

  std::vector<double> armature() const {
    const std::vector<double>& given = options_.armature;
    std::vector<int> driven;  // The coordinates of hinges and slides.
    for (const JointInfo& joint : tree_.joints) {
      for (int k = 0; k < joint.nv && joint.nq == joint.nv; ++k) driven.push_back(joint.v_index + k);
    }
    if (std::ssize(given) == tree_.nv) return given;
    std::vector<double> values(tree_.nv);
    if (given.empty()) return values;
    if (given.size() != 1 && given.size() != driven.size()) {
      fail(Code::invalid_argument,
           "armature has {} values. Give {} (one for each velocity), {} (one for each hinge and slide), or 1 for all "
           "hinges and slides",
           given.size(), tree_.nv, driven.size());
    }
    for (std::size_t i = 0; i < driven.size(); ++i) values[driven[i]] = given[given.size() == 1 ? 0 : i];
    return values;
  }

  void add_joint(int j) {
    const JointEntry& entry = robot_.joints[j];
    int body = frames_[entry.parent].body;
    Placement placement = compose(frames_[entry.parent].placement, entry.origin);
    const int first_body = entry.type == JointType::fixed ? kWorld : static_cast<int>(tree_.bodies.size());
    if (entry.type != JointType::fixed) {
      const JointInfo& coordinates = tree_.joints[info_of_joint_[entry.leader == kNone ? j : entry.leader]];
      int q_index = coordinates.q_index;
      int v_index = coordinates.v_index;
      for (Joint& joint : primitive_joints(entry, options_.convention)) {
        joint.name = entry.name;
        joint.placement = std::exchange(placement, {});
        joint.q_index = std::exchange(q_index, q_index + joint.nq());
        joint.v_index = std::exchange(v_index, v_index + joint.nv());
        joint.is_mimic = entry.leader != kNone;
        joint.scale = entry.scale;
        joint.offset = entry.offset;
        tree_.bodies.push_back({.parent = body, .joint = std::move(joint)});
        body = static_cast<int>(tree_.bodies.size()) - 1;
      }
      tree_.bodies.back().link = robot_.links[entry.child].name;
      for (int k = coordinates.v_index; k < v_index; ++k) {
        tree_.damping[k] += entry.scale * entry.scale * entry.damping;
        tree_.friction[k] += std::abs(entry.scale) * entry.friction;
      }
    }
    add_link(entry.child, body, placement, static_cast<int>(tree_.mounts.size()));
    tree_.mounts.push_back({.name = entry.name,
                            .parent = frames_[entry.parent].mount,
                            .origin = compose(entry.origin, inverse(entry.locked_motion)),
                            .locked_motion = entry.locked_motion,
                            .first_body = first_body,
                            .body = body,
                            .placement = placement,
                            .inertia = robot_.links[entry.child].inertia});
  }

  void add_link(int l, int body, const Placement& placement, int mount) {
    frames_[l] = tree_.frames.emplace_back(
        Frame{robot_.links[l].name, body, placement, static_cast<int>(tree_.frames.size()), mount});
    if (body == kWorld) return;
    const InertialParameters added = expressed_in(placement, robot_.links[l].inertia);
    for (std::size_t i = 0; i < added.size(); ++i) tree_.bodies[body].inertia[i] += added[i];
  }

  const Description& robot_;
  const ModelOptions& options_;
  std::vector<int> info_of_joint_;  ///< Indices into Tree::joints.
  std::vector<Frame> frames_;       ///< By link, in the description's order.
  Tree tree_;
};

void add_extra_frames(Tree& tree, const std::vector<ExtraFrame>& extras) {
  std::vector<std::string> names;
  for (const Frame& frame : tree.frames) names.push_back(frame.name);
  for (const ExtraFrame& extra : extras) {
    if (extra.name.empty() || std::ranges::find(names, extra.name) != names.end()) {
      fail(Code::invalid_argument, "extra_frames: the name {} is {}. Choose another", in_quotes(extra.name),
           extra.name.empty() ? "empty" : "taken");
    }
    const auto is_usable = [](double value) { return std::abs(value) <= kMaxMagnitude; };
    if (!std::ranges::all_of(extra.xyz, is_usable) || !std::ranges::all_of(extra.rpy, is_usable)) {
      fail(Code::invalid_argument,
           "extra_frames: {} has xyz [{}] and rpy [{}]. Give finite numbers, in metres and radians",
           in_quotes(extra.name), joined(extra.xyz), joined(extra.rpy));
    }
    const Frame link = tree.frames[index_of("link", extra.link, names)];
    tree.frames.push_back(
        {extra.name, link.body, compose(link.placement, placement_from_rpy(extra.rpy, extra.xyz)), link.link});
    names.push_back(extra.name);
  }
}

}  // namespace

Tree build_tree(Description robot, const ModelOptions& options, Report& report) {
  check_option_values(options);
  if (options.floating_base) add_floating_base(robot);
  lock_joints(robot, options.locked_joints, report);
  Tree tree = TreeBuilder(robot, options).build();
  if (judge_inertias(robot, tree, report)) tree = TreeBuilder(robot, options).build();
  const auto is_massless = [](const Body& body) { return body.inertia == InertialParameters{}; };
  if (tree.nv > 0 && std::ranges::all_of(tree.bodies, is_massless)) {
    report.warn(
        {}, "no moving link has mass, so only kinematics is meaningful. For dynamics, give the links an <inertial>");
  }
  tree.scene = std::make_shared<Scene>(build_scene(robot, tree, options, report));
  if (!options.damping) tree.damping.assign(tree.nv, 0);
  if (!options.friction) tree.friction.assign(tree.nv, 0);
  add_extra_frames(tree, options.extra_frames);
  tree.set_options = hash_of_set_options(options);
  tree.warnings = report.warnings();
  return tree;
}

}  // namespace dynjit::model
