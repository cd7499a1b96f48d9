#include "support/names.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "dynjit/text.hpp"
#include "support/fail.hpp"

namespace dynjit {
namespace {

constexpr std::size_t kLongestShown = 80;

std::string comparable(std::string_view name) {
  std::string lower(name.substr(0, kLongestShown));
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

/// Levenshtein's distance, except that a name which contains the other counts as very near.
std::size_t name_distance(const std::string& typed, const std::string& known) {
  if (typed == known) return 0;
  if (typed.size() > 2 && known.find(typed) != std::string::npos) return 2;
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : typed) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (c == known[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string in_quotes(std::string_view text) {
  std::size_t shown = std::min(text.size(), kLongestShown);
  while (shown > 0 && shown < text.size() && (text[shown] & 0xC0) == 0x80) --shown;  // Keeps UTF-8 whole.
  return "'" + printable(text.substr(0, shown)) + (shown < text.size() ? "...'" : "'");
}

int index_of(std::string_view what, std::string_view name, std::span<const std::string> known) {
  if (const auto found = std::find(known.begin(), known.end(), name); found != known.end()) {
    return static_cast<int>(found - known.begin());
  }
  if (known.empty()) fail(Code::unknown_name, "unknown {} {}: there are none to choose from", what, in_quotes(name));

  constexpr std::size_t kListed = 6;
  std::vector<std::pair<std::size_t, std::size_t>> ranked;
  for (std::size_t i = 0; i < known.size(); ++i)
    ranked.emplace_back(name_distance(comparable(name), comparable(known[i])), i);
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::string> nearest;
  for (std::size_t i = 0; i < std::min(kListed, ranked.size()); ++i)
    nearest.push_back(in_quotes(known[ranked[i].second]));
  fail(Code::unknown_name, "unknown {} {}; {} {}", what, in_quotes(name),
       known.size() <= kListed ? "choose from" : "the nearest are", joined(nearest));
}

}  // namespace dynjit
