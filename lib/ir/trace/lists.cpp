#include "ir/trace/lists.hpp"

#include <algorithm>

namespace dynjit::ir {

RowLookup::RowLookup(const std::vector<std::vector<Value>>& rows) : first_(rows.at(0)) {
  Graph& graph = Recording::graph();
  std::array<std::map<std::vector<Value>, int>, 2> distinct;  // Equal columns are stored once.
  for (int c = 0; c < std::ssize(first_); ++c) {
    std::vector<Value> column(rows.size());
    std::ranges::transform(rows, column.begin(), [&](const std::vector<Value>& row) { return row[c]; });
    if (std::ranges::count(column, first_[c]) == std::ssize(column)) continue;
    const int part = std::ranges::all_of(column, [&](Value value) { return graph.is_constant(value); }) ? 0 : 1;
    const auto entry = distinct[part].try_emplace(std::move(column), distinct[part].size()).first;
    parts_[part].columns.emplace_back(c, entry->second);
  }
  for (std::size_t k = 0; k < parts_.size(); ++k) {
    Part& part = parts_[k];
    part.width = static_cast<int>(distinct[k].size());
    std::vector<Value> entries(rows.size() * part.width);
    for (const auto& [column, place] : distinct[k]) {
      for (std::size_t r = 0; r < rows.size(); ++r) entries[r * part.width + place] = column[r];
    }
    if (part.width > 0) part.table = graph.rows_of(entries, std::ssize(rows), part.width);
  }
}

std::vector<Value> RowLookup::at(Traced index) const {
  std::vector<Value> row = first_;
  for (const Part& part : parts_) {
    if (part.width == 0) continue;
    const std::vector<Value> entries = Recording::graph().read({part.table, index.value, part.width}, part.width);
    for (const auto& [of_row, of_table] : part.columns) row[of_row] = entries[of_table];
  }
  return row;
}

void add_in_strands(const std::vector<Strand>& strands, const Variables& sums, const std::function<void(Strand)>& add) {
  Graph& graph = Recording::graph();
  std::vector<Value> totals = sums.get();
  std::vector<int> contributors(totals.size());
  std::vector<std::vector<Value>> parts;
  for (const Strand strand : strands) {
    graph.enter(strand);
    sums.set(std::vector<Value>(totals.size()));
    add(strand);
    parts.push_back(sums.get());
    for (std::size_t i = 0; i < totals.size(); ++i) contributors[i] += parts.back()[i] == kZero ? 0 : 1;
  }
  for (const bool is_common : {false, true}) {
    for (std::size_t k = 0; k < strands.size(); ++k) {
      graph.enter(is_common ? 0 : strands[k]);
      for (std::size_t i = 0; i < totals.size(); ++i) {
        if ((contributors[i] > 1) == is_common) totals[i] = graph.add(totals[i], parts[k][i]);
      }
    }
  }
  sums.set(totals);
}

TurnRows::TurnRows(Count most_turns, std::vector<Value> row) : like_(std::move(row)) {
  Graph& graph = Recording::graph();
  const RegionId loop = graph.open_region();
  std::vector<Value> varying;
  for (int c = 0; c < std::ssize(like_); ++c) {
    if (graph.region_of(like_[c]) != loop) continue;
    stored_.push_back(c);
    varying.push_back(like_[c]);
  }
  const int width = static_cast<int>(varying.size());
  table_ = graph.add_table({.rows = most_turns, .width = width, .home = graph.regions[loop].parent});
  graph.write({table_, graph.turn(), width}, varying);
}

std::vector<Value> TurnRows::at(Traced turn) const {
  const int width = static_cast<int>(stored_.size());
  const std::vector<Value> entries = Recording::graph().read({table_, turn.value, width}, width);
  std::vector<Value> row = like_;
  for (int i = 0; i < width; ++i) row[stored_[i]] = entries[i];
  return row;
}

}  // namespace dynjit::ir
