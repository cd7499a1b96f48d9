// The instructions in NEON, for each kind of lanes.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "backends/cpu/arm/addresses.hpp"
#include "backends/cpu/arm/code_pages.hpp"
#include "backends/cpu/assembler.hpp"

namespace dynjit::cpu {

class NeonAssembler final : public Assembler, private PairMoves {
 public:
  /// For the register allocator. The assembler keeps the other three.
  static constexpr int kRegisters = 29;

  NeonAssembler(Lanes lanes, std::size_t most_instructions);

  /// Makes the code executable, and no longer writable.
  void seal();
  std::size_t code_bytes() const { return code_.GetSizeOfCodeGenerated(); }

  SegmentFunction begin_function() override;
  void end_function() override;
  void begin_loop(const ir::Listing& loop) override;
  void end_loop(const ir::Listing& loop) override;
  void begin_branch(Slot guard) override { begin_branch({&guard, 1}); }
  /// The branch is skipped if none of them is negative in any lane.
  void begin_branch(std::span<const Slot> guards);
  void end_branch() override;

  void move(int destination, const Source& source) override;
  void store(Slot destination, int reg) override;
  PairMoves* pair_moves() override { return this; }
  void unary(ir::Opcode op, int destination, int reg) override;
  void scramble(int destination, int reg, int spare) override;
  void binary(ir::Opcode op, bool subtract, int destination, int reg, const Source& source) override;
  bool takes(ir::Opcode op, const Source& source) const override;
  bool is_short_of_loads() const override { return false; }
  bool overwrites_factors() const override { return false; }
  void fma(const Fma& fma) override;
  void blend(ir::Opcode op, int destination, Test test, const Source& if_true, int otherwise) override;

  void aim_prefetch(int aims, int array) override;
  void advance_prefetch(int lines) override;
  void prefetch(int line) override;

  const std::vector<std::uint32_t>& tables() const override { return tables_; }
  const std::vector<std::byte>& constants() const override { return constants_; }

 private:
  struct Factor {
    a64::VRegister reg;
    int lane;
  };
  struct OpenBranch {
    a64::Label end;
    std::size_t first_table_entry = 0;
  };

  void load_pair(int first, int second, Slot source) override;
  void store_pair(Slot destination, int first, int second) override;

  /// A register as the lanes have it, as a whole vector of their precision, and as one slot.
  a64::VRegister values(int reg) const { return lanes_.single ? scalar(reg) : packed(reg); }
  a64::VRegister packed(int reg) const;
  a64::VRegister scalar(int reg) const;
  a64::VRegister slot_in(int reg) const;

  a64::MemOperand locate(Slot slot, Reach reach = kOneItem);
  /// Where control flow joins, nothing that was loaded before can be relied on.
  void forget_loaded();
  /// Adds vectors of zeros to the constants, and returns the index of the first.
  int new_constants(std::size_t vectors);
  void write_constant(int vector, int lane, std::uint64_t bits);
  void load_in_every_lane(int destination, std::uint64_t bits);
  /// Brings the number into a lane of the registers of factors.
  Factor bring_factor(double number);

  /// Takes `first` in the lanes where `larger` is above `smaller`, and else `second`.
  void first_if_above(int destination, int larger, int smaller, int first, int second);
  void to_word(int destination, int reg);
  void add_product(int total, const Fma& fma);

  Lanes lanes_;
  CodePages pages_;
  a64::MacroAssembler code_;
  Addresses addresses_;
  std::vector<std::uint32_t> tables_;
  std::vector<std::byte> constants_;
  std::map<std::uint64_t, int> filled_vectors_;  ///< Of the constants, by the bits in each of their lanes.
  int factors_vector_ = 0;                       ///< The first of the two in the registers of factors,
  std::vector<std::uint64_t> factors_;           ///< and their lanes so far. None if they hold nothing.
  std::optional<a64::Label> loop_top_;
  std::deque<OpenBranch> open_branches_;
};

}  // namespace dynjit::cpu
