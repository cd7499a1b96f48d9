#include "ir/schedule/carries.hpp"

#include <map>

#include "ir/schedule/slots.hpp"

namespace dynjit::ir {
namespace {

bool is_at_one_slot(const Instruction& instruction, Opcode op) {
  return instruction.op == op && instruction.place.array == Place::kArena && instruction.place.column == Place::kFixed;
}

template <class Visit>
void for_each_slot_in(const Statement& statement, const Visit& visit) {
  if (const Transfer* transfer = statement.as<Transfer>()) for_each_slot_of(*transfer, visit);
  if (const Phase* phase = statement.as<Phase>()) {
    for (const Listing& listing : *phase) for_each_slot(listing, visit);
  }
  if (const Repeat* repeat = statement.as<Repeat>()) {
    for (const Statement& inner : repeat->body.statements) for_each_slot_in(inner, visit);
  }
}

/// Rewrites a task so that the stores of some next values go to their carries' slots.
class TaskUpdater {
 public:
  TaskUpdater(std::vector<Instruction> code, int guard) : old_(std::move(code)), moved_(old_.size()), guard_(guard) {}

  /// `own_slots` has a carry's slot for each store that is to change.
  std::vector<Instruction> run(const std::map<NodeId, int>& own_slots) {
    std::unordered_map<int, NodeId> last_reader;
    for (NodeId id = 0; id < old_.size(); ++id) {
      for (const Value operand : old_[id].operands()) {
        if (is_at_one_slot(old_[operand.node()], Opcode::load)) last_reader[old_[operand.node()].place.offset] = id;
      }
    }
    std::multimap<NodeId, NodeId> due;  // The stores, by the instruction that each has to follow.
    for (const auto& [store, own] : own_slots) due.emplace(std::max(store, last_reader[own]), store);
    for (NodeId id = 0; id < old_.size(); ++id) {
      if (!own_slots.contains(id)) keep(id);
      for (; !due.empty() && due.begin()->first == id; due.erase(due.begin()))
        update(own_slots.at(due.begin()->second), moved(old_[due.begin()->second].arguments[0]));
    }
    return std::move(code_);
  }

 private:
  Value append(const Instruction& instruction) {
    code_.push_back(instruction);
    return Value(code_.size() - 1);
  }

  Value moved(Value value) const { return moved_[value.node()].negated_if(value.negated()); }

  Value load(int slot) {
    const auto [entry, is_new] = loads_.try_emplace(slot);
    if (is_new) entry->second = append({.op = Opcode::load, .place = {.offset = slot}});
    return entry->second;
  }

  void keep(NodeId id) {
    Instruction instruction = old_[id];
    for (Value& operand : std::span(instruction.arguments).first(operand_count(instruction.op)))
      operand = moved(operand);
    moved_[id] = is_at_one_slot(instruction, Opcode::load) ? load(instruction.place.offset) : append(instruction);
  }

  void update(int own, Value next) {
    if (guard_ != kNoSlot) next = append({Opcode::select, {load(guard_), next, load(own)}});
    append({Opcode::store, {next}, {.offset = own}});
  }

  std::vector<Instruction> old_, code_;
  std::vector<Value> moved_;  ///< By old instruction.
  std::unordered_map<int, Value> loads_;
  int guard_;
};

}  // namespace

std::vector<Update> update_in_place(Body& turn, std::span<const Update> updates, int guard) {
  if (updates.empty()) return {};
  std::unordered_map<int, int> waiting;                 // The own slots, by the next ones.
  std::unordered_map<int, std::size_t> last_statement;  // That reads an own slot.
  for (const Update& update : updates) {
    waiting[update.next] = update.own;
    last_statement[update.own] = 0;
  }
  for (std::size_t at = 0; at < turn.statements.size(); ++at) {
    for_each_slot_in(turn.statements[at], [&](int slot, int) {
      if (const auto found = last_statement.find(slot); found != last_statement.end()) found->second = at;
    });
  }
  for (std::size_t at = 0; at < turn.statements.size(); ++at) {
    Phase* const phase = turn.statements[at].as<Phase>();
    if (phase == nullptr || phase->size() != 1 || phase->front().is_loop()) continue;
    std::vector<Instruction>& code = phase->front().code;
    std::map<NodeId, int> own_slots;
    for (NodeId id = 0; id < code.size(); ++id) {
      const auto update = is_at_one_slot(code[id], Opcode::store) ? waiting.find(code[id].place.offset) : waiting.end();
      if (update == waiting.end() || last_statement[update->second] > at) continue;
      // A copy of another carry, as in a swap, could be put off until that one has changed.
      if (code[code[id].arguments[0].node()].op == Opcode::load) continue;
      own_slots[id] = update->second;
      waiting.erase(update);
    }
    if (!own_slots.empty()) code = TaskUpdater(std::move(code), guard).run(own_slots);
  }
  std::vector<Update> left(updates.begin(), updates.end());
  std::erase_if(left, [&](const Update& update) { return !waiting.contains(update.next); });
  return left;
}

HandedCarries::HandedCarries(const Graph& graph, const Liveness& live) : graph_(graph), live_(live) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    if (node.op == Op::last && live[id]) ++lasts_[graph.regions[node.number(0)].carries[node.number(1)].node];
  }
}

std::vector<NodeId> HandedCarries::takers_of(RegionId scan, const Region::Carry& carry) const {
  const auto lasts_of = [&](NodeId id) { return lasts_.contains(id) ? lasts_.at(id) : 0; };
  if (live_.uses[carry.node] != 1 + lasts_of(carry.node)) return {};
  std::vector<NodeId> takers;
  for (Value value = carry.next; value != Value(carry.node);) {
    const Node& last = graph_.nodes[value.node()];
    if (value.negated() || last.op != Op::last) return {};
    const Region& inner = graph_.regions[last.number(0)];
    const Region::Carry& taker = inner.carries[last.number(1)];
    const bool is_guard = inner.guarded && last.number(1) == 0;
    // Only a guarded scan leaves alone the samples that this one's guard has stopped.
    const bool spares_stopped = inner.guarded || !graph_.regions[scan].guarded;
    const bool is_read_on_the_way = !takers.empty() && (live_.uses[value.node()] != 1 || lasts_of(taker.node) != 1);
    if (graph_.nodes[inner.end].region != scan || is_guard || !spares_stopped || is_read_on_the_way) return {};
    takers.push_back(taker.node);
    value = taker.initial;
  }
  return takers;
}

}  // namespace dynjit::ir
