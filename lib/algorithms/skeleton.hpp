// A robot's constants, rearranged so that the algorithms fold as many of them as they can.
#pragma once

#include "model/tree.hpp"
#include "spatial/pose.hpp"

namespace dynjit::algo {

using namespace spatial;
using model::JointKind;
using model::kWorld;

/// One direction in which a joint moves. A mimic joint's is driven by its leader's coordinate.
struct Dof {
  int body = 0;
  int component = 0;  ///< Of a spatial vector in the body's frame.
  int coordinate = 0;
  double scale = 1;
};

/// Its frame is chosen here, and is not its link's: a hinge or slide has its axis on z.
struct Body {
  int parent = kWorld;
  std::vector<int> children;
  model::Joint joint;
  Pose<double> X_PB;  ///< With the joint at zero.
  Pose<double> X_BL;  ///< Of the link.
  Inertia<double> inertia;
  bool has_link = true;  ///< Otherwise it lies inside a planar or split free joint.
  int subtree_end = 0;   ///< Bodies are in depth-first order, so those below this one run up to here.
  int first_dof = 0;
  int end_dof = 0;
  int limb = 0;  ///< An unbranched run of bodies.
  /// Its joint and all above it are slides. It never turns, so no joint's force depends on where its children are.
  bool only_slides = false;
  /// The nearest body, itself or above it, that hangs from the world or from slides alone. A base can be anywhere.
  int base = 0;
  int anchor = 0;  ///< The first body from its root down that turns, branches or is a leaf.
};

struct Frame {
  std::string name;
  int body = kWorld;
  Pose<double> X_BF;
  model::Placement given;  ///< In the body's link, which does not depend on how frames are chosen here.
  int link = kWorld;
};

struct Skeleton {
  explicit Skeleton(model::Tree source);

  Frame frame(int index) const { return frame(tree.frames[index]); }
  Frame frame(const model::Frame& given) const;
  /// The bodies that have links: those that users can name.
  std::vector<int> linked_bodies() const;
  bool is_in_subtree(int body, int root) const { return root <= body && body < bodies[root].subtree_end; }
  /// Whether the body is the world, or its base turns about a point within an arm's reach of the world's origin.
  bool stays_near_origin(int body) const;
  /// Limbs on one fixed base are several roots. They need no origins of their own, which would cost additions.
  bool shares_world_origin(int body) const { return roots.size() > 1 && stays_near_origin(body); }
  /// The dofs that move a body, from the root down. None move the world.
  std::vector<int> support(int body) const;
  /// Other inertias, with more zeros, under which every joint needs the same force as under these.
  std::vector<Inertia<double>> regrouped(std::vector<Inertia<double>> inertias) const;

  model::Tree tree;
  std::vector<Body> bodies;  ///< Parents first.
  std::vector<int> roots;
  std::vector<Dof> dofs;
  /// The base whose bodies weigh the most, which the centre of mass is near if it is near any.
  int heaviest_base = kWorld;
  bool has_mimic = false;
};

}  // namespace dynjit::algo
