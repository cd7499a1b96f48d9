// What is done to XML text before tinyxml2 sees it.
#pragma once

#include <string>

#include "model/report.hpp"

namespace dynjit::model {

inline constexpr std::string_view kXmlBlanks = " \t\n\v\f";

/// One linear pass. It enforces the limits on markup, and blanks out comments, declarations and CDATA, whose placement
/// tinyxml2 is strict about. It stops at a malformed tag, which tinyxml2 then reports.
/// Returns the line of a closing tag with nothing to close, or 0. tinyxml2 silently drops all that follows one.
int screen_markup(std::string& text, const Report& report);

}  // namespace dynjit::model
