// Armature, damping and springs, which act in every algorithm.
#include "model/mujoco/reading.hpp"

namespace dynjit::model {
namespace {

/// The sum of an actuator's `field` over those that drive a joint or a tendon, as felt through their gears.
double reflected(const CompiledModel& m, std::string_view field, bool on_tendon, int target) {
  double total = 0;
  if (!m.has(field)) return total;
  for (int a = 0; a < m.integer_or("nactuator", 0, m.integer("nu")); ++a) {
    if (!m.is_set(field, a) || m.integer("actuator_trnid", 2 * a) != target) continue;
    const bool on_joint =
        m.is("actuator_trntype", a, "mjTRN_JOINT") || m.is("actuator_trntype", a, "mjTRN_JOINTINPARENT");
    if (on_tendon ? !m.is("actuator_trntype", a, "mjTRN_TENDON") : !on_joint) continue;
    const double gear = m.number("actuator_gear", 6 * m.integer_or("actuator_outadr", a, a));
    total += gear * gear * m.number(field, a);
  }
  return total;
}

constexpr std::string_view kKeepLinear = "Give one number";

}  // namespace

void MujocoReading::read_joint_forces() {
  const bool has_springs = !m_.disables("mjDSBL_SPRING") && !m_.disables("mjDSBL_PASSIVE");
  const bool has_dampers = !m_.disables("mjDSBL_DAMPER") && !m_.disables("mjDSBL_PASSIVE");
  if (options_.friction) tree_.friction = velocities("dof_frictionloss", 0);
  for (int j = 0; j < std::ssize(joints_); ++j) {
    const MujocoJoint& joint = joints_[j];
    if (joint.is_locked) continue;
    const double rotors = reflected(m_, "actuator_armature", false, j);
    const double brakes = reflected(m_, "actuator_damping", false, j);
    for (int k = 0; k < joint.nv; ++k) {
      if (options_.armature.empty())
        tree_.armature[joint.v_index + k] = m_.number("dof_armature", joint.dof + k) + rotors;
      if (!has_dampers) continue;
      tree_.damping[joint.v_index + k] = m_.number("dof_damping", joint.dof + k) + brakes;
      if (m_.any_in_row("dof_dampingpoly", joint.dof + k, "nv")) {
        omit("polynomial damping", m_.subject("joint", j), kKeepLinear, Affects::all_dynamics);
      }
    }

    if (!has_springs) continue;
    if (m_.any_in_row("jnt_stiffnesspoly", j, "njnt")) {
      omit("polynomial stiffness", m_.subject("joint", j), kKeepLinear, Affects::all_dynamics);
    }
    if (m_.integer_or("jnt_plasticadr", j, -1) >= 0) {
      omit("a spring that yields", m_.subject("joint", j), "Remove springyield", Affects::all_dynamics);
    }
    const double stiffness = m_.number("jnt_stiffness", j);
    if (stiffness == 0) continue;
    const int scalars = joint.nv == 1 ? 1 : joint.nq - 4;
    for (int k = 0; k < scalars; ++k) {
      const double rest = m_.number("qpos_spring", joint.qpos + k);
      tree_.springs.push_back({{{joint.q_index + k, joint.v_index + k, 1}}, stiffness, {rest, rest}});
    }
    if (joint.nv > 1)
      tree_.ball_springs.push_back({joint.body, stiffness, m_.values<4>("qpos_spring", joint.qpos + scalars)});
  }
}

void MujocoReading::read_tendon_forces() {
  const bool has_springs = !m_.disables("mjDSBL_SPRING") && !m_.disables("mjDSBL_PASSIVE");
  const bool has_dampers = !m_.disables("mjDSBL_DAMPER") && !m_.disables("mjDSBL_PASSIVE");
  for (int t = 0; t < m_.integer("ntendon"); ++t) {
    const std::string subject = m_.subject("tendon", t);
    if (m_.any_in_row("tendon_armature", t, "ntendon") || reflected(m_, "actuator_armature", true, t) != 0) {
      omit("tendon armature", subject, "Move it to the joints", Affects::all_dynamics);
    }
    if (has_springs && m_.any_in_row("tendon_stiffnesspoly", t, "ntendon")) {
      omit("polynomial stiffness", subject, kKeepLinear, Affects::all_dynamics);
    }
    if (has_dampers && m_.any_in_row("tendon_dampingpoly", t, "ntendon")) {
      omit("polynomial damping", subject, kKeepLinear, Affects::all_dynamics);
    }
    if (has_springs && m_.integer_or("tendon_plasticadr", t, -1) >= 0) {
      omit("a spring that yields", subject, "Remove springyield", Affects::all_dynamics);
    }

    const double stiffness = has_springs ? m_.number("tendon_stiffness", t) : 0;
    const double damping =
        has_dampers ? m_.number("tendon_damping", t) + reflected(m_, "actuator_damping", true, t) : 0;
    if (stiffness == 0 && damping == 0) continue;
    if (!m_.is("wrap_type", m_.integer("tendon_adr", t), "mjWRAP_JOINT")) {
      omit("a spatial tendon's stiffness or damping", subject, "Remove it, or use a fixed tendon",
           Affects::all_dynamics);
    } else if (const auto length = tendon_length(t); length && !length->terms.empty()) {
      const auto [shortest, longest] = m_.values<2>("tendon_lengthspring", 2 * t);
      tree_.springs.push_back(
          {length->terms, stiffness, {shortest - length->constant, longest - length->constant}, damping});
    }
  }
}

}  // namespace dynjit::model
