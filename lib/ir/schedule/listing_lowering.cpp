#include "ir/schedule/listing_lowering.hpp"

namespace dynjit::ir {

ListingWriter ListingLowering::start_listing(int rows) {
  ++listing_;
  return {dtype_, rows};
}

Listing ListingLowering::lower(const Piece& piece) {
  const Region& region = graph_.regions[piece.loop];
  ListingWriter writer = start_listing(static_cast<int>(live_.loop_rows[piece.loop].size()));
  std::multimap<NodeId, int> yields;
  for (const int yield : live_.loop_yields[piece.loop]) yields.emplace(region.yields[yield].node(), yield);
  for (const NodeId id : piece.nodes) {
    const Node& node = graph_.nodes[id];
    std::array<Value, 3> operands;
    for (int i = 0; i < arity(node.op); ++i) operands[i] = fetch(writer, node.arguments[i]);
    const Value value = writer.apply(node.op, operands);
    local_[id] = {listing_, value};
    for (const Homes::Store& store : homes_.stores_of(id)) writer.store(store.place, value.negated_if(store.negated));
    while (const auto yield = yields.extract(id)) store_yield(writer, piece.loop, yield.mapped());
  }
  for (const auto& [operand, yield] : yields) store_yield(writer, piece.loop, yield);
  return writer.finish();
}

void ListingLowering::store_yield(ListingWriter& writer, RegionId id, int yield) {
  Homes::Loop& loop = homes_.loop(id);
  const Value value = fetch(writer, graph_.regions[id].yields[yield]);
  if (const auto cell = loop.results.find(yield); cell != loop.results.end()) {
    std::vector<int> slots(live_.loop_rows[id].size());
    for (int row = 0; row < std::ssize(slots); ++row) slots[row] = cell->second + row;
    writer.store(writer.indexed(Place::kArena, std::move(slots)), value);
  }
  for (auto at = loop.outputs.lower_bound({yield, 0}); at != loop.outputs.end() && at->first.first == yield; ++at) {
    for (std::vector<int>& column : at->second)
      writer.store(writer.indexed(at->first.second, std::move(column)), value);
  }
}

Value ListingLowering::fetch(ListingWriter& writer, Value value) {
  Local& local = local_[value.node()];
  if (local.listing != listing_) {
    const Value plain = value.magnitude();
    local = {listing_,
             graph_.is_constant(plain) ? writer.constant(graph_.number(plain)) : writer.load(place_of(writer, plain))};
  }
  return local.value.negated_if(value.negated());
}

Place ListingLowering::place_of(ListingWriter& writer, Value value) {
  const Node& node = graph_.nodes[value.node()];
  if (node.op == Op::input)
    return {.array = static_cast<int>(node.number(0)), .offset = static_cast<int>(node.number(1))};
  if (node.op != Op::operand) return {.offset = homes_.of(value)};
  std::vector<int> slots = std::move(homes_.loop(node.region).packed[node.number(0)]);
  if (slots.empty()) {
    const std::vector<Value>& rows = graph_.regions[node.region].columns[node.number(0)].rows;
    for (const int row : live_.loop_rows[node.region]) slots.push_back(homes_.of(rows[row]));
  }
  return writer.indexed(Place::kArena, std::move(slots));
}

}  // namespace dynjit::ir
