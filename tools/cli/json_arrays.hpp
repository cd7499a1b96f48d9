// The JSON that `dynjit eval` reads and prints: an object of nested lists of numbers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host_batch.hpp"

namespace dynjit::cli {

struct JsonArray {
  std::string name;
  ArrayShape shape;            ///< Ends at the first empty axis, since `[]` cannot show the others.
  std::vector<double> values;  ///< Already rounded to the precision.
  std::string fault;           ///< Why it is no array of numbers, or empty.
};

/// Also takes Python's NaN, Infinity and -Infinity. `label` names the text in errors.
std::vector<JsonArray> parse_json_arrays(std::string text, const std::string& label, Dtype dtype);

/// With the fewest digits that read back as the same value, one sample on a line.
void print_json_arrays(std::span<const HostArray* const> arrays);

}  // namespace dynjit::cli
