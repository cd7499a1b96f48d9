// A model that MuJoCo has compiled, in a form that needs no MuJoCo to read.
#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>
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
  std::string source = "<mjModel>";        ///< What messages call it.
  std::vector<std::string> warnings = {};  ///< MuJoCo's own, from compiling it.

  /// Whether one of `mjModel`'s arrays belongs here. Those that only rendering needs, such as textures, do not.
  static bool keeps_array(std::string_view name) {
    constexpr std::array kStarts = {"qpos",     "body_", "jnt_",    "dof_",  "geom_",     "site_", "pair_",
                                    "exclude_", "eq_",   "tendon_", "wrap_", "actuator_", "key_",  "sensor_plugin"};
    return std::any_of(kStarts.begin(), kStarts.end(), [&](const char* start) { return name.starts_with(start); });
  }
};

/// The bytes as UTF-8 if `Model::load` would take them for MJCF, for a caller that compiles it with its own MuJoCo.
/// A file whose name ends in .urdf is URDF. Otherwise the root element decides.
DYNJIT_API std::optional<std::string> mjcf_text(std::string_view bytes, const std::filesystem::path& file = {});

}  // namespace dynjit
