// Islands are sets of coordinates that the mass matrix does not couple, such as the limbs of a fixed base.
//
// A derivative across two islands is zero, but a loop folds a zero only if all of its rows have it. So each island's
// rows get a loop of their own. That only groups the work: whatever does couple two islands still reaches the result.
#pragma once

#include <map>

#include "algorithms/parts/matrix.hpp"
#include "algorithms/parts/sparsity.hpp"
#include "ir/trace/parallel_for.hpp"

namespace dynjit::algo {

/// The island of the first coordinate at which x can be non-zero. A vector of zeros counts as on the first island.
template <class T>
int island_of(const Sparsity& sparsity, const Vector<T>& x) {
  const auto entry = std::ranges::find_if_not(x, ir::is_folded_zero<T>);
  return entry == x.end() ? 0 : sparsity.island[entry - x.begin()];
}

/// As `parallel_for`, with one loop for each value of `island_of_row(row)`.
template <class T, class Row, class IslandOfRow, class Body>
auto parallel_for_by_island(const std::vector<Row>& table, IslandOfRow island_of_row, Body body) {
  std::map<int, std::vector<std::size_t>> places;
  for (std::size_t n = 0; n < table.size(); ++n) places[island_of_row(table[n])].push_back(n);
  decltype(ir::parallel_for<T>(table, body)) results(table.size());
  for (const auto& [island, own] : places) {
    std::vector<Row> rows;
    rows.reserve(own.size());
    for (const std::size_t n : own) rows.push_back(table[n]);
    auto of_island = ir::parallel_for<T>(rows, body);
    for (std::size_t k = 0; k < own.size(); ++k) results[own[k]] = std::move(of_island[k]);
  }
  return results;
}

}  // namespace dynjit::algo
