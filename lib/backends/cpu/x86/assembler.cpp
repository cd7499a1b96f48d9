#include "backends/cpu/x86/assembler.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/x86/units.hpp"
#include "ir/trace/random.hpp"
#include "support/fail.hpp"

// Picks an instruction's spelling for the lanes: packed or scalar, single or double.
#define DYNJIT_TYPED(name, ...)                                                                 \
  (lanes_.dtype == Dtype::f32 ? (lanes_.single ? name##ss(__VA_ARGS__) : name##ps(__VA_ARGS__)) \
                              : (lanes_.single ? name##sd(__VA_ARGS__) : name##pd(__VA_ARGS__)))

// The same for an instruction that is always packed.
#define DYNJIT_PACKED(name, ...) (lanes_.dtype == Dtype::f32 ? name##ps(__VA_ARGS__) : name##pd(__VA_ARGS__))

namespace dynjit::cpu {
namespace {

namespace x86 = Xbyak::util;

// Big kernels are bound by instruction fetch. An address within 128 items of a base register is three bytes
// shorter, so each zone of memory has a few bases, one in the middle of each window.
constexpr int kWindow = 256;
constexpr std::array kSlotBases = {x86::rdi, x86::r8, x86::r9, x86::r10};
constexpr std::array kSpillBases = {x86::rcx, x86::r11, x86::rax, x86::r13, x86::r14, x86::r15};
constexpr std::size_t kSpillBasesInLoop = 2;  // A loop takes the others for its columns and its count.
constexpr std::array kConstantBases = {x86::rdx, x86::rbx};
constexpr std::array kColumnRegisters = {x86::rax, x86::r12, x86::r13, x86::r14};
constexpr std::array kCalleeSaved = {x86::rbx, x86::rbp, x86::r12, x86::r13, x86::r14, x86::r15};
constexpr Xbyak::Reg64 kTable = x86::rsi;
constexpr Xbyak::Reg64 kPrefetchCursor = x86::rbp;
constexpr Xbyak::Reg64 kRowsLeft = x86::r15;

// Predicates of a comparison. All are quiet, and only the last holds for a NaN.
constexpr std::uint8_t kLessThan = 0x11, kAtMost = 0x12, kEqualTo = 0x00, kUnequalTo = 0x04;

/// An operation with a spill, two reloads, their table reads and a prefetch, at the longest encodings.
constexpr std::size_t kMostBytesPerInstruction = 128;

Xbyak::RegExp in_zone(std::span<const Xbyak::Reg64> bases, int item, int item_bytes) {
  const int window = std::min<int>(item / kWindow, static_cast<int>(bases.size()) - 1);
  return bases[window] + static_cast<std::ptrdiff_t>(item - window * kWindow - kWindow / 2) * item_bytes;
}

/// AVX2 cannot broadcast an operand, so its constants fill a register.
int constant_bytes(Lanes lanes) { return has_avx512(lanes) ? lanes.value_bytes() : lanes.slot_bytes(); }

}  // namespace

X86Assembler::X86Assembler(Lanes lanes, int first_spill, std::size_t most_instructions)
    : CodeGenerator(most_instructions * kMostBytesPerInstruction, Xbyak::DontSetProtectRWE),
      lanes_(lanes),
      avx512_(has_avx512(lanes)),
      first_spill_(first_spill) {
  if (lanes.single) return;
  // Tiles move only in a function without loops.
  tiles_.emplace(
      static_cast<CodeGenerator&>(*this), lanes, [this](Slot slot) { return locate(slot); }, kColumnRegisters[1],
      kTable);
}

void X86Assembler::set_bases(std::span<const Xbyak::Reg64> bases, Xbyak::Reg64 start, int first_item, int item_bytes) {
  for (int window = static_cast<int>(bases.size()); window-- > 0;) {  // The first base may be `start` itself.
    lea(bases[window], ptr[start + (first_item + window * kWindow + kWindow / 2) * item_bytes]);
  }
}

SegmentFunction X86Assembler::begin_function() {
  const auto entry = getCurr<SegmentFunction>();
  if (tiles_) tiles_->forget_masks();
  for (const Xbyak::Reg64& reg : kCalleeSaved) push(reg);
  set_bases(kSpillBases, rdi, first_spill_, lanes_.slot_bytes());
  set_bases(kSlotBases, rdi, 0, lanes_.slot_bytes());
  set_bases(kConstantBases, rdx, 0, constant_bytes(lanes_));
  add(kTable, static_cast<std::uint32_t>(tables_.size() * sizeof(std::uint32_t)));
  return entry;
}

void X86Assembler::end_function() {
  for (auto reg = kCalleeSaved.rbegin(); reg != kCalleeSaved.rend(); ++reg) pop(*reg);
  vzeroupper();
  ret();
}

void X86Assembler::begin_loop(const ir::Listing& loop) {
  append_index_table(loop, lanes_, tables_);
  cached_columns_.clear();
  for (const Xbyak::Reg64& reg : kColumnRegisters) cached_columns_.emplace_back(ir::Place::kFixed, reg);
  mov(kRowsLeft.cvt32(), loop.rows);
  loop_top_ = getCurr();
}

void X86Assembler::end_loop(const ir::Listing& loop) {
  add(kTable, static_cast<std::uint32_t>(loop.columns.size() * sizeof(std::uint32_t)));
  dec(kRowsLeft.cvt32());
  jnz(std::exchange(loop_top_, nullptr));
  set_bases(kSpillBases, kSpillBases[0], -kWindow / 2, lanes_.slot_bytes());
}

void X86Assembler::aim_prefetch(int aims, int array) {
  mov(kPrefetchCursor, qword[locate(Slot{aims}) + array * sizeof(RowAim) + offsetof(RowAim, prefetched)]);
}
void X86Assembler::advance_prefetch(int lines) { add(kPrefetchCursor, lines * kLineBytes); }
void X86Assembler::prefetch(int line) { prefetcht1(ptr[kPrefetchCursor + line * kLineBytes]); }

Xbyak::Xmm X86Assembler::vector(int reg) const {
  if (lanes_.single) return Xbyak::Xmm(reg);
  return avx512_ ? Xbyak::Xmm(reg, Xbyak::Operand::ZMM, 512) : Xbyak::Xmm(reg, Xbyak::Operand::YMM, 256);
}

Xbyak::Reg64 X86Assembler::column_register(int column) {
  auto entry =
      std::find_if(cached_columns_.begin(), cached_columns_.end(), [&](const auto& e) { return e.first == column; });
  if (entry == cached_columns_.end()) {
    entry = cached_columns_.begin();
    entry->first = column;
    mov(entry->second.cvt32(), dword[kTable + column * sizeof(std::uint32_t)]);
  }
  std::rotate(entry, entry + 1, cached_columns_.end());
  return cached_columns_.back().second;
}

Xbyak::RegExp X86Assembler::locate(Slot slot) {
  if (slot.index >= first_spill_) {
    const std::span bases(kSpillBases.data(), loop_top_ == nullptr ? kSpillBases.size() : kSpillBasesInLoop);
    return in_zone(bases, slot.index - first_spill_, lanes_.slot_bytes());
  }
  const Xbyak::RegExp fixed = in_zone(kSlotBases, slot.index, lanes_.slot_bytes());
  return slot.column == ir::Place::kFixed ? fixed : fixed + column_register(slot.column);
}

Xbyak::RegExp X86Assembler::locate(Constant constant) { return locate_bits(lanes_.bits_of(constant.number), 0); }

Xbyak::RegExp X86Assembler::locate_bits(std::uint64_t bits, int least_bytes) {
  const int item_bytes = constant_bytes(lanes_), bytes = std::max(item_bytes, least_bytes);
  const auto [entry, is_new] = constant_offsets_.try_emplace({bits, bytes}, constants_.size() / item_bytes);
  const auto value = std::as_bytes(std::span(&bits, 1)).first(lanes_.value_bytes());
  for (int filled = 0; is_new && filled < bytes; filled += lanes_.value_bytes()) {
    constants_.insert(constants_.end(), value.begin(), value.end());
  }
  return in_zone(kConstantBases, entry->second, item_bytes);
}

Xbyak::Address X86Assembler::in_every_lane(std::uint64_t bits) {
  constexpr int kShortestVector = 16;
  if (lanes_.single) return ptr[locate_bits(bits, kShortestVector)];
  return (avx512_ ? ptr_b : ptr)[locate_bits(bits, 0)];
}

template <class Emit>
void X86Assembler::with_operand(const Source& source, Emit emit) {
  if (const auto* reg = std::get_if<Register>(&source)) return emit(vector(reg->index));
  if (const auto* slot = std::get_if<Slot>(&source)) return emit(ptr[locate(*slot)]);
  emit((avx512_ && !lanes_.single ? ptr_b : ptr)[locate(std::get<Constant>(source))]);
}

void X86Assembler::move(int destination, const Source& source) {
  const Xbyak::Xmm d = vector(destination);
  const bool f32 = lanes_.dtype == Dtype::f32;
  if (const auto* reg = std::get_if<Register>(&source)) return vmovaps(d, vector(reg->index));
  const auto* slot = std::get_if<Slot>(&source);
  const Xbyak::Address address = ptr[slot != nullptr ? locate(*slot) : locate(std::get<Constant>(source))];
  if (lanes_.single) return f32 ? vmovss(d, address) : vmovsd(d, address);
  if (slot != nullptr || !avx512_) return vmovaps(d, address);
  f32 ? vbroadcastss(d, address) : vbroadcastsd(Xbyak::Zmm(destination), address);
}

void X86Assembler::store(Slot destination, int reg) {
  const Xbyak::Address address = ptr[locate(destination)];
  if (!lanes_.single) return vmovaps(address, vector(reg));
  lanes_.dtype == Dtype::f32 ? vmovss(address, vector(reg)) : vmovsd(address, vector(reg));
}

// No register holds a value between listings.
void X86Assembler::begin_branch(Slot guard) {
  const Xbyak::Xmm signs = vector(0);
  move(0, guard);
  with_operand(Constant{0}, [&](const Xbyak::Operand& zero) { compare(signs, signs, zero, kLessThan); });
  avx512_ ? kortestw(k1, k1) : DYNJIT_PACKED(vtest, signs, signs);
  OpenBranch& branch = open_branches_.emplace_back();
  branch.first_table_entry = tables_.size();
  jz(branch.end, T_NEAR);
}

// Each loop leaves the table's register at the next one's entries, so both ways must pass over those in the branch.
void X86Assembler::end_branch() {
  OpenBranch& branch = open_branches_.back();
  const auto bytes = static_cast<std::uint32_t>((tables_.size() - branch.first_table_entry) * sizeof(std::uint32_t));
  if (bytes > 0) sub(kTable, bytes);
  L(branch.end);
  if (bytes > 0) add(kTable, bytes);
  open_branches_.pop_back();
}

void X86Assembler::shift_left(const Xbyak::Xmm& destination, const Xbyak::Xmm& x, int bits) {
  lanes_.dtype == Dtype::f32 ? vpslld(destination, x, bits) : vpsllq(destination, x, bits);
}

void X86Assembler::shift_right(const Xbyak::Xmm& destination, const Xbyak::Xmm& x, int bits) {
  lanes_.dtype == Dtype::f32 ? vpsrld(destination, x, bits) : vpsrlq(destination, x, bits);
}

void X86Assembler::to_word(int destination, int reg) {
  if (lanes_.dtype == Dtype::f32) return vcvttps2dq(vector(destination), vector(reg));
  // The words come out packed in half a register.
  const bool is_wide = avx512_ && !lanes_.single;
  const Xbyak::Xmm half = is_wide ? Xbyak::Xmm(destination, Xbyak::Operand::YMM, 256) : Xbyak::Xmm(destination);
  vcvttpd2dq(half, vector(reg));
  vpmovzxdq(vector(destination), half);
}

void X86Assembler::unary(ir::Opcode op, int destination, int reg) {
  const Xbyak::Xmm d = vector(destination), x = vector(reg);
  const bool f32 = lanes_.dtype == Dtype::f32;
  const int width = 8 * lanes_.value_bytes(), fraction = f32 ? 23 : 52;
  const std::uint64_t sign = lanes_.bits_of(-0.0);
  constexpr std::uint8_t kQuietlyDown = 0x09;
  switch (op) {
    case ir::Opcode::sqrt:
      if (!lanes_.single) return DYNJIT_PACKED(vsqrt, d, x);
      return f32 ? vsqrtss(d, x, x) : vsqrtsd(d, x, x);
    case ir::Opcode::abs:
      return DYNJIT_PACKED(vand, d, x, in_every_lane(sign - 1));
    case ir::Opcode::floor:
      return avx512_ ? DYNJIT_PACKED(vrndscale, d, x, kQuietlyDown) : DYNJIT_PACKED(vround, d, x, kQuietlyDown);
    case ir::Opcode::sign_bit:
      return DYNJIT_PACKED(vand, d, x, in_every_lane(sign));
    case ir::Opcode::to_exponent:
      return shift_left(d, x, fraction);
    case ir::Opcode::from_exponent:
      shift_right(d, x, fraction);
      return DYNJIT_PACKED(vor, d, d, in_every_lane(lanes_.bits_of(f32 ? 0x1p23 : 0x1p52)));
    case ir::Opcode::to_word:
      return to_word(destination, reg);
    case ir::Opcode::from_word:
      shift_left(d, x, width - ir::kRandomBits);
      shift_right(d, d, width - fraction);
      return DYNJIT_PACKED(vor, d, d, in_every_lane(lanes_.bits_of(1)));
    case ir::Opcode::constant:
    case ir::Opcode::load:
    case ir::Opcode::store:
    case ir::Opcode::fma:
    case ir::Opcode::select:
    case ir::Opcode::choose:
    case ir::Opcode::scramble:
    case ir::Opcode::add:
    case ir::Opcode::mul:
    case ir::Opcode::div:
    case ir::Opcode::lesser:
    case ir::Opcode::greater:
    case ir::Opcode::less:
    case ir::Opcode::less_equal:
    case ir::Opcode::equal:
    case ir::Opcode::bit_or:
    case ir::Opcode::add_words:
      break;
  }
  fail(Code::internal, "opcode {} is not assembled from one operand", static_cast<int>(op));
}

// In f64 the upper half of each lane is scrambled too, and never read.
void X86Assembler::scramble(int destination, int reg, int spare) {
  const Xbyak::Xmm d = vector(destination), shifted = vector(spare);
  const auto fold_high_bits = [&](const Xbyak::Xmm& x) {
    vpsrld(shifted, x, ir::kScrambleShift);
    avx512_ ? vpxord(d, x, shifted) : vpxor(d, x, shifted);
  };
  fold_high_bits(vector(reg));
  for (const std::uint32_t factor : {ir::kScrambleFirst, ir::kScrambleSecond}) {
    vpmulld(d, d, in_every_lane(factor));
    fold_high_bits(d);
  }
}

void X86Assembler::compare(const Xbyak::Xmm& mask, const Xbyak::Xmm& x, const Xbyak::Operand& y,
                           std::uint8_t predicate) {
  avx512_ ? DYNJIT_TYPED(vcmp, k1, x, y, predicate) : DYNJIT_TYPED(vcmp, mask, x, y, predicate);
}

// These have no scalar form, and would read past the end of one lane's slot.
bool X86Assembler::takes(ir::Opcode op, const Source& source) const {
  if (std::holds_alternative<Register>(source)) return true;
  return !lanes_.single || (op != ir::Opcode::bit_or && op != ir::Opcode::add_words && op != ir::Opcode::select &&
                            op != ir::Opcode::choose);
}

void X86Assembler::binary(ir::Opcode op, bool subtract, int destination, int reg, const Source& source) {
  const Xbyak::Xmm d = vector(destination), r = vector(reg);
  with_operand(source, [&](const Xbyak::Operand& s) {
    const auto one_where = [&](std::uint8_t predicate) {
      compare(d, r, s, predicate);
      const Xbyak::Address one = in_every_lane(lanes_.bits_of(1));
      avx512_ ? DYNJIT_PACKED(vblendm, d | k1 | T_z, r, one) : DYNJIT_PACKED(vand, d, d, one);
    };
    switch (op) {
      case ir::Opcode::add:
        return subtract ? DYNJIT_TYPED(vsub, d, r, s) : DYNJIT_TYPED(vadd, d, r, s);
      case ir::Opcode::mul:
        return DYNJIT_TYPED(vmul, d, r, s);
      case ir::Opcode::div:
        return DYNJIT_TYPED(vdiv, d, r, s);
      case ir::Opcode::lesser:
        return DYNJIT_TYPED(vmin, d, r, s);
      case ir::Opcode::greater:
        return DYNJIT_TYPED(vmax, d, r, s);
      case ir::Opcode::less:
        return one_where(kLessThan);
      case ir::Opcode::less_equal:
        return one_where(kAtMost);
      case ir::Opcode::equal:
        return one_where(kEqualTo);
      case ir::Opcode::bit_or:
        return DYNJIT_PACKED(vor, d, r, s);
      case ir::Opcode::add_words:
        return vpaddd(d, r, s);
      case ir::Opcode::constant:
      case ir::Opcode::load:
      case ir::Opcode::store:
      case ir::Opcode::fma:
      case ir::Opcode::select:
      case ir::Opcode::choose:
      case ir::Opcode::scramble:
      case ir::Opcode::sqrt:
      case ir::Opcode::abs:
      case ir::Opcode::floor:
      case ir::Opcode::sign_bit:
      case ir::Opcode::to_exponent:
      case ir::Opcode::from_exponent:
      case ir::Opcode::to_word:
      case ir::Opcode::from_word:
        break;
    }
    fail(Code::internal, "opcode {} is not assembled from two operands", static_cast<int>(op));
  });
}

#define DYNJIT_FMA(order)                                                                                           \
  (negate_product ? (negate_addend ? DYNJIT_TYPED(vfnmsub##order, d, r, s) : DYNJIT_TYPED(vfnmadd##order, d, r, s)) \
                  : (negate_addend ? DYNJIT_TYPED(vfmsub##order, d, r, s) : DYNJIT_TYPED(vfmadd##order, d, r, s)))

void X86Assembler::fma(const Fma& fma) {
  const auto* const held = std::get_if<Register>(&fma.overwritten);
  if (held == nullptr || held->index != fma.destination) move(fma.destination, fma.overwritten);
  const Xbyak::Xmm d = vector(fma.destination), r = vector(fma.reg);
  const bool negate_product = fma.negates_product, negate_addend = fma.negates_addend;
  with_operand(fma.source, [&](const Xbyak::Operand& s) {
    switch (fma.form) {
      case FmaForm::onto_addend:
        return DYNJIT_FMA(231);
      case FmaForm::times_register:
        return DYNJIT_FMA(213);
      case FmaForm::times_source:
        return DYNJIT_FMA(132);
    }
  });
}

void X86Assembler::blend(ir::Opcode op, int destination, Test test, const Source& if_true, int otherwise) {
  const Xbyak::Xmm d = vector(destination), no = vector(otherwise);
  const bool is_compared = avx512_ ? test.is_latest : test.is_told_by_sign;
  if (!is_compared) {
    with_operand(Constant{0}, [&](const Xbyak::Operand& zero) {
      compare(d, vector(test.reg), zero, op == ir::Opcode::select ? kLessThan : kUnequalTo);
    });
  }
  const Xbyak::Xmm signs = is_compared ? vector(test.reg) : d;
  with_operand(if_true, [&](const Xbyak::Operand& yes) {
    avx512_ ? DYNJIT_PACKED(vblendm, d | k1, no, yes) : DYNJIT_PACKED(vblendv, d, no, yes, signs);
  });
}

}  // namespace dynjit::cpu

#undef DYNJIT_FMA
#undef DYNJIT_PACKED
#undef DYNJIT_TYPED
