#include "ir/schedule/splitting.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

namespace dynjit::ir {
namespace {

/// What a barrier, a call and the first loads of a task cost, in instructions.
constexpr std::int64_t kPhaseCost = 60;
/// Splitting adds loads and stores, so it must take at least this share off the time.
constexpr double kLeastSaving = 0.15;

struct Split {
  Piece first;
  std::vector<Piece> side_by_side;
  std::int64_t time = 0;
};

class Splitter {
 public:
  Splitter(const Graph& graph, const Piece& task) : graph_(graph), task_(task), users_(task.nodes.size()) {
    std::unordered_map<NodeId, int> index_of;
    for (const NodeId id : task.nodes) {
      const int index = static_cast<int>(index_of.size());
      for (const Value operand : graph.nodes[id].operands()) {
        if (const auto made = index_of.find(operand.node()); made != index_of.end())
          users_[made->second].push_back(index);
      }
      index_of[id] = index;
    }
  }

  /// Its operations, and a load and a store for each value that comes from elsewhere.
  std::int64_t time_of(const Piece& piece) const {
    const std::set<NodeId> own(piece.nodes.begin(), piece.nodes.end());
    std::set<NodeId> loaded;
    for (const NodeId id : piece.nodes) {
      for (const Value operand : graph_.nodes[id].operands()) {
        if (!own.contains(operand.node()) && !graph_.is_constant(operand)) loaded.insert(operand.node());
      }
    }
    return piece.nodes.empty() ? 0 : kPhaseCost + std::ssize(piece.nodes) + 2 * std::ssize(loaded);
  }

  /// Deals the clusters out, the largest first, each to the task that has the least so far.
  Split split(int ways, int largest_cluster) const {
    const std::vector<int> cluster_of = clusters(largest_cluster);
    std::vector<int> sizes(cluster_of.size()), order(cluster_of.size()), way_of(cluster_of.size()), loads(ways);
    for (const int cluster : cluster_of) {
      if (cluster != kFirstPart) ++sizes[cluster];
    }
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int cluster) { return sizes[cluster]; });
    for (const int cluster : order) {
      way_of[cluster] = static_cast<int>(std::ranges::min_element(loads) - loads.begin());
      loads[way_of[cluster]] += sizes[cluster];
    }

    const Piece empty{.strand = task_.strand};
    Split result{empty, std::vector(ways, empty)};
    for (std::size_t index = 0; index < cluster_of.size(); ++index) {
      Piece& piece = cluster_of[index] == kFirstPart ? result.first : result.side_by_side[way_of[cluster_of[index]]];
      piece.nodes.push_back(task_.nodes[index]);
    }
    std::erase_if(result.side_by_side, [](const Piece& piece) { return piece.nodes.empty(); });
    for (const Piece& piece : result.side_by_side) result.time = std::max(result.time, time_of(piece));
    result.time += time_of(result.first);
    return result;
  }

 private:
  static constexpr int kFirstPart = -1;

  /// From the end back, a node joins the clusters of its users into one. Where that would be too large, the node and
  /// all that it needs stay in the first part.
  std::vector<int> clusters(int largest) const {
    std::vector<int> parent(users_.size(), kFirstPart), size(users_.size());
    const auto root = [&](int index) {
      while (index != kFirstPart && parent[index] != index) index = parent[index];
      return index;
    };
    for (int index = static_cast<int>(users_.size()); index-- > 0;) {
      std::set<int> joined;
      for (const int user : users_[index]) joined.insert(root(user));
      if (joined.contains(kFirstPart)) continue;
      int total = 1;
      for (const int cluster : joined) total += size[cluster];
      if (total > largest) continue;
      const int kept = joined.empty() ? index : *joined.rbegin();
      for (const int cluster : joined) parent[cluster] = kept;
      parent[index] = kept;
      size[kept] = total;
    }
    for (int& cluster : parent) cluster = root(cluster);
    return parent;
  }

  const Graph& graph_;
  const Piece& task_;
  std::vector<std::vector<int>> users_;  ///< All by their index in the task.
};

}  // namespace

std::vector<std::vector<Piece>> split_task(const Graph& graph, Piece task, int ways) {
  const Splitter splitter(graph, task);
  Split best{.time = static_cast<std::int64_t>((1 - kLeastSaving) * static_cast<double>(splitter.time_of(task)))};
  // Large clusters leave less in the first part, and small ones are dealt more evenly.
  for (int parts = 2; parts <= 4 * ways; parts *= 2) {
    Split split = splitter.split(ways, static_cast<int>(task.nodes.size()) / parts);
    if (split.time < best.time) best = std::move(split);
  }
  if (best.side_by_side.empty()) return {{std::move(task)}};
  std::vector<std::vector<Piece>> phases;
  if (!best.first.nodes.empty()) phases = split_task(graph, std::move(best.first), ways);
  phases.push_back(std::move(best.side_by_side));
  return phases;
}

}  // namespace dynjit::ir
