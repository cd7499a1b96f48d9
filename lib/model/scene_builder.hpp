// The scene of a robot whose file says nothing of contact or control, as a URDF does.
#pragma once

#include "model/description.hpp"

namespace dynjit::model {

/// Whether the options let any shapes touch.
bool has_contact(const ModelOptions& options);

/// Whether an option is set that only a simulation heeds.
bool has_simulation_option(const ModelOptions& options);

/// `tree` has the file's damping and friction, and one frame for each link. The scene comes back unfinished.
Scene build_scene(const Description& robot, const Tree& tree, const ModelOptions& options, Report& report);

}  // namespace dynjit::model
