#include <algorithm>

#include "function/state.hpp"
#include "ir/passes/print.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit {
namespace {

/// Any other name than a plain word is quoted, so that it cannot pass for a part of the program.
std::string printed_name(const std::string& name) {
  const auto is_letter = [](char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_in_word = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  return is_letter(name[0]) && std::ranges::all_of(name, is_in_word) ? name : in_quotes(name);
}

std::string declarations(const std::vector<ArrayInfo>& arrays, std::span<const std::string> size_names) {
  std::vector<std::string> words;
  for (const ArrayInfo& array : arrays) {
    const std::string_view reduction = array.reduction == Reduction::sum   ? "sum of "
                                       : array.reduction == Reduction::min ? "min of "
                                       : array.reduction == Reduction::max ? "max of "
                                                                           : "";
    words.push_back(fmt::format("{}: {}{}{}", printed_name(array.name), array.shared ? "shared " : "", reduction,
                                shape_text(array.shape, size_names)));
  }
  return joined(words);
}

}  // namespace

std::string Function::text() const {
  std::vector<std::string> arrays, sizes(size_names().size());
  for (const auto* list : {&inputs(), &outputs()}) {
    for (const ArrayInfo& array : *list) arrays.push_back(printed_name(array.name));
  }
  std::ranges::transform(size_names(), sizes.begin(), printed_name);
  return fmt::format("{}({}) -> ({})\n\n{}", printed_name(name()), declarations(inputs(), sizes),
                     declarations(outputs(), sizes), ir::print(*state_->body, arrays, sizes));
}

}  // namespace dynjit
