#include "ir/schedule/homes.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace dynjit::ir {

Homes::Homes(const Graph& graph, const Liveness& live, Arena& arena)
    : graph_(graph), live_(live), arena_(arena), homes_(graph.nodes.size(), kNoSlot), loops_(graph.regions.size()) {
  for (std::size_t id = 0; id < graph_.regions.size(); ++id) {
    if (!live_.loop_rows[id].empty()) pack_records(id);
  }
}

int Homes::rank_of_row(const Node& result) const {
  const std::vector<int>& rows = live_.loop_rows[result.number(0)];
  return static_cast<int>(std::lower_bound(rows.begin(), rows.end(), result.number(1)) - rows.begin());
}

int Homes::of(Value value) {
  const Node& node = graph_.nodes[value.node()];
  if (node.op == Op::last) return of(Value(graph_.regions[node.number(0)].carries[node.number(1)].node));
  if (node.op == Op::result) {
    const auto [cell, is_new] = loops_[node.number(0)].results.try_emplace(node.number(2));
    if (is_new) cell->second = arena_.reserve(static_cast<int>(live_.loop_rows[node.number(0)].size()));
    return cell->second + rank_of_row(node);
  }
  if (node.op == Op::outcome && !has(value)) house_outcomes(graph_.actions[node.number(0)]);
  int& slot = home_entry(value);
  if (slot == kNoSlot) keep(value, arena_.reserve(1));
  return slot;
}

int& Homes::home_entry(Value value) {
  return value.negated() ? negated_homes_.try_emplace(value.node(), kNoSlot).first->second : homes_[value.node()];
}

void Homes::keep(Value value, int slot) {
  stores_[value.node()].push_back({{.offset = slot}, value.negated()});
  if (int& entry = home_entry(value); entry == kNoSlot) entry = slot;
}

std::span<const Homes::Store> Homes::stores_of(NodeId id) const {
  const auto found = stores_.find(id);
  return found == stores_.end() ? std::span<const Store>() : found->second;
}

/// A product gives all its outcomes, and a read each run of the live ones.
void Homes::house_outcomes(const Action& action) {
  const auto is_given = [&](int i) { return action.kind == Action::Kind::product || live_[action.outcome(i).node()]; };
  for_each_run(action.outcomes, is_given, [&](int first, int count) {
    const auto slots = homes_.begin() + action.outcome(first).node();
    std::iota(slots, slots + count, arena_.reserve(count));
  });
}

void Homes::pack_records(RegionId id) {
  std::map<int, std::vector<int>> records;
  const std::vector<Region::Column>& columns = graph_.regions[id].columns;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    if (live_[columns[c].node]) records[columns[c].record].push_back(static_cast<int>(c));
  }
  for (const auto& [record, members] : records) pack_record(id, members);
}

/// A record whose values lie side by side needs one table entry a row, not one for each value.
void Homes::pack_record(RegionId id, const std::vector<int>& columns) {
  std::vector<std::vector<Value>> rows;
  std::set<Value> values;
  for (const int row : live_.loop_rows[id]) {
    rows.emplace_back();
    for (const int column : columns) {
      const Value value = graph_.regions[id].columns[column].rows[row];
      if (graph_.nodes[value.node()].op == Op::result) return;
      rows.back().push_back(value);
      values.insert(value);
    }
  }
  const std::size_t distinct = std::set(rows.begin(), rows.end()).size();
  const bool wastes_slots = 2 * distinct * columns.size() > 3 * values.size();
  if (wastes_slots && rows.size() < 3 * distinct) return;
  for (const std::vector<Value>& record : rows) {
    const auto [cell, is_new] = records_.try_emplace(record);
    if (is_new) cell->second = arena_.reserve(static_cast<int>(record.size()));
    for (int k = 0; k < std::ssize(record); ++k) {
      if (is_new) keep(record[k], cell->second + k);
      loops_[id].packed[columns[k]].push_back(cell->second + k);
    }
  }
}

void Homes::store_in_place(Value value, Place place) {
  const Node& node = graph_.nodes[value.node()];
  if (node.op != Op::result) return stores_[value.node()].push_back({place, value.negated()});
  std::vector<std::vector<int>>& columns = loops_[node.number(0)].outputs[{node.number(2), place.array}];
  const int row = rank_of_row(node);
  auto free = std::find_if(columns.begin(), columns.end(), [&](const auto& column) { return column[row] == kNoStore; });
  if (free == columns.end()) free = columns.emplace(free, live_.loop_rows[node.number(0)].size(), kNoStore);
  (*free)[row] = place.offset;
}

}  // namespace dynjit::ir
