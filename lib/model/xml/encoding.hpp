// From the bytes that editors save to UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "model/report.hpp"

namespace dynjit::model {

/// Valid UTF-8 with "\n" line ends, and no byte-order mark or NUL. The bytes decide the encoding, since re-saving a
/// file does not update its declaration: UTF-16 or UTF-32, else UTF-8 with any invalid byte taken as Windows-1252.
std::string decode_text(std::string_view bytes, const Report& report);

/// Expands XML's five named entities and its character references. Anything else stays as written.
std::string expand_references(std::string_view text);

}  // namespace dynjit::model
