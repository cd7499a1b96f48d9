#include "model/tree.hpp"

namespace dynjit::model {

Hash fingerprint(const Tree& tree) {
  Hasher hasher;
  hasher.add(tree.nq, tree.nv, tree.bodies.size(), tree.joints.size());
  for (const Body& body : tree.bodies) {
    const Joint& joint = body.joint;
    hasher.add(body.parent, body.link.empty(), body.inertia);
    hasher.add(joint.kind, joint.placement.rotation, joint.placement.position, joint.axis);
    hasher.add(joint.q_index, joint.v_index, joint.is_mimic, joint.scale, joint.offset);
  }
  for (const JointInfo& joint : tree.joints) hasher.add(joint.q_index, joint.v_index, joint.nq, joint.nv);
  hasher.add(tree.gravity, tree.scalar_first, tree.armature, tree.damping, tree.friction, tree.friction_velocity);
  if (tree.set_options) hasher.add(*tree.set_options);
  return hasher.hash();
}

}  // namespace dynjit::model
