#pragma once

#include <filesystem>
#include <string_view>

#include "dynjit/options.hpp"
#include "model/tree.hpp"

namespace dynjit::model {

Tree load_urdf_file(const std::filesystem::path& path, const ModelOptions& options);

/// `source` names the text in messages.
Tree load_urdf_text(std::string_view bytes, std::string_view source, const ModelOptions& options);

}  // namespace dynjit::model
