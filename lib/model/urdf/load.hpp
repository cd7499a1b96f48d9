#pragma once

#include <string_view>

#include "dynjit/options.hpp"
#include "model/tree.hpp"

namespace dynjit::model {

/// `source` names the text in messages.
Tree load_urdf_text(std::string_view bytes, std::string_view source, const ModelOptions& options);

}  // namespace dynjit::model
