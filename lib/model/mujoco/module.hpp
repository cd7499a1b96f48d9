// The module that has MuJoCo compile an MJCF. It is opened at first use, so that nothing else needs MuJoCo.
#pragma once

#include "dynjit/mujoco_fields.hpp"

namespace dynjit::model {

/// The module's one function, `dynjit_compile_mjcf`. Includes and assets are found in `folder`.
/// It returns 0 and fills `fields`, or else returns a `Code` and sets `problem`.
using CompileMjcf = int(const std::string& text, const std::string& folder, MujocoFields& fields, std::string& problem);

/// `source` names the text in messages.
MujocoFields compile_mjcf(const std::string& text, const std::filesystem::path& folder, const std::string& source);

}  // namespace dynjit::model
