#include "model/markup.hpp"

#include <algorithm>

#include "model/limits.hpp"
#include "support/names.hpp"

namespace dynjit::model {
namespace {

constexpr std::string_view kXmlBlanks = " \t\n\v\f";
constexpr std::size_t kNowhere = std::string::npos;

/// One linear pass before tinyxml2. It enforces the limits on markup, and blanks out comments, declarations and CDATA,
/// whose placement tinyxml2 is strict about. It stops at a malformed tag, which tinyxml2 then reports.
class MarkupScreen {
 public:
  MarkupScreen(std::string& text, const Report& report) : text_(text), report_(report) {
    for (std::size_t at = text_.find('<'); at != kNowhere; at = text_.find('<', at)) {
      const std::string_view rest = std::string_view(text_).substr(at);
      if (rest.starts_with("<!--")) {
        at = blank(at, text_.find("-->", at + 4), "-->");
      } else if (rest.starts_with("<![CDATA[")) {
        at = blank(at, text_.find("]]>", at), "]]>");
      } else if (rest.starts_with("<?")) {
        at = blank(at, text_.find("?>", at), "?>");
      } else if (rest.starts_with("<!")) {
        at = blank(at, end_of_doctype(at), ">");
      } else {
        at = pass_tag(at);
      }
    }
  }

  /// The line of a closing tag with nothing to close, or 0. tinyxml2 silently drops all that follows one.
  int stray_closing_line() const { return stray_closing_line_; }

 private:
  Place place_of(std::size_t at) const {
    return {static_cast<int>(std::count(text_.data(), text_.data() + at, '\n')) + 1};
  }

  std::size_t blank(std::size_t begin, std::size_t closing_at, std::string_view closing) {
    if (closing_at == kNowhere) {
      report_.refuse(place_of(begin), "malformed XML: the markup that starts here never ends. Close it with '{}'",
                     closing);
    }
    const std::size_t end = closing_at + closing.size();
    std::replace_if(
        text_.data() + begin, text_.data() + end, [](char c) { return c != '\n'; }, ' ');
    return end;
  }

  std::size_t end_of_doctype(std::size_t at) const {
    at = text_.find_first_of("[>", at);
    return at == kNowhere || text_[at] == '>' ? at : text_.find('>', text_.find(']', at));
  }

  /// Several times quicker than find_first_of, which calls memchr for each byte.
  std::size_t next_quote_or_end(std::size_t at) const {
    while (++at < text_.size()) {
      if (text_[at] == '"' || text_[at] == '\'' || text_[at] == '>') return at;
    }
    return kNowhere;
  }

  std::size_t pass_tag(std::size_t begin) {
    count_item(begin);
    int attributes = 0;
    std::size_t at = begin;
    while ((at = next_quote_or_end(at)) != kNowhere && text_[at] != '>') {
      if (text_[text_.find_last_not_of(kXmlBlanks, at - 1)] != '=') return kNowhere;
      if (++attributes > kMaxAttributesPerTag) exceed(begin, kMaxAttributesPerTag, "attributes on one tag");
      count_item(begin);
      at = text_.find(text_[at], at + 1);
      if (at == kNowhere) return kNowhere;
    }
    if (at == kNowhere) return kNowhere;
    if (text_[at - 1] == '/') return at;

    depth_ += text_[text_.find_first_not_of(kXmlBlanks, begin + 1)] == '/' ? -1 : 1;
    if (depth_ > kMaxNesting) exceed(begin, kMaxNesting, "levels of nesting (is a closing tag missing?)");
    if (depth_ < 0 && stray_closing_line_ == 0) stray_closing_line_ = place_of(begin).line;
    return at;
  }

  void count_item(std::size_t at) {
    if (++items_ > kMaxTagsAndAttributes) exceed(at, kMaxTagsAndAttributes, "tags and attributes");
  }

  [[noreturn]] void exceed(std::size_t at, int limit, std::string_view what) const {
    report_.raise(Code::limit_exceeded, place_of(at),
                  fmt::format("the XML passes the limit of {} {}. Remove what the dynamics do not need: dynjit reads "
                              "only links, joints and inertials",
                              limit, what));
  }

  std::string& text_;
  const Report& report_;
  int items_ = 0;
  int depth_ = 0;
  int stray_closing_line_ = 0;
};

void check_starts_as_xml(std::string_view text, const Report& report) {
  text.remove_prefix(std::min(text.find_first_not_of(kXmlBlanks), text.size()));
  if (text.empty()) report.refuse({}, "the file is empty, or all comments. A URDF has a <robot> element with links");
  if (text.starts_with("version https://git-lfs")) {
    report.refuse({}, "this is a Git LFS pointer, not the URDF itself. Fetch it with `git lfs pull`");
  }
  if (text.ends_with(".urdf") && text.find_first_of("<\n") == kNowhere) {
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
  const Place place{root.GetLineNum()};
  if (name == "mujoco" || name == "mujocoinclude") {
    report.refuse(place, "this is an MJCF (MuJoCo) model, not a URDF. Load the robot's URDF, or convert this to one");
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
  const MarkupScreen screen(text, report);
  check_starts_as_xml(text, report);
  const tinyxml2::XMLError error = document_.Parse(text.data(), text.size());
  if (const auto* const root = document_.RootElement()) check_is_robot(*root, report);
  if (error != tinyxml2::XML_SUCCESS) {
    if (text.find("<html") != kNowhere) {
      report.refuse({}, "this is a web page, not the XML of a URDF. Download the raw file instead");
    }
    report.refuse({document_.ErrorLineNum()}, "malformed XML: {}", explanation_of(error));
  }
  if (screen.stray_closing_line() > 0 || document_.RootElement() == nullptr) {
    constexpr std::string_view kStray = "malformed XML: a closing tag has no opening tag. Remove it";
    if (document_.RootElement() == nullptr) report.refuse({screen.stray_closing_line()}, "{}", kStray);
    report.defect({screen.stray_closing_line()}, "all after it is ignored", "{}", kStray);
  }
}

}  // namespace dynjit::model
