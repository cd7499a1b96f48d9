// Reductions in one fixed order, made of parallel loops, so that no back end needs atomics.
#pragma once

#include <algorithm>
#include <array>

#include "ir/trace/parallel_for.hpp"

namespace dynjit::ir {

/// Adds each term to the total that `targets` names for it, as a tree of four-way additions.
template <class T>
std::vector<T> sum_by_target(std::vector<T> terms, std::vector<int> targets, std::size_t totals) {
  constexpr std::size_t kFanIn = 4;
  struct Run {
    std::size_t begin, count;
  };
  std::vector<T> result(totals);
  while (!terms.empty()) {
    std::vector<int> order = indices(terms.size());
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return targets[a] < targets[b]; });
    std::vector<Run> runs;
    std::vector<int> run_targets;
    for (std::size_t begin = 0, end = 0; begin < order.size(); begin = end) {
      const int target = targets[order[begin]];
      while (end < order.size() && targets[order[end]] == target) ++end;
      if (end - begin == 1) {
        result[target] = terms[order[begin]];
        continue;
      }
      for (std::size_t at = begin; at < end; at += kFanIn) {
        runs.push_back({at, std::min(kFanIn, end - at)});
        run_targets.push_back(target);
      }
    }
    terms = parallel_for<T>(runs, [&](const Iteration<T, Run>& run) {
      T total{};
      for (std::size_t k = 0; k < kFanIn; ++k) {
        total += run.read([&](const Run& r) { return k < r.count ? terms[order[r.begin + k]] : T{}; });
      }
      return total;
    });
    targets = std::move(run_targets);
  }
  return result;
}

/// The sum of the scalars that `body` gives for the rows of the table.
template <class T, class Row, class Body>
T sum(const std::vector<Row>& table, Body body) {
  return sum_by_target<T>(parallel_for<T>(table, body), std::vector<int>(table.size()), 1)[0];
}

}  // namespace dynjit::ir
