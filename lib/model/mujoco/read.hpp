#pragma once

#include "dynjit/mujoco_fields.hpp"
#include "dynjit/options.hpp"
#include "model/tree.hpp"

namespace dynjit::model {

/// q and v are `qpos` and `qvel`, unless the options reorder or lock joints.
Tree read_mujoco(const MujocoFields& fields, const ModelOptions& options);

}  // namespace dynjit::model
