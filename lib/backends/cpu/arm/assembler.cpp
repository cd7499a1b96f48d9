#include "backends/cpu/arm/assembler.hpp"

#include <algorithm>
#include <cstring>

#include "backends/cpu/arm/isa.hpp"
#include "ir/trace/random.hpp"
#include "support/fail.hpp"

namespace dynjit::cpu {
namespace {

/// No arithmetic takes an operand from memory, but a product takes one from any lane of a register. So the constant
/// factors lie in the order of their use, and one load into the two registers from `kFactors` serves several products.
constexpr int kFactors = 29, kSpare = 31;

/// An operation with three spills and reloads, each with a table read and a far base, and a prefetch.
constexpr std::size_t kMostBytesForAnInstruction = 256;

/// A function must leave the lower halves of these registers as it found them.
constexpr int kFirstSaved = 8, kLastSaved = 15;
constexpr int kPairBytes = 16;

a64::VRegister bits_in(int reg) { return a64::VRegister(reg, a64::kFormat16B); }
a64::VRegister words_in(int reg) { return a64::VRegister(reg, a64::kFormat4S); }

}  // namespace

NeonAssembler::NeonAssembler(Lanes lanes, std::size_t most_instructions)
    : lanes_(lanes),
      pages_(most_instructions * kMostBytesForAnInstruction),
      code_(pages_.start(), pages_.bytes()),
      addresses_(code_) {}

void NeonAssembler::seal() {
  code_.FinalizeCode();
  pages_.seal(code_bytes());
}

a64::VRegister NeonAssembler::packed(int reg) const {
  return a64::VRegister(reg, lanes_.dtype == Dtype::f32 ? a64::kFormat4S : a64::kFormat2D);
}
a64::VRegister NeonAssembler::scalar(int reg) const { return a64::VRegister(reg, 8 * lanes_.value_bytes()); }
a64::VRegister NeonAssembler::slot_in(int reg) const { return a64::VRegister(reg, 8 * lanes_.slot_bytes()); }

void NeonAssembler::forget_loaded() {
  addresses_.forget();
  factors_.clear();
}

SegmentFunction NeonAssembler::begin_function() {
  const auto entry = code_.GetCursorAddress<SegmentFunction>();
  for (int reg = kFirstSaved; reg < kLastSaved; reg += 2)
    code_.Stp(a64::DRegister(reg), a64::DRegister(reg + 1), a64::MemOperand(a64::sp, -kPairBytes, a64::PreIndex));
  code_.Add(kIndexTable, kIndexTable, tables_.size() * sizeof(std::uint32_t));
  forget_loaded();
  return entry;
}

void NeonAssembler::end_function() {
  for (int reg = kLastSaved; reg > kFirstSaved; reg -= 2)
    code_.Ldp(a64::DRegister(reg - 1), a64::DRegister(reg), a64::MemOperand(a64::sp, kPairBytes, a64::PostIndex));
  code_.Ret();
}

void NeonAssembler::begin_loop(const ir::Listing& loop) {
  append_index_table(loop, lanes_, tables_);
  code_.Mov(kRowsLeft, loop.rows);
  code_.Bind(&loop_top_.emplace());
  forget_loaded();
}

void NeonAssembler::end_loop(const ir::Listing& loop) {
  code_.Add(kIndexTable, kIndexTable, loop.columns.size() * sizeof(std::uint32_t));
  code_.Subs(kRowsLeft, kRowsLeft, 1);
  code_.B(a64::ne, &loop_top_.value());
  forget_loaded();
}

// No register holds a value between listings. One lane's load clears the rest of its register.
void NeonAssembler::begin_branch(std::span<const Slot> guards) {
  for (const Slot& guard : guards) {
    const int reg = &guard == guards.data() ? kSpare : 0;
    move(reg, guard);
    code_.Fcmlt(packed(reg), packed(reg), 0.0);
    if (reg != kSpare) code_.Orr(bits_in(kSpare), bits_in(kSpare), bits_in(reg));
  }
  code_.Umaxv(a64::SRegister(kSpare), words_in(kSpare));
  code_.Fmov(kRowsLeft.W(), a64::SRegister(kSpare));  // It is free outside a loop.
  OpenBranch& branch = open_branches_.emplace_back();
  branch.first_table_entry = tables_.size();
  code_.Cbz(kRowsLeft.W(), &branch.end);
}

// Each loop leaves the table's register at the next one's entries, so both ways must pass over those in the branch.
void NeonAssembler::end_branch() {
  OpenBranch& branch = open_branches_.back();
  const std::size_t bytes = (tables_.size() - branch.first_table_entry) * sizeof(std::uint32_t);
  if (bytes > 0) code_.Sub(kIndexTable, kIndexTable, bytes);
  code_.Bind(&branch.end);
  if (bytes > 0) code_.Add(kIndexTable, kIndexTable, bytes);
  open_branches_.pop_back();
  forget_loaded();
}

void NeonAssembler::aim_prefetch(int aims, int array) {
  const std::int64_t aim = std::int64_t{aims} * lanes_.slot_bytes() + array * std::int64_t{sizeof(RowAim)};
  code_.Ldr(kPrefetchCursor, a64::MemOperand(kScratchStart, aim + std::int64_t{offsetof(RowAim, prefetched)}));
}
void NeonAssembler::advance_prefetch(int lines) { code_.Add(kPrefetchCursor, kPrefetchCursor, lines * kLineBytes); }
void NeonAssembler::prefetch(int line) {
  code_.Prfm(a64::PSTL2KEEP, a64::MemOperand(kPrefetchCursor, std::int64_t{line} * kLineBytes));
}

a64::MemOperand NeonAssembler::locate(Slot slot, Reach reach) {
  return addresses_.of(kScratchStart, slot.index, lanes_.slot_bytes(), slot.column, reach);
}

int NeonAssembler::new_constants(std::size_t vectors) {
  const std::size_t first = constants_.size() / kNeonBytes;
  constants_.resize((first + vectors) * kNeonBytes);
  return static_cast<int>(first);
}

void NeonAssembler::write_constant(int vector, int lane, std::uint64_t bits) {
  std::memcpy(&constants_[vector * kNeonBytes + lane * lanes_.value_bytes()], &bits, lanes_.value_bytes());
}

void NeonAssembler::load_in_every_lane(int destination, std::uint64_t bits) {
  const auto [entry, is_new] = filled_vectors_.try_emplace(bits);
  if (is_new) entry->second = new_constants(1);
  for (int lane = 0; is_new && lane < kNeonBytes / lanes_.value_bytes(); ++lane)
    write_constant(entry->second, lane, bits);
  code_.Ldr(a64::QRegister(destination), addresses_.of(kConstantsStart, entry->second, kNeonBytes));
}

NeonAssembler::Factor NeonAssembler::bring_factor(double number) {
  const std::uint64_t bits = lanes_.bits_of(number);
  const int lanes = kNeonBytes / lanes_.value_bytes();
  if (std::ranges::count(factors_, bits) == 0) {
    if (factors_.empty() || static_cast<int>(factors_.size()) == 2 * lanes) {
      factors_.clear();
      factors_vector_ = new_constants(2);
      code_.Ldp(a64::QRegister(kFactors), a64::QRegister(kFactors + 1),
                addresses_.of(kConstantsStart, factors_vector_, kNeonBytes, ir::Place::kFixed, kPair));
    }
    write_constant(factors_vector_, static_cast<int>(factors_.size()), bits);
    factors_.push_back(bits);
  }
  const auto place = static_cast<int>(std::ranges::find(factors_, bits) - factors_.begin());
  return {scalar(kFactors + place / lanes), place % lanes};
}

void NeonAssembler::move(int destination, const Source& source) {
  if (const auto* slot = std::get_if<Slot>(&source)) return code_.Ldr(slot_in(destination), locate(*slot));
  if (const auto* constant = std::get_if<Constant>(&source))
    return load_in_every_lane(destination, lanes_.bits_of(constant->number));
  const int reg = std::get<Register>(source).index;
  if (reg != destination) code_.Mov(bits_in(destination), bits_in(reg));
}

void NeonAssembler::store(Slot destination, int reg) { code_.Str(slot_in(reg), locate(destination)); }

void NeonAssembler::load_pair(int first, int second, Slot source) {
  code_.Ldp(slot_in(first), slot_in(second), locate(source, kPair));
}

void NeonAssembler::store_pair(Slot destination, int first, int second) {
  code_.Stp(slot_in(first), slot_in(second), locate(destination, kPair));
}

// The conversion saturates, so what is out of range is first replaced by -2^31, whose word is 2^31.
void NeonAssembler::to_word(int destination, int reg) {
  factors_.clear();
  load_in_every_lane(kSpare, lanes_.bits_of(-0x1p31));
  code_.Facgt(packed(kFactors), packed(kSpare), packed(reg));
  code_.Bit(bits_in(kSpare), bits_in(reg), bits_in(kFactors));
  code_.Fcvtzs(packed(destination), packed(kSpare));
}

void NeonAssembler::unary(ir::Opcode op, int destination, int reg) {
  const a64::VRegister d = packed(destination), x = packed(reg);
  const bool f32 = lanes_.dtype == Dtype::f32;
  const int width = 8 * lanes_.value_bytes(), fraction = f32 ? 23 : 52;
  const auto add_bits_of = [&](double number) {
    load_in_every_lane(kSpare, lanes_.bits_of(number));
    code_.Orr(bits_in(destination), bits_in(destination), bits_in(kSpare));
  };
  switch (op) {
    case ir::Opcode::sqrt:
      return code_.Fsqrt(values(destination), values(reg));
    case ir::Opcode::abs:
      return code_.Fabs(values(destination), values(reg));
    case ir::Opcode::floor:
      return code_.Frintm(values(destination), values(reg));
    case ir::Opcode::sign_bit:
      code_.Ushr(d, x, width - 1);
      return code_.Shl(d, d, width - 1);
    case ir::Opcode::to_exponent:
      return code_.Shl(d, x, fraction);
    case ir::Opcode::from_exponent:
      code_.Ushr(d, x, fraction);
      return add_bits_of(f32 ? 0x1p23 : 0x1p52);
    case ir::Opcode::to_word:
      return to_word(destination, reg);
    case ir::Opcode::from_word:
      code_.Shl(d, x, width - ir::kRandomBits);
      code_.Ushr(d, d, width - fraction);
      return add_bits_of(1);
    default:
      fail(Code::internal, "opcode {} is not assembled from one operand", static_cast<int>(op));
  }
}

// In f64 the upper half of each lane is scrambled too, and never read.
void NeonAssembler::scramble(int destination, int reg, int spare) {
  const auto fold_high_bits = [&](int x) {
    code_.Ushr(words_in(spare), words_in(x), ir::kScrambleShift);
    code_.Eor(bits_in(destination), bits_in(x), bits_in(spare));
  };
  fold_high_bits(reg);
  for (const std::uint32_t factor : {ir::kScrambleFirst, ir::kScrambleSecond}) {
    load_in_every_lane(spare, factor);
    code_.Mul(words_in(destination), words_in(destination), words_in(spare));
    fold_high_bits(destination);
  }
}

bool NeonAssembler::takes(ir::Opcode op, const Source& source) const {
  const bool is_product = op == ir::Opcode::mul || op == ir::Opcode::fma;
  return std::holds_alternative<Register>(source) || (is_product && std::holds_alternative<Constant>(source));
}

// NEON's own minimum and maximum treat a NaN and the sign of zero differently from the other back ends.
void NeonAssembler::first_if_above(int destination, int larger, int smaller, int first, int second) {
  const int mask = destination == first || destination == second ? kSpare : destination;
  code_.Fcmgt(packed(mask), packed(larger), packed(smaller));
  if (destination == second) return code_.Bit(bits_in(destination), bits_in(first), bits_in(mask));
  if (destination == first) return code_.Bif(bits_in(destination), bits_in(second), bits_in(mask));
  code_.Bsl(bits_in(destination), bits_in(first), bits_in(second));
}

void NeonAssembler::binary(ir::Opcode op, bool subtract, int destination, int reg, const Source& source) {
  const a64::VRegister d = values(destination), a = values(reg);
  if (const auto* factor = std::get_if<Constant>(&source)) {
    const auto [reg_with_it, lane] = bring_factor(factor->number);
    return code_.Fmul(d, a, reg_with_it, lane);
  }
  const int other = std::get<Register>(source).index;
  const a64::VRegister b = values(other);
  const auto mask_to_one = [&] {
    code_.Ushr(packed(destination), packed(destination), 8 * lanes_.value_bytes() - 1);
    code_.Ucvtf(packed(destination), packed(destination));
  };
  switch (op) {
    case ir::Opcode::add:
      return subtract ? code_.Fsub(d, a, b) : code_.Fadd(d, a, b);
    case ir::Opcode::mul:
      return code_.Fmul(d, a, b);
    case ir::Opcode::div:
      return code_.Fdiv(d, a, b);
    case ir::Opcode::lesser:
      return first_if_above(destination, other, reg, reg, other);
    case ir::Opcode::greater:
      return first_if_above(destination, reg, other, reg, other);
    case ir::Opcode::less:
      code_.Fcmgt(d, b, a);
      return mask_to_one();
    case ir::Opcode::less_equal:
      code_.Fcmge(d, b, a);
      return mask_to_one();
    case ir::Opcode::equal:
      code_.Fcmeq(d, b, a);
      return mask_to_one();
    case ir::Opcode::bit_or:
      return code_.Orr(bits_in(destination), bits_in(reg), bits_in(other));
    case ir::Opcode::add_words:
      return code_.Add(words_in(destination), words_in(reg), words_in(other));
    default:
      fail(Code::internal, "opcode {} is not assembled from two operands", static_cast<int>(op));
  }
}

void NeonAssembler::add_product(int total, const Fma& fma) {
  const a64::VRegister d = values(total), a = values(fma.reg);
  if (const auto* factor = std::get_if<Constant>(&fma.source)) {
    const auto [reg_with_it, lane] = bring_factor(factor->number);
    return fma.negates_product ? code_.Fmls(d, a, reg_with_it, lane) : code_.Fmla(d, a, reg_with_it, lane);
  }
  const a64::VRegister b = values(std::get<Register>(fma.source).index);
  if (lanes_.single) return fma.negates_product ? code_.Fmsub(d, a, b, d) : code_.Fmadd(d, a, b, d);
  fma.negates_product ? code_.Fmls(d, a, b) : code_.Fmla(d, a, b);
}

void NeonAssembler::fma(const Fma& fma) {
  const auto* const addend = std::get_if<Register>(&fma.overwritten);
  const auto* const factor = std::get_if<Register>(&fma.source);
  if (lanes_.single && addend != nullptr && factor != nullptr) {
    const a64::VRegister d = scalar(fma.destination), a = scalar(fma.reg), b = scalar(factor->index);
    const a64::VRegister c = scalar(addend->index);
    if (fma.negates_addend) return fma.negates_product ? code_.Fnmadd(d, a, b, c) : code_.Fnmsub(d, a, b, c);
    return fma.negates_product ? code_.Fmsub(d, a, b, c) : code_.Fmadd(d, a, b, c);
  }

  // In a b - a, negating the addend in place would spoil a factor.
  const bool is_factor = fma.destination == fma.reg || (factor != nullptr && fma.destination == factor->index);
  const int total = is_factor && fma.negates_addend ? kSpare : fma.destination;
  if (const auto* constant = std::get_if<Constant>(&fma.overwritten)) {
    move(total, Constant{fma.negates_addend ? -constant->number : constant->number});
  } else if (addend != nullptr && fma.negates_addend) {
    code_.Fneg(values(total), values(addend->index));
  } else {
    move(total, fma.overwritten);
    if (fma.negates_addend) code_.Fneg(values(total), values(total));
  }
  add_product(total, fma);
  move(fma.destination, Register{total});
}

void NeonAssembler::blend(ir::Opcode op, int destination, Test test, const Source& if_true, int otherwise) {
  const a64::VRegister d = bits_in(destination), yes = bits_in(std::get<Register>(if_true).index);
  const a64::VRegister no = bits_in(otherwise);
  if (op == ir::Opcode::select) {
    code_.Fcmlt(values(destination), values(test.reg), 0.0);
    return code_.Bsl(d, yes, no);
  }
  code_.Fcmeq(values(destination), values(test.reg), 0.0);
  code_.Bsl(d, no, yes);
}

}  // namespace dynjit::cpu
