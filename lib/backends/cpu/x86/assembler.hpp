// The instructions in AVX2 and AVX-512, for each kind of lanes, and the addresses they use.
#pragma once

#include <xbyak/xbyak.h>

#include <deque>
#include <map>

#include "backends/cpu/assembler.hpp"
#include "backends/cpu/x86/tile_writer.hpp"

namespace dynjit::cpu {

class X86Assembler final : public Assembler, private Xbyak::CodeGenerator {
 public:
  X86Assembler(Lanes lanes, int first_spill, std::size_t most_instructions);

  /// Makes the code executable, and no longer writable.
  void seal() { setProtectModeRE(); }

  SegmentFunction begin_function() override;
  void end_function() override;
  void begin_loop(const ir::Listing& loop) override;
  void end_loop(const ir::Listing& loop) override;
  void begin_branch(Slot guard) override;
  void end_branch() override;

  void move(int destination, const Source& source) override;
  void store(Slot destination, int reg) override;
  void unary(ir::Opcode op, int destination, int reg) override;
  void scramble(int destination, int reg, int spare) override;
  void binary(ir::Opcode op, bool subtract, int destination, int reg, const Source& source) override;
  bool takes(ir::Opcode op, const Source& source) const override;
  bool is_short_of_loads() const override { return !lanes_.single; }
  bool overwrites_factors() const override { return true; }
  void fma(const Fma& fma) override;
  void blend(ir::Opcode op, int destination, Test test, const Source& if_true, int otherwise) override;

  TileMoves* tile_moves() override { return tiles_ ? &*tiles_ : nullptr; }

  void aim_prefetch(int aims, int array) override;
  void advance_prefetch(int lines) override;
  void prefetch(int line) override;

  const std::vector<std::uint32_t>& tables() const override { return tables_; }
  const std::vector<std::byte>& constants() const override { return constants_; }

 private:
  struct OpenBranch {
    Xbyak::Label end;
    std::size_t first_table_entry = 0;
  };

  void set_bases(std::span<const Xbyak::Reg64> bases, Xbyak::Reg64 start, int first_item, int item_bytes);
  Xbyak::Xmm vector(int reg) const;
  Xbyak::RegExp locate(Slot slot);
  Xbyak::RegExp locate(Constant constant);
  /// Pools a value's bits, repeated to fill at least `least_bytes`.
  Xbyak::RegExp locate_bits(std::uint64_t bits, int least_bytes);
  /// These bits in every lane, as the operand of an instruction that has no scalar form.
  Xbyak::Address in_every_lane(std::uint64_t bits);
  void shift_left(const Xbyak::Xmm& destination, const Xbyak::Xmm& x, int bits);
  void shift_right(const Xbyak::Xmm& destination, const Xbyak::Xmm& x, int bits);
  void to_word(int destination, int reg);
  /// Sets k1 with AVX-512, and otherwise fills the lanes of `mask` in which the predicate holds.
  void compare(const Xbyak::Xmm& mask, const Xbyak::Xmm& x, const Xbyak::Operand& y, std::uint8_t predicate);
  Xbyak::Reg64 column_register(int column);
  /// Calls `emit` with the source as an Xbyak operand.
  template <class Emit>
  void with_operand(const Source& source, Emit emit);

  Lanes lanes_;
  bool avx512_;
  int first_spill_;
  std::vector<std::uint32_t> tables_;
  std::vector<std::byte> constants_;
  std::map<std::pair<std::uint64_t, int>, int> constant_offsets_;  ///< By bits and size.
  std::vector<std::pair<int, Xbyak::Reg64>> cached_columns_;       ///< The least recently used first.
  const std::uint8_t* loop_top_ = nullptr;                         ///< Null outside a loop.
  std::deque<OpenBranch> open_branches_;
  std::optional<X86TileWriter> tiles_;
};

}  // namespace dynjit::cpu
