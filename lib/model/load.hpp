// From a file of either format to a Tree.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "dynjit/options.hpp"
#include "model/tree.hpp"

namespace dynjit::model {

/// The bytes as UTF-8, if they are MJCF. All else is for the URDF reader, whose errors say what it is instead.
std::optional<std::string> as_mjcf(std::string_view bytes, const std::filesystem::path& path);

Tree load_robot_file(const std::filesystem::path& path, const ModelOptions& options);

/// `path` is where the bytes came from, or empty.
Tree load_robot_text(std::string_view bytes, const std::filesystem::path& path, const ModelOptions& options);

}  // namespace dynjit::model
