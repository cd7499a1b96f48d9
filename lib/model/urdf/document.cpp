#include "model/urdf/document.hpp"

#include <algorithm>

#include "model/xml/screen.hpp"
#include "support/names.hpp"

namespace dynjit::model {
namespace {

void check_starts_as_xml(std::string_view text, const Report& report) {
  text.remove_prefix(std::min(text.find_first_not_of(kXmlBlanks), text.size()));
  if (text.empty()) report.refuse({}, "the file is empty, or all comments. A URDF has a <robot> element with links");
  if (text.starts_with("version https://git-lfs")) {
    report.refuse({}, "this is a Git LFS pointer, not the URDF itself. Fetch it with `git lfs pull`");
  }
  if (text.ends_with(".urdf") && text.find_first_of("<\n") == std::string::npos) {
    report.refuse({}, "{} is a file's name, not XML. Load that file instead", in_quotes(text));
  }
  if (!text.starts_with('<')) {
    report.refuse({}, "this is not XML: it starts with {}. A URDF starts with <robot> or <?xml ...?>",
                  in_quotes(text.substr(0, text.find('\n'))));
  }
}

std::string_view explanation_of(tinyxml2::XMLError error) {
  switch (error) {
    case tinyxml2::XML_ERROR_PARSING_ATTRIBUTE:
      return "an attribute is cut short, repeated or badly quoted. Write each once, as name=\"value\", with straight "
             "quotes and ordinary spaces";
    case tinyxml2::XML_ERROR_MISMATCHED_ELEMENT:
      return "the element that opens here has no matching closing tag. Add one, or end the tag with '/>'";
    case tinyxml2::XML_ERROR_PARSING_TEXT:
      return "the file ends in text, not in </robot>. Check that it is whole, and remove what follows </robot>";
    default:
      return "a tag is broken or never closed. Check this line, and that the file is whole";
  }
}

void check_is_robot(const tinyxml2::XMLElement& root, Report& report) {
  const std::string_view name = root.Name();
  const Location place{root.GetLineNum()};
  if (name == "mujoco" || name == "mujocoinclude") {
    report.refuse(place, "this is an MJCF (MuJoCo) model, not a URDF. Give the file a name that ends in .xml");
  }
  if (name == "sdf" || name == "gazebo" || name == "model") {
    report.refuse(place, "this is an SDF (Gazebo) model, not a URDF. Load the robot's URDF, or convert this to one");
  }
  if (name == "html") report.refuse(place, "this is a web page, not a URDF. Download the raw file instead");
  if (name != "robot") {
    report.refuse(place, "the root element is {}, so this is not a URDF. Load a file whose root is <robot>",
                  in_quotes(name));
  }
  if (const auto* const extra = root.NextSiblingElement()) {
    report.defect({extra->GetLineNum()}, "all after </robot> is ignored",
                  "malformed XML: the element {} follows </robot>. Move it inside, or remove it",
                  in_quotes(extra->Name()));
  }
}

}  // namespace

RobotDocument::RobotDocument(std::string text, Report& report) {
  const int stray_closing_line = screen_markup(text, report);
  check_starts_as_xml(text, report);
  const tinyxml2::XMLError error = document_.Parse(text.data(), text.size());
  if (const auto* const root = document_.RootElement()) check_is_robot(*root, report);
  if (error != tinyxml2::XML_SUCCESS) {
    if (text.find("<html") != std::string::npos) {
      report.refuse({}, "this is a web page, not the XML of a URDF. Download the raw file instead");
    }
    report.refuse({document_.ErrorLineNum()}, "malformed XML: {}", explanation_of(error));
  }
  if (stray_closing_line > 0 || document_.RootElement() == nullptr) {
    constexpr std::string_view kStray = "malformed XML: a closing tag has no opening tag. Remove it";
    if (document_.RootElement() == nullptr) report.refuse({stray_closing_line}, "{}", kStray);
    report.defect({stray_closing_line}, "all after it is ignored", "{}", kStray);
  }
}

}  // namespace dynjit::model
