// The few instructions that kernels are made of. Each target spells them in its own machine code.
#pragma once

#include <variant>

#include "backends/cpu/lanes.hpp"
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

struct Fma {
  FmaForm form = FmaForm::onto_addend;
  bool negates_product = false;
  bool negates_addend = false;
  int destination = 0;
  Source overwritten;  ///< The form's d, which is brought into the destination unless it is there.
  int reg = 0;
  Source source;
};

/// What a `select` or a `choose` tests, and what is known about it that may spare the comparison.
struct Test {
  int reg = 0;
  bool is_told_by_sign = false;
  bool is_latest = false;  ///< The last comparison in the code was this one.
};

/// Moves a slot and the one after it in one instruction.
class PairMoves {
 public:
  virtual ~PairMoves() = default;
  virtual void load_pair(int first, int second, Slot source) = 0;
  virtual void store_pair(Slot destination, int first, int second) = 0;
};

/// Where generated code finds an array's rows. One for each array lies in the scratch, from the slot `aims` on.
struct RowAim {
  const std::byte* prefetched;
  const std::byte* rows;  ///< Of the tiles,
  std::ptrdiff_t stride;  ///< and the bytes between them.
};

/// Neighbouring elements of an array, in all the rows of a group.
struct RowTile {
  /// In an input's `slots`: another tile brings the element.
  static constexpr int kUnwanted = -1;

  int array = 0;
  bool is_input = false;
  int first = 0;
  std::vector<int> slots;  ///< Of each element.
  int prefetched = 0;      ///< If not 0, the move also asks for the values that lie so many further on in each row.
};

/// Transposes a tile in the midst of a task; see conveyor.hpp.
class TileMoves {
 public:
  virtual ~TileMoves() = default;
  /// Only an array that is narrower has a tile with fewer elements.
  virtual int tile_width() const = 0;
  /// A move overwrites the registers from this one on.
  virtual int first_borrowed_register() const = 0;
  virtual void move_tile(const RowTile& tile, int aims) = 0;
};

class Assembler {
 public:
  virtual ~Assembler() = default;

  virtual SegmentFunction begin_function() = 0;
  virtual void end_function() = 0;
  virtual void begin_loop(const ir::Listing& loop) = 0;
  virtual void end_loop(const ir::Listing& loop) = 0;
  /// The listings between these are skipped if the guard is negative in no lane. Branches nest.
  virtual void begin_branch(Slot guard) = 0;
  virtual void end_branch() = 0;

  virtual void move(int destination, const Source& source) = 0;
  virtual void store(Slot destination, int reg) = 0;
  /// Null on a target that has none.
  virtual PairMoves* pair_moves() { return nullptr; }
  /// An instruction of one operand, other than `scramble`.
  virtual void unary(ir::Opcode op, int destination, int reg) = 0;
  /// The spare register is overwritten, and must differ from the other two.
  virtual void scramble(int destination, int reg, int spare) = 0;
  /// An instruction of two operands. `subtract` negates the second of an `add`.
  virtual void binary(ir::Opcode op, bool subtract, int destination, int reg, const Source& source) = 0;
  /// Whether `binary`, `fma` or `blend` can take this as its source. They all take a register.
  virtual bool takes(ir::Opcode op, const Source& source) const = 0;
  /// Whether it is worth an instruction more to spare the loads of a source that is used again.
  virtual bool is_short_of_loads() const = 0;
  /// Otherwise the only form of an FMA is `onto_addend`.
  virtual bool overwrites_factors() const = 0;
  virtual void fma(const Fma& fma) = 0;
  /// A `select` or a `choose`. The destination must differ from the other three.
  virtual void blend(ir::Opcode op, int destination, Test test, const Source& if_true, int otherwise) = 0;

  /// Null where shuffles would not run beside the arithmetic. Only a function without loops may use it.
  virtual TileMoves* tile_moves() { return nullptr; }

  /// Prefetches are relative to a cursor, which starts where the array's RowAim says.
  virtual void aim_prefetch(int aims, int array) = 0;
  virtual void advance_prefetch(int lines) = 0;
  virtual void prefetch(int line) = 0;

  virtual const std::vector<std::uint32_t>& tables() const = 0;
  virtual const std::vector<std::byte>& constants() const = 0;
};

/// The entries of a loop's columns, row by row and in bytes.
inline void append_index_table(const ir::Listing& loop, Lanes lanes, std::vector<std::uint32_t>& tables) {
  for (int row = 0; row < loop.rows; ++row) {
    for (const std::vector<int>& column : loop.columns) tables.push_back(column[row] * lanes.slot_bytes());
  }
}

}  // namespace dynjit::cpu
