// Actuators, and the efforts that they allow the joints.
#include <algorithm>
#include <cmath>

#include "model/mujoco/reading.hpp"

namespace dynjit::model {
namespace {

constexpr std::string_view kUseAffine = "Use <motor>, <position>, <velocity>, or a <general> with affine gain and bias";

bool is_switched_off(const CompiledModel& m, int actuator) {
  constexpr int kGroups = 31;
  const int group = m.integer("actuator_group", actuator);
  const bool has_bit = group >= 0 && group < kGroups;
  return m.disables("mjDSBL_ACTUATION") || (has_bit && (m.integer_or("opt.disableactuator", 0, 0) >> group & 1) != 0);
}

double largest_size(const Range& range) { return std::max(std::abs(range.lower), std::abs(range.upper)); }

double largest_force(const Actuator& actuator) {
  const bool is_motor =
      actuator.bias == Point{} && actuator.gain[0] != 0 && actuator.gain[1] == 0 && actuator.gain[2] == 0;
  const double limit = largest_size(actuator.force);
  return is_motor ? std::min(limit, std::abs(actuator.gain[0]) * largest_size(actuator.control)) : limit;
}

}  // namespace

void MujocoReading::read_actuators() {
  // There is one of ours for each control, so that nu is MuJoCo's even with an actuator that takes several, or none.
  const std::string_view count = m_.has("nactuator") ? "nactuator" : "nu";
  for (int a = 0; a < m_.integer(count); ++a) {
    const int controls = m_.integer_or("actuator_ctrlnum", a, 1);
    if (controls < 0 || controls > m_.integer("nu") - std::ssize(scene_.actuators))
      m_.refuse("actuator_ctrlnum", "does not match nu");
    if (m_.any_in_row("actuator_dampingpoly", a, count)) {
      omit("polynomial damping", m_.subject("actuator", a), "Give one number", Affects::all_dynamics);
    }
    Actuator actuator{.name = m_.name("actuator", a)};
    if (controls > 0 && !m_.disables("mjDSBL_CLAMPCTRL")) {
      actuator.control =
          m_.range("actuator_ctrllimited", "actuator_ctrlrange", static_cast<int>(scene_.actuators.size()));
    }
    if (!is_switched_off(m_, a)) {
      read_force_law(a, actuator);
      read_transmission(a, actuator);
    }
    for (int k = 0; k < controls; ++k) {
      scene_.actuators.push_back(actuator);
      if (controls > 1) scene_.actuators.back().name += fmt::format("[{}]", k);
    }
  }

  scene_.actuator_totals.resize(tree_.nv);
  for (int j = 0; j < std::ssize(joints_) && !m_.disables("mjDSBL_ACTUATION"); ++j) {
    if (joints_[j].is_locked || joints_[j].nv != 1) continue;
    scene_.actuator_totals[joints_[j].v_index] = m_.range("jnt_actfrclimited", "jnt_actfrcrange", j);
  }
  read_efforts();
}

void MujocoReading::read_force_law(int index, Actuator& actuator) {
  const std::string subject = m_.subject("actuator", index);
  const std::string_view count = m_.has("nactuator") ? "nactuator" : "nu";
  const auto has = [&](std::string_view part, std::string_view value) {
    return m_.is(fmt::format("actuator_{}type", part), index, value);
  };
  if (m_.integer("actuator_plugin", index) >= 0) return;  // It is named with the other plugins.
  if (has("dyn", "mjDYN_MUSCLE") || has("gain", "mjGAIN_MUSCLE") || has("bias", "mjBIAS_MUSCLE")) {
    omit("a muscle", subject, kUseAffine);
    return;
  }
  if (!has("dyn", "mjDYN_NONE") || m_.integer("actuator_actnum", index) > 0) {
    omit("actuator dynamics", subject, "Remove its dyntype or timeconst, and filter the controls yourself");
  }
  if (m_.any_in_row("actuator_delay", index, count))
    omit("an actuator's delay", subject, "Remove it, and delay the controls yourself");
  const bool is_affine = (has("gain", "mjGAIN_FIXED") || has("gain", "mjGAIN_AFFINE")) &&
                         (has("bias", "mjBIAS_NONE") || has("bias", "mjBIAS_AFFINE"));
  if (!is_affine || m_.integer_or("actuator_ctrlnum", index, 1) != 1) {
    omit("an actuator that is not affine in one control, such as dcmotor, pid, orientation or user", subject,
         kUseAffine);
    return;
  }
  actuator.gain = m_.row<3>("actuator_gainprm", index, count);
  if (has("gain", "mjGAIN_FIXED")) actuator.gain[1] = actuator.gain[2] = 0;
  if (has("bias", "mjBIAS_AFFINE")) actuator.bias = m_.row<3>("actuator_biasprm", index, count);
  actuator.force = m_.range("actuator_forcelimited", "actuator_forcerange", index);
}

void MujocoReading::read_transmission(int index, Actuator& actuator) {
  const std::string subject = m_.subject("actuator", index);
  const auto is = [&](std::string_view type) { return m_.is("actuator_trntype", index, type); };
  const auto target = [&](std::string_view count) { return m_.id("actuator_trnid", 2 * index, count); };
  const auto gear = m_.values<6>("actuator_gear", 6 * m_.integer_or("actuator_outadr", index, index));
  const auto drive = [&](const MujocoLength& length) {
    actuator.transmission = length.terms;
    for (Term& term : actuator.transmission) term.coefficient *= gear[0];
    actuator.gain[0] += actuator.gain[1] * gear[0] * length.constant;
    actuator.bias[0] += actuator.bias[1] * gear[0] * length.constant;
  };

  if (is("mjTRN_JOINT") || is("mjTRN_JOINTINPARENT")) {
    const MujocoJoint& joint = joints_[target("njnt")];
    if (joint.nv == 1) {
      drive(joint_length(target("njnt")));
    } else if (joint.is_locked) {
      return;
    } else if (is("mjTRN_JOINTINPARENT")) {
      omit("jointinparent on a ball or free joint", subject, "Use joint or site");
    } else if (joint.kind == JointKind::ball && (actuator.gain[1] != 0 || actuator.bias[1] != 0)) {
      omit("a position servo on a ball joint", subject, "Use a <motor>, or three hinges");
    } else {
      for (int k = 0; k < joint.nv; ++k) {
        if (gear[k] != 0) actuator.transmission.push_back({Term::kNoPosition, joint.v_index + k, gear[k]});
      }
    }
  } else if (is("mjTRN_TENDON")) {
    const int tendon = target("ntendon");
    actuator.on_tendon = true;
    if (const auto length = tendon_length(tendon)) drive(*length);
    if (m_.any_in_row("tendon_actfrclimited", tendon, "ntendon")) {
      omit("a tendon's actuatorfrcrange", m_.subject("tendon", tendon), "Give its actuators a forcerange instead");
    }
  } else if (is("mjTRN_SITE") && m_.integer("actuator_trnid", 2 * index + 1) < 0) {
    actuator.site = site_frame(target("nsite"));
    actuator.gear = gear;
  } else {
    omit(is("mjTRN_SITE")          ? "a refsite"
         : is("mjTRN_BODY")        ? "an adhesion actuator"
         : is("mjTRN_SLIDERCRANK") ? "a slider-crank"
                                   : "a transmission other than joint, tendon or site",
         subject, "Remove it, or drive a joint, a fixed tendon or a site");
  }
}

void MujocoReading::read_efforts() {
  std::vector<double> strength(tree_.nv);
  for (const Actuator& actuator : scene_.actuators) {
    for (const Term& term : actuator.transmission) {
      if (term.coefficient != 0) strength[term.v_index] += std::abs(term.coefficient) * largest_force(actuator);
    }
  }
  for (JointInfo& joint : tree_.joints) {
    if (joint.nv != 1) continue;
    joint.effort = largest_size(scene_.actuator_totals[joint.v_index]);
    if (strength[joint.v_index] > 0) joint.effort = std::min(joint.effort, strength[joint.v_index]);
  }
}

}  // namespace dynjit::model
