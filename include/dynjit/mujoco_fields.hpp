// A model that MuJoCo has compiled, in a form that needs no MuJoCo to read.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dynjit/error.hpp"

namespace dynjit {

/// Everything goes by name, since the layout of `mjModel` and the values of its enums change with each release.
/// `mujoco_fields` in dynjit/mujoco.hpp fills one.
class MujocoFields {
 public:
  /// Sizes ("nq"), row-major arrays ("body_pos"), options ("opt.gravity"), enum values ("mjJNT_BALL") and "version".
  std::map<std::string, std::vector<double>, std::less<>> numbers;
  /// Of the "model", and of each "body", "joint", "geom", "site", "tendon", "equality", "actuator" and "key".
  std::map<std::string, std::vector<std::string>, std::less<>> names;
  std::string source = "<mjModel>";  ///< What messages call it.
};

/// Whether `Model::load` takes these bytes for MJCF. A name that ends in .urdf means URDF; else the root element
/// decides.
DYNJIT_API bool is_mjcf(std::string_view bytes, const std::filesystem::path& name = {});

}  // namespace dynjit
