// Turns a graph's arithmetic into blocks.
#pragma once

#include "ir/schedule/block_writer.hpp"
#include "ir/schedule/homes.hpp"
#include "ir/schedule/partition.hpp"

namespace dynjit::ir {

class BlockLowering {
 public:
  BlockLowering(const Graph& graph, const Liveness& live, Homes& homes, Dtype dtype)
      : graph_(graph), live_(live), homes_(homes), dtype_(dtype), local_(graph.nodes.size()) {}

  Block lower(const Piece& piece);

  /// For a block that the caller writes. One block is written at a time.
  BlockWriter start_block(int rows = 0);
  /// The graph's value in that block, loaded if need be.
  Value fetch(BlockWriter& writer, Value value);

 private:
  /// A node's value in the block that is being written.
  struct Local {
    int block = 0;
    Value value;
  };

  void store_yield(BlockWriter& writer, RegionId id, int yield);
  Place place_of(BlockWriter& writer, Value value);

  const Graph& graph_;
  const Liveness& live_;
  Homes& homes_;
  Dtype dtype_;
  std::vector<Local> local_;
  int block_ = 0;
};

}  // namespace dynjit::ir
