// The few x86 instructions that kernels are made of, for each kind of lanes, and the addresses they use.
#pragma once

#include <xbyak/xbyak.h>

#include <map>
#include <variant>

#include "backends/cpu/x86/lanes.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

/// Code is called with the start of the scratch, the loops' index tables and the constants.
using SegmentFunction = void (*)(std::byte* scratch, const std::uint32_t* tables, const std::byte* constants);

/// A slot of the scratch, offset by a column's entry inside a loop.
struct Slot {
  int index = 0;
  int column = ir::Place::kFixed;
};
struct Constant {
  double number = 0;
};
struct Register {
  int index = 0;
};
using Source = std::variant<Register, Slot, Constant>;

/// What an FMA's destination holds on entry, and which operand may be in memory.
enum class FmaForm {
  onto_addend,     ///< d = r s + d
  times_register,  ///< d = d r + s
  times_source,    ///< d = d s + r
};

class Assembler : private Xbyak::CodeGenerator {
 public:
  /// Slots from `first_spill` on belong to the register allocator.
  Assembler(Lanes lanes, int first_spill, std::size_t most_instructions);

  SegmentFunction begin_function();
  void end_function();
  void begin_loop(const ir::Block& loop);
  void end_loop(const ir::Block& loop);
  /// Makes the code executable, and no longer writable.
  void seal() { setProtectModeRE(); }

  void move(int destination, const Source& source);
  void store(Slot destination, int reg);
  /// An instruction of one operand, other than `scramble`.
  void unary(ir::Opcode op, int destination, int reg);
  /// The spare register is overwritten, and must differ from the other two.
  void scramble(int destination, int reg, int spare);
  /// An instruction of two operands. `subtract` negates the second of an `add`.
  void binary(ir::Opcode op, bool subtract, int destination, int reg, const Source& source);
  /// Whether `binary` can take this instruction's second operand from memory.
  bool reads_memory(ir::Opcode op) const;
  void fma(FmaForm form, bool negate_product, bool negate_addend, int destination, int reg, const Source& source);
  /// A `select` or a `choose`. The destination must differ from the other three.
  void blend(ir::Opcode op, int destination, int test, int if_true, int otherwise);

  /// Prefetches are relative to a cursor, which starts at one of the pointers that lie from this slot on.
  void aim_prefetch(int slot, int pointer);
  void advance_prefetch(int lines);
  void prefetch(int line);

  const std::vector<std::uint32_t>& tables() const { return tables_; }
  const std::vector<std::byte>& constants() const { return constants_; }

 private:
  void set_bases(std::span<const Xbyak::Reg64> bases, Xbyak::Reg64 start, int first_item, int item_bytes);
  Xbyak::Xmm vector(int reg) const;
  Xbyak::RegExp locate(Slot slot);
  Xbyak::RegExp locate(Constant constant);
  /// Pools a value's bits, repeated to fill at least `least_bytes`.
  Xbyak::RegExp locate_bits(std::uint64_t bits, int least_bytes);
  std::uint64_t bits_of(double number) const;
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
  int first_spill_;
  std::vector<std::uint32_t> tables_;
  std::vector<std::byte> constants_;
  std::map<std::pair<std::uint64_t, int>, int> constant_offsets_;  ///< By bits and size.
  std::vector<std::pair<int, Xbyak::Reg64>> cached_columns_;       ///< The least recently used first.
  const std::uint8_t* loop_top_ = nullptr;                         ///< Null outside a loop.
};

}  // namespace dynjit::cpu
