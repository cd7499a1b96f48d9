#include "model/xml/screen.hpp"

#include <algorithm>

#include "model/limits.hpp"

namespace dynjit::model {
namespace {

constexpr std::size_t kNowhere = std::string::npos;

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

  int stray_closing_line() const { return stray_closing_line_; }

 private:
  Location place_of(std::size_t at) const {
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

}  // namespace

int screen_markup(std::string& text, const Report& report) { return MarkupScreen(text, report).stray_closing_line(); }

}  // namespace dynjit::model
