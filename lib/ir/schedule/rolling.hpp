// The work between a network's products is the same for each unit of a layer, but tracing has unrolled it.
#pragma once

#include "ir/schedule/partition.hpp"

namespace dynjit::ir {

/// Takes out of a stretch of nodes the work that will roll, before a limit on a task's size cuts it apart. Each piece
/// is many like computations that need nothing else of the stretch.
std::vector<Piece> take_repeated_work(const Graph& graph, std::vector<NodeId>& nodes);

/// Where a task holds many independent computations that differ only in their places, makes a loop of them. Code then
/// does not grow with a layer's width. No bit changes.
void roll_repeated_work(Phase& phase);

}  // namespace dynjit::ir
