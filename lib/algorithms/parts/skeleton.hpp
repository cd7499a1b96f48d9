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
};

struct Frame {
  std::string name;
  int body = kWorld;
  Pose<double> X_BF;
  model::Placement given;  ///< In the body's link, which does not depend on how frames are chosen here.
};

struct Skeleton {
  explicit Skeleton(model::Tree source);

  Frame frame(int index) const;
  /// The bodies that have links: those that users can name.
  std::vector<int> linked_bodies() const;
  bool is_in_subtree(int body, int root) const { return root <= body && body < bodies[root].subtree_end; }
  /// The dofs that move a body, from the root down. None move the world.
  std::vector<int> support(int body) const;
  /// Other inertias, with more zeros, under which every joint needs the same force as under these.
  std::vector<Inertia<double>> regrouped(std::vector<Inertia<double>> inertias) const;

  model::Tree tree;
  std::vector<Body> bodies;  ///< Parents first.
  std::vector<int> roots;
  std::vector<Dof> dofs;
  /// The first link of a robot with one root, else the world. Only slides can lie above it.
  int anchor = kWorld;
  bool has_mimic = false;
};

}  // namespace dynjit::algo
