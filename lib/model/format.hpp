// Which reader a file is for.
#pragma once

#include <filesystem>
#include <string_view>

namespace dynjit::model {

enum class FileFormat { urdf, mjcf };

/// Whatever is not clearly MJCF goes to the URDF reader, whose errors say what it is instead.
FileFormat format_of(std::string_view bytes, const std::filesystem::path& name);

}  // namespace dynjit::model
