#include "backends/cpu/interleaving.hpp"

#include <algorithm>
#include <limits>

#include "backends/cpu/listing_compiler.hpp"

namespace dynjit::cpu {
namespace {

using ir::NodeId;
using ir::Opcode;

/// In cycles, roughly, on a processor that starts one multiplication in each.
int latency_of(Opcode op) {
  if (op == Opcode::store) return 0;
  if (op == Opcode::div || op == Opcode::sqrt) return 14;
  return op == Opcode::add ? 3 : 4;
}
int cycles_to_start(Opcode op) { return op == Opcode::add || op == Opcode::store ? 0 : 1; }

/// Counts the computed values that are still needed, as instructions are placed in some order.
class HeldValues {
 public:
  explicit HeldValues(const std::vector<ir::Instruction>& code) : code_(code), uses_left_(code.size()) {
    for (const ir::Instruction& instruction : code) {
      for (const ir::Value operand : instruction.operands()) ++uses_left_[operand.node()];
    }
  }

  int count() const { return count_; }
  void place(NodeId id) {
    count_ += uses_left_[id] > 0 ? 1 : 0;
    for (const ir::Value operand : code_[id].operands())
      count_ -= --uses_left_[operand.node()] == 0 && !code_[operand.node()].is_source() ? 1 : 0;
  }

 private:
  const std::vector<ir::Instruction>& code_;
  std::vector<int> uses_left_;
  int count_ = 0;
};

/// Plays through the listing on that processor, and chooses each next instruction from a window of the oldest ones.
class Interleaver {
 public:
  Interleaver(const std::vector<ir::Instruction>& code, int registers)
      : code_(code), registers_(registers), way_to_go_(code.size()), done_at_(code.size(), kUnplaced) {
    for (NodeId id = code.size(); id-- > 0;) {
      way_to_go_[id] += latency_of(code[id].op);
      for (const ir::Value operand : code[id].operands())
        way_to_go_[operand.node()] = std::max(way_to_go_[operand.node()], way_to_go_[id]);
    }
    for (NodeId id = 0; id < code.size(); ++id) {
      if (code[id].is_source()) done_at_[id] = 0;
      if (!code[id].is_source()) traced_.push_back(id);
    }
  }

  /// Of the instructions that are no sources.
  std::vector<NodeId> order() {
    constexpr std::size_t kWindow = 48;
    // It may fill the registers but for those that operands need, or else hold a few more values than the traced order.
    constexpr int kForOperands = 8, kMoreThanTraced = 4;
    std::vector<NodeId> placed;
    HeldValues held(code_), held_as_traced(code_);
    for (std::size_t entered = 0; placed.size() < traced_.size();) {
      for (; entered < traced_.size() && window_.size() < kWindow; ++entered) window_.push_back({traced_[entered]});
      const bool is_crowded =
          held.count() >= std::max(registers_ - kForOperands, held_as_traced.count() + kMoreThanTraced);
      const NodeId id = take(is_crowded ? 0 : most_urgent());
      held.place(id);
      held_as_traced.place(traced_[placed.size()]);
      placed.push_back(id);
    }
    return placed;
  }

 private:
  static constexpr int kUnplaced = std::numeric_limits<int>::max();

  struct Candidate {
    NodeId id;
    int ready_at = kUnplaced;  ///< Known once all its operands are placed.
  };

  int ready_at(Candidate& candidate) const {
    if (candidate.ready_at != kUnplaced) return candidate.ready_at;
    int latest = 0;
    for (const ir::Value operand : code_[candidate.id].operands()) latest = std::max(latest, done_at_[operand.node()]);
    return candidate.ready_at = latest;
  }

  /// A store waits until it is the oldest, since an earlier instruction may still read what it overwrites.
  std::size_t most_urgent() {
    if (code_[window_[0].id].op == Opcode::store) return 0;
    const auto rank = [&](Candidate& candidate) {
      const int ready = code_[candidate.id].op == Opcode::store ? kUnplaced : ready_at(candidate);
      return std::pair(std::max(ready, now_), -way_to_go_[candidate.id]);
    };
    std::size_t best = 0;
    auto best_rank = rank(window_[0]);
    for (std::size_t k = 1; k < window_.size(); ++k) {
      if (const auto own = rank(window_[k]); own < best_rank) best = k, best_rank = own;
    }
    return best;
  }

  NodeId take(std::size_t index) {
    const NodeId id = window_[index].id;
    const Opcode op = code_[id].op;
    if (op != Opcode::store) now_ = std::max(now_, ready_at(window_[index]));
    done_at_[id] = now_ + latency_of(op);
    now_ += cycles_to_start(op);
    window_.erase(window_.begin() + static_cast<std::ptrdiff_t>(index));
    return id;
  }

  const std::vector<ir::Instruction>& code_;
  int registers_;
  std::vector<int> way_to_go_;  ///< The cycles of the longest chain that starts with each instruction.
  std::vector<int> done_at_;
  std::vector<NodeId> traced_;
  std::vector<Candidate> window_;
  int now_ = 0;
};

void reorder(ir::Listing& listing, int registers) {
  const std::vector<ir::Instruction>& traced = listing.code;
  std::vector<ir::Instruction> code;
  code.reserve(traced.size());
  constexpr NodeId kNowhere = std::numeric_limits<NodeId>::max();
  std::vector<NodeId> moved(traced.size(), kNowhere);
  const auto append = [&](NodeId id, const ir::Instruction& instruction) {
    moved[id] = code.size();
    code.push_back(instruction);
  };
  for (const NodeId id : Interleaver(traced, registers).order()) {
    ir::Instruction instruction = traced[id];
    for (ir::Value& operand : std::span(instruction.arguments).first(operand_count(instruction.op))) {
      if (moved[operand.node()] == kNowhere) append(operand.node(), traced[operand.node()]);  // A source.
      operand = ir::Value(moved[operand.node()], operand.negated());
    }
    append(id, instruction);
  }
  listing.code = std::move(code);
}

}  // namespace

void interleave(ir::Schedule& schedule, int registers) {
  constexpr int kFewestRegisters = 32;
  // Larger kernels gain nothing, and would take a quarter longer to compile.
  constexpr std::size_t kMostInstructions = 16'000;
  if (registers < kFewestRegisters || most_instructions(schedule) > kMostInstructions) return;
  for_each_listing(schedule, [&](ir::Listing& listing) { reorder(listing, registers); });
}

}  // namespace dynjit::cpu
