// What the algorithms may assume of any Tree. The property tests and the fuzzer share this.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "model/tree.hpp"

namespace dynjit::testing {

inline void require_invariant(bool holds, const char* what) {
  if (!holds) throw std::logic_error(std::string("the tree breaks an invariant: ") + what);
}

template <class Numbers>
bool are_finite(const Numbers& numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](double x) { return std::isfinite(x); });
}

inline bool is_rigid(const model::Placement& placement) {
  const auto& R = placement.rotation;
  double error = 0;
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    error += std::abs(std::hypot(R[i], R[3 + i], R[6 + i]) - 1);
    error += std::abs(R[i] * R[j] + R[3 + i] * R[3 + j] + R[6 + i] * R[6 + j]);
    error += std::abs(R[j] * R[3 + k] - R[k] * R[3 + j] - R[6 + i]);
  }
  return error < 1e-7 && are_finite(placement.position);
}

/// Throws std::logic_error.
inline void check_invariants(const model::Tree& tree) {
  std::vector<int> q_owners(tree.nq);
  std::vector<int> v_owners(tree.nv);
  for (int b = 0; b < std::ssize(tree.bodies); ++b) {
    const model::Body& body = tree.bodies[b];
    const model::Joint& joint = body.joint;
    int ancestor = b - 1;
    while (ancestor > body.parent && ancestor != model::kWorld) ancestor = tree.bodies[ancestor].parent;
    require_invariant(ancestor == body.parent, "depth-first order");
    require_invariant(are_finite(body.inertia) && body.inertia[0] >= 0, "finite inertia");
    require_invariant(is_rigid(joint.placement), "rigid joint placement");
    require_invariant(std::abs(std::hypot(joint.axis[0], joint.axis[1], joint.axis[2]) - 1) < 1e-11, "unit axis");
    require_invariant(joint.q_index >= 0 && joint.q_index + joint.nq() <= tree.nq, "q index in range");
    require_invariant(joint.v_index >= 0 && joint.v_index + joint.nv() <= tree.nv, "v index in range");
    require_invariant(std::isfinite(joint.scale) && std::isfinite(joint.offset), "finite coupling");
    if (joint.is_mimic) {
      require_invariant(joint.nv() == 1, "only hinges and slides mimic");
      continue;
    }
    require_invariant(joint.scale == 1 && joint.offset == 0, "only mimic joints are scaled");
    for (int k = 0; k < joint.nq(); ++k) ++q_owners[joint.q_index + k];
    for (int k = 0; k < joint.nv(); ++k) ++v_owners[joint.v_index + k];
  }
  require_invariant(q_owners == std::vector(tree.nq, 1) && v_owners == std::vector(tree.nv, 1), "one owner each");

  int nq = 0;
  int nv = 0;
  for (const JointInfo& joint : tree.joints) {
    require_invariant(joint.q_index == nq && joint.v_index == nv, "joints in coordinate order");
    nq += joint.nq;
    nv += joint.nv;
  }
  require_invariant(nq == tree.nq && nv == tree.nv, "joints cover the coordinates");
  for (const model::Frame& frame : tree.frames) {
    require_invariant(frame.body >= model::kWorld && frame.body < std::ssize(tree.bodies), "frame on a body");
    require_invariant(is_rigid(frame.placement) && !frame.name.empty(), "rigid, named frame");
  }
  for (const auto* drive : {&tree.armature, &tree.damping, &tree.friction}) {
    require_invariant(std::ssize(*drive) == tree.nv && are_finite(*drive), "one drive value for each coordinate");
  }
}

}  // namespace dynjit::testing
