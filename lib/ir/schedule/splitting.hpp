// Finds work for other warps in a task that would run alone.
#pragma once

#include "ir/schedule/partition.hpp"

namespace dynjit::ir {

/// Phases that do the task's work: a first part of it, then up to `ways` tasks side by side, which repeat nothing.
/// The first part is split again. Where that would not end clearly sooner, the result is the task as it was.
std::vector<std::vector<Piece>> split_task(const Graph& graph, Piece task, int ways);

}  // namespace dynjit::ir
