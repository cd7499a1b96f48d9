#include "ir/schedule/schedule.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "ir/schedule/arena.hpp"
#include "ir/schedule/block_writer.hpp"
#include "ir/schedule/partition.hpp"
#include "ir/schedule/sharing.hpp"

namespace dynjit::ir {
namespace {

/// Writes the blocks last to first, so that each knows which of its values the later ones asked it to store.
class Lowering {
 public:
  Lowering(const Program& program, const ScheduleOptions& options)
      : program_(program),
        graph_(program.graph),
        options_(options),
        live_(program),
        segments_(program, live_),
        homes_(graph_.nodes.size(), kHomeless),
        loops_(graph_.regions.size()),
        local_(graph_.nodes.size()) {}

  Schedule run() {
    Schedule schedule;
    schedule.segments.resize(segments_.count());
    for (std::size_t id = 0; id < graph_.regions.size(); ++id) {
      if (!live_.loop_rows[id].empty()) pack_records(id);
    }
    for (std::size_t index = 0; index < program_.arrays.size(); ++index) add_array(static_cast<int>(index), schedule);
    for (int segment = segments_.count(); segment-- > 0;) lower_segment(segment, schedule.segments[segment]);
    note_reads(schedule);
    arena_.allocate(schedule);
    return schedule;
  }

 private:
  static constexpr int kHomeless = -1;

  struct Store {
    Place place;
    bool negated;
  };

  struct Loop {
    std::map<int, std::vector<int>> packed;  ///< By column: the slot that each live row reads.
    std::map<int, int> results;              ///< By yield: the cell of its live rows.
    /// By yield and array: columns of elements, several where one result is written in several places.
    std::map<std::pair<int, int>, std::vector<std::vector<int>>> outputs;
  };

  /// A node's value in the block that is being written.
  struct Local {
    int block = 0;
    Value value;
  };

  int rank_of_row(const Node& result) const {
    const std::vector<int>& rows = live_.loop_rows[result.number(0)];
    return static_cast<int>(std::lower_bound(rows.begin(), rows.end(), result.number(1)) - rows.begin());
  }

  /// The slot that holds a value, which its maker is hereby told to fill.
  int home(Value value) {
    const Node& node = graph_.nodes[value.node()];
    if (node.op == Op::last) return home(Value(graph_.regions[node.number(0)].carries[node.number(1)].node));
    if (node.op == Op::result) {
      const auto [cell, is_new] = loops_[node.number(0)].results.try_emplace(node.number(2));
      if (is_new) cell->second = arena_.reserve(static_cast<int>(live_.loop_rows[node.number(0)].size()));
      return cell->second + rank_of_row(node);
    }
    int& slot = home_entry(value);
    if (slot == kHomeless) keep(value, arena_.reserve(1));
    return slot;
  }

  int& home_entry(Value value) {
    return value.negated() ? negated_homes_.try_emplace(value.node(), kHomeless).first->second : homes_[value.node()];
  }

  void keep(Value value, int slot) {
    stores_[value.node()].push_back({{.offset = slot}, value.negated()});
    if (int& entry = home_entry(value); entry == kHomeless) entry = slot;
  }

  void pack_records(RegionId id) {
    std::map<int, std::vector<int>> records;
    const std::vector<Region::Column>& columns = graph_.regions[id].columns;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (live_[columns[c].node]) records[columns[c].record].push_back(static_cast<int>(c));
    }
    for (const auto& [record, members] : records) pack_record(id, members);
  }

  /// A record whose values lie side by side needs one table entry a row, not one for each value.
  void pack_record(RegionId id, const std::vector<int>& columns) {
    std::vector<std::vector<Value>> rows;
    std::set<Value> values;
    for (const int row : live_.loop_rows[id]) {
      rows.emplace_back();
      for (const int column : columns) {
        const Value value = graph_.regions[id].columns[column].rows[row];
        if (graph_.nodes[value.node()].op == Op::result) return;
        rows.back().push_back(value);
        values.insert(value);
      }
    }
    const std::size_t distinct = std::set(rows.begin(), rows.end()).size();
    const bool wastes_slots = 2 * distinct * columns.size() > 3 * values.size();
    if (wastes_slots && rows.size() < 3 * distinct) return;
    for (const std::vector<Value>& record : rows) {
      const auto [cell, is_new] = records_.try_emplace(record);
      if (is_new) cell->second = arena_.reserve(static_cast<int>(record.size()));
      for (int k = 0; k < std::ssize(record); ++k) {
        if (is_new) keep(record[k], cell->second + k);
        loops_[id].packed[columns[k]].push_back(cell->second + k);
      }
    }
  }

  void add_array(int index, Schedule& schedule) {
    const Array& array = program_.arrays[index];
    ScheduledArray& scheduled = schedule.arrays.emplace_back(ScheduledArray{array.role, array.width, array.per_step});
    if (array.role == Array::Role::input) return;
    schedule.segments[array.per_step ? segments_.of_scan(array.writer) : segments_.count() - 1].writes.push_back(index);
    for (int element = 0; element < array.width; ++element) {
      const Value value = array.values[element];
      scheduled.has_zeros |= value == kZero;
      if (!options_.stores_in_place) {
        scheduled.sources.push_back(value == kZero ? ScheduledArray::kZero : home(value));
      } else if (value != kZero) {
        store_in_place(value, {.array = index, .offset = element});
      }
    }
  }

  void store_in_place(Value value, Place place) {
    const Node& node = graph_.nodes[value.node()];
    if (node.op != Op::result) return stores_[value.node()].push_back({place, value.negated()});
    std::vector<std::vector<int>>& columns = loops_[node.number(0)].outputs[{node.number(2), place.array}];
    const int row = rank_of_row(node);
    auto free =
        std::find_if(columns.begin(), columns.end(), [&](const auto& column) { return column[row] == kNoStore; });
    if (free == columns.end()) free = columns.emplace(free, live_.loop_rows[node.number(0)].size(), kNoStore);
    (*free)[row] = place.offset;
  }

  void lower_segment(int index, Segment& segment) {
    segment.repeats = index % 2 == 1;
    if (index / 2 < std::ssize(segments_.scans)) {
      const Region& scan = graph_.regions[segments_.scans[index / 2]];
      segment.backward = segment.repeats && scan.backward;
      segment.phases.push_back({set_state(scan, segment.repeats ? &Region::Carry::next : &Region::Carry::initial)});
    }
    const std::vector<std::vector<Piece>> phases = partition(program_, live_, segments_, index, options_);
    for (auto pieces = phases.rbegin(); pieces != phases.rend(); ++pieces) {
      Phase& phase = segment.phases.emplace_back();
      for (const Piece& piece : *pieces) phase.push_back(lower(piece));
      share_like_blocks(phase, options_.dtype);
    }
    std::reverse(segment.phases.begin(), segment.phases.end());
  }

  /// A phase of its own, since a step reads the old state until its end.
  Block set_state(const Region& scan, Value Region::Carry::*source) {
    BlockWriter writer = start_block(0);
    for (const Region::Carry& carry : scan.carries) {
      if (live_[carry.node]) writer.store({.offset = home(Value(carry.node))}, fetch(writer, carry.*source));
    }
    return writer.finish();
  }

  BlockWriter start_block(int rows) {
    ++block_;
    return {options_.dtype, rows};
  }

  Block lower(const Piece& piece) {
    const Region& region = graph_.regions[piece.loop];
    BlockWriter writer = start_block(static_cast<int>(live_.loop_rows[piece.loop].size()));
    std::multimap<NodeId, int> yields;
    for (const int yield : live_.loop_yields[piece.loop]) yields.emplace(region.yields[yield].node(), yield);
    for (const NodeId id : piece.nodes) {
      const Node& node = graph_.nodes[id];
      std::array<Value, 3> operands;
      for (int i = 0; i < arity(node.op); ++i) operands[i] = fetch(writer, node.arguments[i]);
      const Value value = writer.apply(node.op, operands);
      local_[id] = {block_, value};
      if (const auto wanted = stores_.find(id); wanted != stores_.end()) {
        for (const Store& store : wanted->second) writer.store(store.place, value.negated_if(store.negated));
      }
      while (const auto yield = yields.extract(id)) store_yield(writer, piece.loop, yield.mapped());
    }
    for (const auto& [operand, yield] : yields) store_yield(writer, piece.loop, yield);
    return writer.finish();
  }

  void store_yield(BlockWriter& writer, RegionId id, int yield) {
    Loop& loop = loops_[id];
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

  Value fetch(BlockWriter& writer, Value value) {
    Local& local = local_[value.node()];
    if (local.block != block_) {
      const Value plain = value.magnitude();
      local = {block_, graph_.is_constant(plain) ? writer.constant(graph_.number(plain))
                                                 : writer.load(place_of(writer, plain))};
    }
    return local.value.negated_if(value.negated());
  }

  Place place_of(BlockWriter& writer, Value value) {
    const Node& node = graph_.nodes[value.node()];
    if (node.op == Op::input)
      return {.array = static_cast<int>(node.number(0)), .offset = static_cast<int>(node.number(1))};
    if (node.op != Op::operand) return {.offset = home(value)};
    std::vector<int> slots = std::move(loops_[node.region].packed[node.number(0)]);
    if (slots.empty()) {
      const std::vector<Value>& rows = graph_.regions[node.region].columns[node.number(0)].rows;
      for (const int row : live_.loop_rows[node.region]) slots.push_back(home(rows[row]));
    }
    return writer.indexed(Place::kArena, std::move(slots));
  }

  void note_reads(Schedule& schedule) const {
    std::set<std::pair<int, int>> reads;
    for (NodeId id = 0; id < graph_.nodes.size(); ++id) {
      if (live_[id] && graph_.nodes[id].op == Op::input)
        reads.emplace(segments_.of_node[id], graph_.nodes[id].number(0));
    }
    for (const auto& [segment, array] : reads) schedule.segments[segment].reads.push_back(array);
  }

  const Program& program_;
  const Graph& graph_;
  const ScheduleOptions& options_;
  const Liveness live_;
  const Segments segments_;
  Arena arena_;
  std::vector<int> homes_;  ///< By node.
  std::unordered_map<NodeId, int> negated_homes_;
  std::unordered_map<NodeId, std::vector<Store>> stores_;
  std::map<std::vector<Value>, int> records_;
  std::vector<Loop> loops_;  ///< By region.
  std::vector<Local> local_;
  int block_ = 0;
};

}  // namespace

Schedule make_schedule(const Program& program, const ScheduleOptions& options) {
  return Lowering(program, options).run();
}

}  // namespace dynjit::ir
