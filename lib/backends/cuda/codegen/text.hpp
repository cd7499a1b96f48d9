#pragma once

#include <fmt/format.h>

#include <iterator>
#include <string>

namespace dynjit::cuda {

/// Source code, written a line at a time. Lines that open or close a brace set the indentation.
class Text {
 public:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    const std::string words = fmt::format(format, std::forward<Args>(args)...);
    if (words.starts_with('}') && depth_ > 0) --depth_;
    text_.append(words.empty() ? 0 : 2 * depth_, ' ').append(words) += '\n';
    if (words.ends_with('{') && !words.starts_with("namespace")) ++depth_;
  }
  void paste(std::string_view lines) { text_.append(lines) += '\n'; }
  std::string take() { return std::move(text_); }

 private:
  std::string text_;
  std::size_t depth_ = 0;
};

/// The text of a file of kernels_src/, embedded at build time.
std::string_view embedded_source(std::string_view file);

}  // namespace dynjit::cuda
