// Spares a scan the copying of its state. Neither way changes a bit.
#pragma once

#include "ir/passes/liveness.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

/// A turn stores a carry's next value in a slot that nothing else reads, from which it has to reach the carry's own.
struct Update {
  int next = kNoSlot;
  int own = kNoSlot;
};

/// Makes the task that computes a next value store it in the carry's own slot, once the old value has been read for the
/// last time. Samples whose `guard`, if there is one, is not negative keep theirs. Returns the updates that have to
/// wait, because a later statement reads the old value.
std::vector<Update> update_in_place(Body& turn, std::span<const Update> updates, int guard);

/// Finds the carries that a turn only hands through its inner scans, as with a sum that an inner loop adds to.
class HandedCarries {
 public:
  HandedCarries(const Graph& graph, const Liveness& live);

  /// The carries of inner scans that take this one's value from the start of a turn to its end, and so can work in its
  /// slot. Empty if anything else needs the values on the way.
  std::vector<NodeId> takers_of(RegionId scan, const Region::Carry& carry) const;

 private:
  const Graph& graph_;
  const Liveness& live_;
  std::unordered_map<NodeId, std::uint32_t> lasts_;  ///< By carry: the live nodes that read it after its scan.
};

}  // namespace dynjit::ir
