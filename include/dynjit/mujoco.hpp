// Passes a program's own mjModel to dynjit. It is the only header that needs MuJoCo's, and is compiled against those.
//
//   const auto model = dynjit::Model::from_mujoco(dynjit::mujoco_fields(*m));
#pragma once

#include <mujoco/mjxmacro.h>
#include <mujoco/mujoco.h>

#include "dynjit/mujoco_fields.hpp"

#ifndef MJOPTION_FIELDS
#error "dynjit/mujoco.hpp needs a newer MuJoCo, whose mjxmacro.h has MJOPTION_FIELDS. Install 4.2"
#endif

#pragma push_macro("X")
#pragma push_macro("XVEC")
#pragma push_macro("MJ_M")
#undef X
#undef XVEC
#undef MJ_M

namespace dynjit {

/// Throws unless the MuJoCo that is running is the release of these headers. With another, `mjModel` would be misread.
inline void check_mujoco_version() {
  if (mj_version() == mjVERSION_HEADER) return;
  throw Error(Code::unavailable,
              "this program has loaded MuJoCo " + std::to_string(mj_version()) +
                  ", but the code that reads its models was compiled for " + std::to_string(mjVERSION_HEADER) +
                  ". Compile dynjit/mujoco.hpp against the headers of the first, and use Model::from_mujoco");
}

namespace detail {

inline void copy_mujoco_numbers(const mjModel& model, MujocoFields& fields) {
  const auto copy = [&](const char* name, const auto* first, auto count) {
    fields.numbers[name].assign(first, first + count);
  };
  const mjModel* const m = &model;
#define X(name) copy(#name, &m->name, 1);
  MJMODEL_SIZES
#undef X
#define X(type, name, count) copy("opt." #name, &m->opt.name, 1);
#define XVEC(type, name, count) copy("opt." #name, &m->opt.name[0], count);
  MJOPTION_FIELDS
#undef X
#undef XVEC
#define MJ_M(size) m->size
#define X(type, name, rows, columns) \
  if (MujocoFields::keeps_array(#name)) copy(#name, m->name, m->rows*(columns));
  MJMODEL_POINTERS
#undef X
#undef MJ_M
}

/// A value that this release lacks is left out.
inline void copy_mujoco_enums(MujocoFields& fields) {
// NOLINTBEGIN(bugprone-macro-parentheses): a type
#define X(type, name)                                                                     \
  [&]<class Enum>(Enum) {                                                                 \
    if constexpr (requires { Enum::name; }) fields.numbers[#name] = {double{Enum::name}}; \
  }(type{});
  // NOLINTEND(bugprone-macro-parentheses)
  // clang-format off
  X(mjtDisableBit, mjDSBL_CONSTRAINT) X(mjtDisableBit, mjDSBL_EQUALITY) X(mjtDisableBit, mjDSBL_FRICTIONLOSS)
  X(mjtDisableBit, mjDSBL_LIMIT) X(mjtDisableBit, mjDSBL_CONTACT) X(mjtDisableBit, mjDSBL_PASSIVE)
  X(mjtDisableBit, mjDSBL_SPRING) X(mjtDisableBit, mjDSBL_DAMPER) X(mjtDisableBit, mjDSBL_GRAVITY)
  X(mjtDisableBit, mjDSBL_CLAMPCTRL) X(mjtDisableBit, mjDSBL_FILTERPARENT) X(mjtDisableBit, mjDSBL_ACTUATION)
  X(mjtDisableBit, mjDSBL_REFSAFE) X(mjtDisableBit, mjDSBL_EULERDAMP)
  X(mjtEnableBit, mjENBL_OVERRIDE) X(mjtEnableBit, mjENBL_ENERGY) X(mjtEnableBit, mjENBL_FWDINV)
  X(mjtEnableBit, mjENBL_INVDISCRETE) X(mjtEnableBit, mjENBL_MULTICCD) X(mjtEnableBit, mjENBL_ISLAND)
  X(mjtEnableBit, mjENBL_SLEEP) X(mjtEnableBit, mjENBL_DIAGEXACT) X(mjtEnableBit, mjENBL_IPC)
  X(mjtEnableBit, mjENBL_SPECULATIVE) X(mjtEnableBit, mjENBL_PRIMALNOSLIP)
  X(mjtJoint, mjJNT_FREE) X(mjtJoint, mjJNT_BALL) X(mjtJoint, mjJNT_SLIDE) X(mjtJoint, mjJNT_HINGE)
  X(mjtGeom, mjGEOM_PLANE) X(mjtGeom, mjGEOM_HFIELD) X(mjtGeom, mjGEOM_SPHERE) X(mjtGeom, mjGEOM_CAPSULE)
  X(mjtGeom, mjGEOM_ELLIPSOID) X(mjtGeom, mjGEOM_CYLINDER) X(mjtGeom, mjGEOM_BOX) X(mjtGeom, mjGEOM_MESH)
  X(mjtGeom, mjGEOM_SDF)
  X(mjtIntegrator, mjINT_EULER) X(mjtIntegrator, mjINT_RK4) X(mjtIntegrator, mjINT_IMPLICIT)
  X(mjtIntegrator, mjINT_IMPLICITFAST) X(mjtIntegrator, mjINT_DISCRETE) X(mjtCone, mjCONE_ELLIPTIC)
  X(mjtEq, mjEQ_CONNECT) X(mjtEq, mjEQ_WELD) X(mjtEq, mjEQ_JOINT) X(mjtEq, mjEQ_TENDON)
  X(mjtWrap, mjWRAP_JOINT) X(mjtObj, mjOBJ_SITE)
  X(mjtTrn, mjTRN_JOINT) X(mjtTrn, mjTRN_JOINTINPARENT) X(mjtTrn, mjTRN_SLIDERCRANK) X(mjtTrn, mjTRN_TENDON)
  X(mjtTrn, mjTRN_SITE) X(mjtTrn, mjTRN_BODY)
  X(mjtDyn, mjDYN_NONE) X(mjtDyn, mjDYN_MUSCLE)
  X(mjtGain, mjGAIN_FIXED) X(mjtGain, mjGAIN_AFFINE) X(mjtGain, mjGAIN_MUSCLE)
  X(mjtBias, mjBIAS_NONE) X(mjtBias, mjBIAS_AFFINE) X(mjtBias, mjBIAS_MUSCLE)
  // clang-format on
#undef X
}

inline void copy_mujoco_names(const mjModel& m, MujocoFields& fields) {
  const auto copy = [&](const char* kind, const int* starts, std::size_t count) {
    std::vector<std::string>& names = fields.names[kind];
    for (std::size_t i = 0; i < count; ++i) names.emplace_back(m.names + starts[i]);
  };
  fields.names["model"] = {m.names};
  copy("body", m.name_bodyadr, m.nbody);
  copy("joint", m.name_jntadr, m.njnt);
  copy("geom", m.name_geomadr, m.ngeom);
  copy("site", m.name_siteadr, m.nsite);
  copy("tendon", m.name_tendonadr, m.ntendon);
  copy("equality", m.name_eqadr, m.neq);
  copy("actuator", m.name_actuatoradr, fields.numbers.at("actuator_trntype").size());
  copy("key", m.name_keyadr, m.nkey);
}

}  // namespace detail

/// A copy of what dynjit reads of the model. Later changes to the model have no effect.
inline MujocoFields mujoco_fields(const mjModel& model) {
  check_mujoco_version();
  MujocoFields fields;
  fields.numbers["version"] = {mjVERSION_HEADER};
  detail::copy_mujoco_numbers(model, fields);
  detail::copy_mujoco_enums(fields);
  detail::copy_mujoco_names(model, fields);
  return fields;
}

}  // namespace dynjit

#pragma pop_macro("MJ_M")
#pragma pop_macro("XVEC")
#pragma pop_macro("X")
