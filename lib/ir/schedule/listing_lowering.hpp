// Turns a graph's arithmetic into listings.
#pragma once

#include "ir/schedule/homes.hpp"
#include "ir/schedule/listing_writer.hpp"
#include "ir/schedule/partition.hpp"

namespace dynjit::ir {

class ListingLowering {
 public:
  ListingLowering(const Graph& graph, const Liveness& live, Homes& homes, Dtype dtype)
      : graph_(graph), live_(live), homes_(homes), dtype_(dtype), local_(graph.nodes.size()) {}

  Listing lower(const Piece& piece);

  /// For a listing that the caller writes. One listing is written at a time.
  ListingWriter start_listing(int rows = 0);
  /// The graph's value in that listing, loaded if need be.
  Value fetch(ListingWriter& writer, Value value);

 private:
  /// A node's value in the listing that is being written.
  struct Local {
    int listing = 0;
    Value value;
  };

  void store_yield(ListingWriter& writer, RegionId id, int yield);
  Place place_of(ListingWriter& writer, Value value);

  const Graph& graph_;
  const Liveness& live_;
  Homes& homes_;
  Dtype dtype_;
  std::vector<Local> local_;
  int listing_ = 0;
};

}  // namespace dynjit::ir
