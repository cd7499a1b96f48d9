#include "backends/cpu/listing_compiler.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/register_file.hpp"
#include "backends/cpu/shared_tests.hpp"
#include "backends/cpu/spill_slots.hpp"
#include "support/fail.hpp"

namespace dynjit::cpu {
namespace {

using ir::NodeId;
using ir::Opcode;

/// Constants and loads emit nothing: they are memory operands of their users, until one needs them in a register.
class ListingCompiler {
 public:
  ListingCompiler(const ir::Listing& listing, const ScratchMap& map, int registers, Assembler& assembler)
      : listing_(listing),
        code_(listing.code),
        map_(map),
        out_(assembler),
        file_(listing, registers),
        copies_(code_.size()),
        spills_(map.first_spill) {
    for (NodeId id = 0; id < code_.size(); ++id) {
      if (code_[id].op == Opcode::load) copies_[id] = slot_of(code_[id].place);
    }
  }

  int run(Prefetcher& prefetcher, std::span<const Stop> stops) {
    const auto move_tiles_before = [&](std::size_t id) {
      for (; !stops.empty() && stops.front().before <= id; stops = stops.subspan(1)) move_tile(stops.front().tile);
    };
    for (NodeId id = 0; id < code_.size(); ++id) {
      move_tiles_before(id);
      const ir::Instruction& instruction = code_[id];
      if (instruction.is_source()) continue;
      now_ = id;
      file_.enter(static_cast<int>(id));
      const int result = emit(instruction);
      prefetcher.after_instruction();
      for (const ir::Value operand : instruction.operands()) forget_if_dead(operand.node());
      if (result == RegisterFile::kNone) continue;
      file_.assign(result, id);
      forget_if_dead(id);
    }
    move_tiles_before(code_.size());
    return spills_.count();
  }

 private:
  Slot slot_of(ir::Place place) const { return {map_.slot_of(place), place.column}; }

  bool in_register(NodeId value) const { return file_.register_of(value) != RegisterFile::kNone; }
  bool dies(NodeId value) const { return file_.next_use(value) == RegisterFile::kNever; }

  Source source_of(NodeId value) const {
    if (in_register(value)) return Register{file_.register_of(value)};
    return code_[value].op == Opcode::constant ? Source(Constant{code_[value].constant}) : Source(copies_[value]);
  }

  void forget_if_dead(NodeId value) {
    if (!dies(value)) return;
    if (in_register(value)) file_.release(file_.register_of(value));
    if (spills_.has(copies_[value].index)) spills_.give_back(std::exchange(copies_[value].index, 0));
  }

  /// Makes sure that what the register holds survives its being overwritten.
  void save(int reg) {
    const int value = file_.value_in(reg);
    if (value == RegisterFile::kNone || dies(value) || file_.is_saved(value)) return;
    const int second = out_.pair_moves() != nullptr ? file_.next_to_spill(value) : RegisterFile::kNone;
    if (second == RegisterFile::kNone) {
      note_copy(value, {spills_.take()});
      return out_.store(copies_[value], reg);
    }
    const int slot = spills_.take_pair();
    note_copy(value, {slot});
    note_copy(second, {slot + 1});
    out_.pair_moves()->store_pair({slot}, reg, file_.register_of(second));
  }

  void note_copy(NodeId value, Slot slot) {
    copies_[value] = slot;
    file_.mark_saved(value);
  }

  /// A value that is needed soon, and that only a slot beside this value's holds.
  std::optional<NodeId> neighbour_to_load(NodeId value) const {
    constexpr std::size_t kSoon = 32;
    if (out_.pair_moves() == nullptr || code_[value].op == Opcode::constant) return std::nullopt;
    for (std::size_t user = now_; user < std::min(now_ + kSoon, code_.size()); ++user) {
      for (const ir::Value operand : code_[user].operands()) {
        const NodeId other = operand.node();
        const bool is_in_slot = file_.is_saved(other) && !in_register(other) && code_[other].op != Opcode::constant;
        if (is_in_slot && copies_[other].column == copies_[value].column &&
            std::abs(copies_[other].index - copies_[value].index) == 1)
          return other;
      }
    }
    return std::nullopt;
  }

  /// Loads the value together with a neighbour, if it has one. The register must be locked.
  bool load_with_neighbour(int reg, NodeId value) {
    const std::optional<NodeId> neighbour = neighbour_to_load(value);
    if (!neighbour) return false;
    const int other = take_register();
    file_.assign(other, *neighbour);
    const bool is_lower = copies_[value].index < copies_[*neighbour].index;
    out_.pair_moves()->load_pair(is_lower ? reg : other, is_lower ? other : reg,
                                 copies_[is_lower ? value : *neighbour]);
    return true;
  }

  int take_register() {
    const int reg = file_.choose();
    save(reg);
    file_.release(reg);
    file_.lock(reg);
    return reg;
  }

  /// The values that are needed first stay, in the registers that the move does not borrow.
  void move_tile(const RowTile& tile) {
    TileMoves& moves = *out_.tile_moves();
    const int kept = moves.first_borrowed_register();
    while (file_.values_held() > kept) {
      const int reg = file_.most_dispensable();
      save(reg);
      file_.release(reg);
    }
    for (int from = kept, to = 0; from < file_.size(); ++from) {
      const int value = file_.value_in(from);
      if (value == RegisterFile::kNone) continue;
      while (file_.value_in(to) != RegisterFile::kNone) ++to;
      out_.move(to, Register{from});
      file_.release(from);
      file_.assign(to, value);
    }
    moves.move_tile(tile, map_.aims);
  }

  int to_register(NodeId value) {
    if (!in_register(value)) {
      const int reg = take_register();
      if (!load_with_neighbour(reg, value)) out_.move(reg, source_of(value));
      file_.assign(reg, value);
    }
    return file_.register_of(value);
  }

  void make_takeable(Opcode op, NodeId value) {
    if (!out_.takes(op, source_of(value)) || repays_a_register(value)) to_register(value);
  }

  /// An operand in memory costs a load at each use, and the loads can be as scarce as the multipliers. So one that is
  /// soon used again takes a register, if that saves more loads than it causes.
  bool repays_a_register(NodeId value) const {
    constexpr int kSoon = 64;
    if (!out_.is_short_of_loads() || in_register(value) || dies(value)) return false;
    const int soon = static_cast<int>(now_) + kSoon, victim = file_.value_in(file_.choose());
    if (victim == RegisterFile::kNone) return file_.next_use(value) < soon;
    return file_.use_after_next(value) < std::min(soon, file_.next_use(victim));
  }

  /// The operand whose register the result should take over, or kNone if another register costs less.
  int overwritable(std::span<const NodeId> operands) {
    int best = RegisterFile::kNone;
    for (int i = 0; i < std::ssize(operands); ++i) {
      if (!in_register(operands[i])) continue;
      if (dies(operands[i])) return i;
      if (best == RegisterFile::kNone || file_.dispensability(operands[i]) > file_.dispensability(operands[best]))
        best = i;
    }
    const int victim = file_.value_in(file_.choose());
    if (best == RegisterFile::kNone || victim == RegisterFile::kNone) return RegisterFile::kNone;
    if (file_.dispensability(victim) > file_.dispensability(operands[best])) return RegisterFile::kNone;
    save(file_.register_of(operands[best]));
    return best;
  }

  int result_register(std::span<const NodeId> operands) {
    const int reused = overwritable(operands);
    return reused == RegisterFile::kNone ? take_register() : file_.register_of(operands[reused]);
  }

  /// Of two operands, only one can come from memory.
  bool is_better_in_register(Opcode op, NodeId a, NodeId b) const {
    if (in_register(a) || in_register(b)) return in_register(a);
    const auto rank = [&](NodeId x) { return std::pair(out_.takes(op, source_of(x)), file_.next_use(x)); };
    return rank(a) <= rank(b);
  }

  /// Returns the register of the result.
  int emit(const ir::Instruction& instruction) {
    const auto [a, b, c] = instruction.arguments;
    switch (instruction.op) {
      case Opcode::store:
        emit_store(a.node(), slot_of(instruction.place));
        return RegisterFile::kNone;
      case Opcode::sqrt:
      case Opcode::abs:
      case Opcode::floor:
      case Opcode::sign_bit:
      case Opcode::to_exponent:
      case Opcode::from_exponent:
      case Opcode::to_word:
      case Opcode::from_word: {
        const int reg = to_register(a.node());
        const int result = result_register({{a.node()}});
        out_.unary(instruction.op, result, reg);
        return result;
      }
      case Opcode::scramble: {
        const int reg = to_register(a.node());
        const int result = result_register({{a.node()}});
        out_.scramble(result, reg, take_register());
        return result;
      }
      case Opcode::add:
      case Opcode::mul:
      case Opcode::div:
      case Opcode::lesser:
      case Opcode::greater:
      case Opcode::less:
      case Opcode::less_equal:
      case Opcode::equal:
      case Opcode::bit_or:
      case Opcode::add_words:
        return emit_binary(instruction.op, a.node(), b);
      case Opcode::select:
      case Opcode::choose:
        return emit_blend(instruction.op, a, b.node(), c.node());
      case Opcode::fma:
        return emit_fma(a, b.node(), c);
      case Opcode::constant:
      case Opcode::load:
        break;
    }
    fail(Code::internal, "a constant or a load is assembled with its user");
  }

  void emit_store(NodeId value, Slot slot) {
    out_.store(slot, to_register(value));
    if (!file_.is_saved(value)) note_copy(value, slot);
  }

  int emit_binary(Opcode op, NodeId first, ir::Value signed_second) {
    if (op == Opcode::less || op == Opcode::less_equal || op == Opcode::equal) latest_test_.reset();
    NodeId second = signed_second.node();
    const bool commutes = (op == Opcode::add || op == Opcode::mul) && !signed_second.negated();
    if (commutes && !is_better_in_register(op, first, second)) std::swap(first, second);
    const int reg = to_register(first);
    make_takeable(op, second);
    const int result = result_register({{first, second}});
    out_.binary(op, signed_second.negated(), result, reg, source_of(second));
    return result;
  }

  int emit_blend(Opcode op, ir::Value tested, NodeId if_true, NodeId otherwise) {
    const Test test{to_register(tested.node()), op == Opcode::select && is_told_by_sign(listing_, tested),
                    latest_test_ == std::pair(op, tested)};
    latest_test_ = {op, tested};
    if (!out_.takes(op, source_of(if_true)) || !dies(if_true)) to_register(if_true);
    const int reg = to_register(otherwise);
    const int result = take_register();
    out_.blend(op, result, test, source_of(if_true), reg);
    return result;
  }

  /// An FMA overwrites one of its operands, so that one is copied first if it is still needed.
  int emit_fma(ir::Value a, NodeId b, ir::Value c) {
    constexpr int kAddend = 0;
    const std::array operands = {c.node(), a.node(), b};
    const auto in_memory = std::count_if(operands.begin(), operands.end(), [&](NodeId x) { return !in_register(x); });
    const std::span candidates(operands.data(), out_.overwrites_factors() ? operands.size() : 1);
    int taken = overwritable(candidates);
    int result = 0;
    if (taken != RegisterFile::kNone) {
      result = file_.register_of(operands[taken]);
    } else {
      const auto cheapness = [&](NodeId x) { return std::pair(in_memory > 0 && !in_register(x), file_.next_use(x)); };
      const auto by_cheapness = [&](NodeId x, NodeId y) { return cheapness(x) < cheapness(y); };
      taken = static_cast<int>(std::ranges::max_element(candidates, by_cheapness) - candidates.begin());
      result = take_register();
    }
    int first = (taken + 1) % 3;
    int second = (taken + 2) % 3;
    if (!is_better_in_register(Opcode::fma, operands[first], operands[second])) std::swap(first, second);
    const FmaForm form = taken == kAddend   ? FmaForm::onto_addend
                         : first == kAddend ? FmaForm::times_source
                                            : FmaForm::times_register;
    const int reg = to_register(operands[first]);
    make_takeable(Opcode::fma, operands[second]);
    const bool is_loaded = !in_register(operands[taken]) && load_with_neighbour(result, operands[taken]);
    const Source overwritten = is_loaded ? Register{result} : source_of(operands[taken]);
    out_.fma({form, a.negated(), c.negated(), result, overwritten, reg, source_of(operands[second])});
    return result;
  }

  const ir::Listing& listing_;
  const std::vector<ir::Instruction>& code_;
  const ScratchMap& map_;
  Assembler& out_;
  RegisterFile file_;
  std::vector<Slot> copies_;  ///< By value: where memory holds it, once it is saved.
  SpillSlots spills_;
  std::size_t now_ = 0;
  std::optional<std::pair<Opcode, ir::Value>> latest_test_;  ///< Of a blend, unless another comparison has followed.
};

}  // namespace

std::size_t most_instructions(const ir::Schedule& schedule) {
  constexpr std::size_t kForEntryAndExit = 4;
  std::size_t count = kForEntryAndExit;
  for_each_listing(schedule, [&](const ir::Listing& listing) { count += listing.code.size() + kForEntryAndExit; });
  return count;
}

int compile_listing(const ir::Listing& listing, const ScratchMap& map, int registers, Assembler& assembler,
                    Prefetcher& prefetcher, std::span<const Stop> stops) {
  return ListingCompiler(listing, map, registers, assembler).run(prefetcher, stops);
}

}  // namespace dynjit::cpu
