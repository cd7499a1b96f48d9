#pragma once

#include <string>

namespace dynjit::cli {

/// The file's name for a message.
std::string input_label(const std::string& path);

/// A file, or stdin for "-", as UTF-8 without a byte order mark. It may be saved as UTF-8, UTF-16 or UTF-32.
std::string read_input_text(const std::string& path);

}  // namespace dynjit::cli
