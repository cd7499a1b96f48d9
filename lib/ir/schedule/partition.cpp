#include "ir/schedule/partition.hpp"

#include <algorithm>
#include <optional>

#include "ir/schedule/splitting.hpp"

namespace dynjit::ir {
namespace {

class Partitioner {
 public:
  Partitioner(const Graph& graph, const Liveness& live, const ScheduleOptions& options, NodeId first, NodeId last)
      : graph_(graph), live_(live), options_(options), first_(first), maker_(last + 1 - first) {}

  /// Takes the nodes in order.
  void take(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (node.op == Op::result && node.number(0) != latest_loop_) {
      end_run();
      latest_loop_ = node.number(0);
      place_loop(latest_loop_);
    } else if (arity(node.op) > 0) {
      if (options_.side_by_side && !run_.empty() && !continues_run(id)) end_run();
      run_.push_back(id);
    }
  }

  std::vector<std::vector<Piece>> finish() {
    end_run();
    // With like strands in one order throughout, the listings that they share address their slots alike.
    for (std::vector<Piece>& phase : phases_) std::ranges::stable_sort(phase, {}, &Piece::strand);
    std::vector<std::vector<Piece>> phases;
    for (std::vector<Piece>& phase : phases_) {
      if (options_.split_ways > 1 && phase.size() == 1 && phase[0].loop == kTop) {
        std::ranges::move(split_task(graph_, std::move(phase[0]), options_.split_ways), std::back_inserter(phases));
      } else {
        phases.push_back(std::move(phase));
      }
    }
    return phases;
  }

 private:
  struct Position {
    int phase = -1;
    int index = 0;
  };

  /// The latest phase that a piece needs, and whether it needs more than one piece there.
  struct Needs {
    Position latest;
    bool several = false;

    void add(Position maker) {
      if (maker.phase > latest.phase) *this = {maker, false};
      if (maker.phase == latest.phase && maker.index != latest.index) several = true;
    }
  };

  Position maker_of(Value value) const {
    return value.node() >= first_ && value.node() - first_ < maker_.size() ? maker_[value.node() - first_] : Position{};
  }

  Needs needs_of(const Piece& piece) const {
    Needs needs;
    for (const NodeId id : piece.nodes) {
      for (const Value operand : graph_.nodes[id].operands()) needs.add(maker_of(operand));
    }
    return needs;
  }

  /// The strand that ends one pass often begins the next. Joining the two would cut it unlike its twins.
  bool continues_run(NodeId id) const {
    const auto change = std::ranges::upper_bound(graph_.strand_changes, run_.back());
    const bool was_left = change != graph_.strand_changes.end() && *change <= id;
    return !was_left && graph_.nodes[id].strand == graph_.nodes[run_.back()].strand;
  }

  /// A run is consecutive work of one strand. A long one is cut into equal tasks.
  void end_run() {
    const std::size_t limit = options_.task_size > 0 ? options_.task_size : Graph::kMaxNodes;
    const std::size_t parts = (run_.size() + limit - 1) / limit;
    for (std::size_t part = 0; part < parts; ++part) {
      const auto cut = [&](std::size_t k) { return run_.begin() + run_.size() * k / parts; };
      place_task({{cut(part), cut(part + 1)}, kTop, graph_.nodes[run_[0]].strand}, limit);
    }
    run_.clear();
  }

  void place_task(const Piece& task, std::size_t limit) {
    const Needs needs = needs_of(task);
    const auto has_room = [&](Position at) {
      const Piece& host = phases_[at.phase][at.index];
      return host.loop == kTop && host.strand == task.strand && host.nodes.size() + task.nodes.size() <= limit;
    };
    std::optional<Position> host;
    if (options_.side_by_side) {
      const int next = needs.latest.phase + 1;
      if (next > 0 && !needs.several && has_room(needs.latest)) host = needs.latest;
      for (int i = 0; !host && next < std::ssize(phases_) && i < std::ssize(phases_[next]); ++i) {
        if (has_room({next, i})) host = {next, i};
      }
    }
    const Position at = host ? *host : append({{}, kTop, task.strand}, needs);
    for (const NodeId id : task.nodes) {
      phases_[at.phase][at.index].nodes.push_back(id);
      maker_[id - first_] = at;
    }
  }

  void place_loop(RegionId id) {
    const Region& loop = graph_.regions[id];
    Piece body{{}, id};
    for (NodeId node = loop.begin; node < loop.end; ++node) {
      if (live_[node] && graph_.nodes[node].region == id && arity(graph_.nodes[node].op) > 0)
        body.nodes.push_back(node);
    }
    Needs needs = needs_of(body);
    for (const Region::Column& column : loop.columns) {
      if (!live_[column.node]) continue;
      for (const int row : live_.loop_rows[id]) needs.add(maker_of(column.rows[row]));
    }
    const Position at = append(std::move(body), needs);
    const NodeId end = std::min<NodeId>(loop.result(loop.rows, 0), first_ + maker_.size());
    for (NodeId result = std::max(loop.end, first_); result < end; ++result) maker_[result - first_] = at;
  }

  Position append(Piece piece, const Needs& needs) {
    const int phase = options_.side_by_side ? needs.latest.phase + 1 : static_cast<int>(phases_.size());
    if (phase == std::ssize(phases_)) phases_.emplace_back();
    phases_[phase].push_back(std::move(piece));
    return {phase, static_cast<int>(phases_[phase].size()) - 1};
  }

  const Graph& graph_;
  const Liveness& live_;
  const ScheduleOptions& options_;
  NodeId first_;
  std::vector<Position> maker_;  ///< By node, from the first.
  std::vector<NodeId> run_;
  RegionId latest_loop_ = kTop;
  std::vector<std::vector<Piece>> phases_;
};

}  // namespace

std::vector<std::vector<Piece>> partition(const Graph& graph, const Liveness& live, std::span<const NodeId> nodes,
                                          const ScheduleOptions& options) {
  if (nodes.empty()) return {};
  Partitioner partitioner(graph, live, options, nodes.front(), nodes.back());
  for (const NodeId id : nodes) partitioner.take(id);
  return partitioner.finish();
}

}  // namespace dynjit::ir
