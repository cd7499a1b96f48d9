// Cuts a program into tasks and loops, and orders them in phases.
#pragma once

#include "ir/passes/liveness.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

/// The nodes of one future listing.
struct Piece {
  std::vector<NodeId> nodes;
  RegionId loop = kTop;  ///< kTop for a task.
  Strand strand = 0;
};

/// The phases of a stretch of one region's live nodes that has no action. A piece needs only itself and earlier phases.
std::vector<std::vector<Piece>> partition(const Graph& graph, const Liveness& live, std::span<const NodeId> nodes,
                                          const ScheduleOptions& options);

}  // namespace dynjit::ir
