#include "ir/schedule/rolling.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

namespace dynjit::ir {
namespace {

constexpr std::size_t kFewestRolledRows = 16;
/// A short computation is mostly one chain, whose steps wait for each other. So a row does several at once.
constexpr std::size_t kLongestInterleaved = 64;
constexpr std::size_t kInterleaved = 4;

/// Nodes of a stretch, or instructions of a task without the constants and loads that they use. In order.
using Strip = std::vector<NodeId>;

/// Splits the sorted members into strips that share no value.
template <class Step>
std::vector<Strip> independent_strips(const std::vector<Step>& steps, const std::vector<NodeId>& members) {
  std::vector<std::size_t> parent(members.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t k) {
    while (parent[k] != k) k = parent[k] = parent[parent[k]];
    return k;
  };
  for (std::size_t k = 0; k < members.size(); ++k) {
    for (const Value operand : steps[members[k]].operands()) {
      const auto made = std::ranges::lower_bound(members, operand.node());
      if (made != members.end() && *made == operand.node()) parent[root(k)] = root(made - members.begin());
    }
  }
  std::map<std::size_t, Strip> by_root;
  for (std::size_t k = 0; k < members.size(); ++k) by_root[root(k)].push_back(members[k]);
  std::vector<Strip> strips;
  strips.reserve(by_root.size());
  for (auto& entry : by_root) strips.push_back(std::move(entry.second));
  return strips;
}

std::vector<Strip> independent_strips(const Listing& task) {
  std::vector<NodeId> members;
  for (NodeId id = 0; id < task.code.size(); ++id) {
    if (!task.code[id].is_source()) members.push_back(id);
  }
  return independent_strips(task.code, members);
}

/// Its operations and their constants. Empty if it has a leaf, such as a parallel loop's result.
std::vector<std::uint32_t> operations_of(const Graph& graph, const Strip& strip) {
  std::vector<std::uint32_t> words;
  for (const NodeId id : strip) {
    if (arity(graph.nodes[id].op) == 0) return {};
    words.push_back(static_cast<std::uint32_t>(graph.nodes[id].op));
    for (const Value operand : graph.nodes[id].operands())
      words.push_back(graph.is_constant(operand) ? operand.bits() : 1);
  }
  return words;
}

/// The strip as code of its own, with each constant and load before its first use.
std::vector<Instruction> code_of(const Listing& task, const Strip& strip) {
  std::vector<Instruction> code(1);
  std::unordered_map<NodeId, NodeId> renumbered = {{0, 0}};
  for (const NodeId id : strip) {
    Instruction instruction = task.code[id];
    for (Value& operand : std::span(instruction.arguments).first(instruction.operands().size())) {
      const auto [entry, is_new] = renumbered.try_emplace(operand.node(), code.size());
      if (is_new) code.push_back(task.code[operand.node()]);
      operand = Value(entry->second, operand.negated());
    }
    renumbered[id] = code.size();
    code.push_back(instruction);
  }
  return code;
}

std::vector<std::uint64_t> all_but_offsets(const std::vector<Instruction>& code) {
  std::vector<std::uint64_t> words;
  for (const Instruction& instruction : code) {
    words.insert(words.end(),
                 {static_cast<std::uint64_t>(instruction.op), std::bit_cast<std::uint64_t>(instruction.constant),
                  static_cast<std::uint64_t>(instruction.place.array)});
    for (const Value operand : instruction.operands()) words.push_back(operand.bits());
  }
  return words;
}

/// The like strips as one piece of code, which takes an instruction of each in turn.
std::vector<Instruction> interleaved(const Listing& task, std::span<const Strip> strips) {
  std::vector<Instruction> code(1);
  for (std::size_t m = 0; m < strips.size(); ++m) {
    const std::vector<Instruction> own = code_of(task, strips[m]);
    const auto moved = [&](NodeId id) { return id == 0 ? 0 : 1 + (id - 1) * strips.size() + m; };
    code.resize(1 + (own.size() - 1) * strips.size());
    for (NodeId id = 1; id < own.size(); ++id) {
      Instruction& instruction = code[moved(id)] = own[id];
      for (Value& operand : instruction.arguments) operand = Value(moved(operand.node()), operand.negated());
    }
  }
  return code;
}

Listing loop_over(const Listing& task, std::span<const Strip> strips, std::size_t in_a_row) {
  std::vector<std::vector<Instruction>> rows(strips.size() / in_a_row);
  for (std::size_t row = 0; row < rows.size(); ++row)
    rows[row] = interleaved(task, strips.subspan(row * in_a_row, in_a_row));
  Listing loop{rows[0], static_cast<int>(rows.size())};
  for (std::size_t k = 0; k < loop.code.size(); ++k) {
    std::vector<int> offsets(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) offsets[row] = rows[row][k].place.offset;
    if (!loop.code[k].touches_memory() || std::ranges::count(offsets, offsets[0]) == loop.rows) continue;
    loop.code[k].place = {loop.code[k].place.array, static_cast<int>(loop.columns.size()), 0};
    loop.columns.push_back(std::move(offsets));
  }
  return loop;
}

void append_rolled(Listing task, Phase& phase) {
  std::map<std::vector<std::uint64_t>, std::vector<Strip>> alike;
  for (Strip& strip : independent_strips(task)) {
    std::vector<Strip>& group = alike[all_but_offsets(code_of(task, strip))];
    group.push_back(std::move(strip));
  }
  const std::size_t listings = phase.size();
  Strip rest;
  for (const auto& [shape, strips] : alike) {
    const std::size_t in_a_row = strips[0].size() <= kLongestInterleaved ? kInterleaved : 1;
    const std::size_t rolled = strips.size() < kFewestRolledRows ? 0 : strips.size() / in_a_row * in_a_row;
    if (rolled > 0) phase.push_back(loop_over(task, std::span(strips).first(rolled), in_a_row));
    for (const Strip& strip : std::span(strips).subspan(rolled)) rest.insert(rest.end(), strip.begin(), strip.end());
  }
  if (phase.size() == listings) return phase.push_back(std::move(task));
  std::ranges::sort(rest);
  if (!rest.empty()) phase.push_back({code_of(task, rest)});
}

}  // namespace

std::vector<Piece> take_repeated_work(const Graph& graph, std::vector<NodeId>& nodes) {
  std::erase_if(nodes, [&](NodeId id) { return arity(graph.nodes[id].op) == 0 && graph.nodes[id].op != Op::result; });
  std::map<std::vector<std::uint32_t>, std::vector<Strip>> alike;
  for (Strip& strip : independent_strips(graph.nodes, nodes)) {
    std::vector<Strip>& group = alike[operations_of(graph, strip)];
    group.push_back(std::move(strip));
  }
  std::vector<Piece> pieces;
  nodes.clear();
  for (const auto& [operations, strips] : alike) {
    const bool rolls = !operations.empty() && strips.size() >= kFewestRolledRows;
    std::vector<NodeId>& taker = rolls ? pieces.emplace_back().nodes : nodes;
    for (const Strip& strip : strips) taker.insert(taker.end(), strip.begin(), strip.end());
  }
  std::ranges::sort(nodes);
  return pieces;
}

void roll_repeated_work(Phase& phase) {
  Phase rolled;
  for (Listing& listing : phase) {
    if (listing.is_loop()) {
      rolled.push_back(std::move(listing));
    } else {
      append_rolled(std::move(listing), rolled);
    }
  }
  phase = std::move(rolled);
}

}  // namespace dynjit::ir
