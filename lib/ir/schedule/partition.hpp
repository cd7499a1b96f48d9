// Cuts a program into tasks and loops, and orders them in phases.
#pragma once

#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

/// The nodes of one future block.
struct Piece {
  std::vector<NodeId> nodes;
  RegionId loop = kTop;  ///< kTop for a task.
  Strand strand = 0;
};

/// The phases of one segment. A piece needs only itself and earlier phases.
std::vector<std::vector<Piece>> partition(const Program& program, const Liveness& live, const Segments& segments,
                                          int segment, const ScheduleOptions& options);

}  // namespace dynjit::ir
