// Where the values that cross listings and statements lie.
#pragma once

#include <map>
#include <unordered_map>

#include "ir/passes/liveness.hpp"
#include "ir/schedule/arena.hpp"

namespace dynjit::ir {

/// A schedule is written last to first. Whatever reads a value asks for its slot here, and so whatever makes it, which
/// is written later, knows where to store it.
class Homes {
 public:
  struct Store {
    Place place;
    bool negated;
  };

  /// What a parallel loop reads and stores.
  struct Loop {
    std::map<int, std::vector<int>> packed;  ///< By column: the slot that each live row reads.
    std::map<int, int> results;              ///< By yield: the cell of its live rows.
    /// By yield and array: columns of elements, several where one result is written in several places.
    std::map<std::pair<int, int>, std::vector<std::vector<int>>> outputs;
  };

  Homes(const Graph& graph, const Liveness& live, Arena& arena);

  /// The slot that holds a value, which its maker is hereby told to fill. Only arithmetic can be asked for negated.
  int of(Value value);
  bool has(Value value) const { return homes_[value.node()] != kNoSlot; }
  /// Tells a node of arithmetic to store itself in this slot too.
  void keep(Value value, int slot);
  /// Gives a carry the slot of another.
  void share(NodeId carry, NodeId owner) { homes_[carry] = of(Value(owner)); }
  void store_in_place(Value value, Place place);

  std::span<const Store> stores_of(NodeId id) const;
  Loop& loop(RegionId id) { return loops_[id]; }

 private:
  int& home_entry(Value value);
  int rank_of_row(const Node& result) const;
  void house_outcomes(const Action& action);
  void pack_records(RegionId id);
  void pack_record(RegionId id, const std::vector<int>& columns);

  const Graph& graph_;
  const Liveness& live_;
  Arena& arena_;
  std::vector<int> homes_;  ///< By node.
  std::unordered_map<NodeId, int> negated_homes_;
  std::unordered_map<NodeId, std::vector<Store>> stores_;
  std::map<std::vector<Value>, int> records_;
  std::vector<Loop> loops_;  ///< By region.
};

}  // namespace dynjit::ir
