#include "model/format.hpp"

#include <algorithm>
#include <cctype>

namespace dynjit::model {
namespace {

/// The name in the first tag that is no comment or declaration.
std::string_view root_element_name(std::string_view text) {
  for (std::size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<')) {
    text.remove_prefix(at + 1);
    if (text.starts_with("!--")) {
      text.remove_prefix(std::min(text.find("-->"), text.size()));
    } else if (!text.starts_with('!') && !text.starts_with('?')) {
      return text.substr(0, text.find_first_of(" \t\r\n/>"));
    }
  }
  return {};
}

}  // namespace

FileFormat format_of(std::string_view bytes, const std::filesystem::path& name) {
  std::string extension = name.extension().string();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (extension == ".urdf") return FileFormat::urdf;
  // Without their zero bytes, UTF-16 and UTF-32 spell markup as UTF-8 does.
  std::string narrowed;
  if (bytes.find('\0') != std::string_view::npos) {
    std::ranges::remove_copy(bytes, std::back_inserter(narrowed), '\0');
    bytes = narrowed;
  }
  const std::string_view root = root_element_name(bytes);
  return root == "mujoco" || root == "mujocoinclude" ? FileFormat::mjcf : FileFormat::urdf;
}

}  // namespace dynjit::model
