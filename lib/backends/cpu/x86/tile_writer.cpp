#include "backends/cpu/x86/tile_writer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "backends/cpu/x86/units.hpp"

namespace dynjit::cpu {
namespace {

/// The upper and the lower 128 bits of each half of a vector.
constexpr Xbyak::Opmask kUpperQuads = Xbyak::util::k2, kLowerQuads = Xbyak::util::k3;
/// A row that is narrower than a tile, in each half.
constexpr Xbyak::Opmask kInLowHalf = Xbyak::util::k4, kInHighHalf = Xbyak::util::k5;

}  // namespace

X86TileWriter::X86TileWriter(Xbyak::CodeGenerator& code, Lanes lanes, Locate locate, Xbyak::Reg64 row,
                             Xbyak::Reg64 stride)
    : code_(code),
      lanes_(lanes),
      locate_(std::move(locate)),
      row_(row),
      stride_(stride),
      side_(lanes.count() / 2),
      vectors_(side_),
      spare_(first_borrowed_register()) {
  std::iota(vectors_.begin(), vectors_.end(), spare_ + 1);
}

Xbyak::Xmm X86TileWriter::whole(int reg) const {
  return has_avx512(lanes_) ? Xbyak::Xmm(reg, Xbyak::Operand::ZMM, 512) : Xbyak::Xmm(reg, Xbyak::Operand::YMM, 256);
}
Xbyak::Xmm X86TileWriter::half(int reg) const {
  return has_avx512(lanes_) ? Xbyak::Xmm(reg, Xbyak::Operand::YMM, 256) : Xbyak::Xmm(reg);
}

void X86TileWriter::set_mask(Xbyak::Opmask mask, unsigned bits) {
  if (std::exchange(masks_[mask.getIdx()], bits) == bits) return;
  code_.mov(row_.cvt32(), bits);
  code_.kmovw(mask, row_.cvt32());
}

void X86TileWriter::move_tile(const RowTile& tile, int aims) {
  const int values = static_cast<int>(tile.slots.size());
  if (tile.is_input) {
    move_rows(tile, aims);
    transpose_halves();
    for (int k = 0; k < values; ++k) {
      if (tile.slots[k] != RowTile::kUnwanted) code_.vmovaps(code_.ptr[locate_({tile.slots[k]})], whole(vectors_[k]));
    }
    return;
  }
  for (int k = 0; k < values; ++k) code_.vmovaps(whole(vectors_[k]), code_.ptr[locate_({tile.slots[k]})]);
  transpose_halves();
  move_rows(tile, aims);
}

void X86TileWriter::move_rows(const RowTile& tile, int aims) {
  const int values = static_cast<int>(tile.slots.size());
  if (values < side_ && has_avx512(lanes_)) {
    const unsigned words = (1U << words_in(values)) - 1;
    set_mask(kInLowHalf, words);
    set_mask(kInHighHalf, words << words_in(side_));
  }
  const Xbyak::RegExp aim = locate_({aims}) + tile.array * sizeof(RowAim);
  code_.mov(row_, code_.qword[aim + offsetof(RowAim, rows)]);
  code_.mov(stride_, code_.qword[aim + offsetof(RowAim, stride)]);
  const Xbyak::RegExp low = row_ + tile.first * lanes_.value_bytes(), high = low + stride_ * side_;
  for (int k = 0; k < side_; ++k) {
    if (k > 0) code_.add(row_, stride_);
    tile.is_input ? load_rows(vectors_[k], low, high, values) : store_rows(vectors_[k], low, high, values);
    if (tile.prefetched == 0) continue;
    for (const Xbyak::RegExp& row : {low, high})
      code_.prefetcht1(code_.ptr[row + std::ptrdiff_t{tile.prefetched} * lanes_.value_bytes()]);
  }
}

void X86TileWriter::load_rows(int reg, const Xbyak::RegExp& low, const Xbyak::RegExp& high, int values) {
  if (values < side_ && !has_avx512(lanes_)) {
    for (const auto& [into, row] : {std::pair(half(reg), low), std::pair(half(spare_), high)}) {
      code_.vmovss(into, code_.ptr[row]);
      for (int word = 1; word < words_in(values); ++word)
        code_.vinsertps(into, into, code_.ptr[row + word * kWordBytes], word << 4);
    }
    return code_.vinsertf128(Xbyak::Ymm(reg), Xbyak::Ymm(reg), half(spare_), 1);
  }
  if (values < side_) {
    code_.vmovups(half(reg) | kInLowHalf | code_.T_z, code_.ptr[low]);
    return code_.vmovups(whole(reg) | kInHighHalf, code_.ptr[high - kAvx512Bytes / 2]);
  }
  code_.vmovups(half(reg), code_.ptr[low]);
  has_avx512(lanes_) ? code_.vinsertf32x8(Xbyak::Zmm(reg), Xbyak::Zmm(reg), code_.ptr[high], 1)
                     : code_.vinsertf128(Xbyak::Ymm(reg), Xbyak::Ymm(reg), code_.ptr[high], 1);
}

void X86TileWriter::store_rows(int reg, const Xbyak::RegExp& low, const Xbyak::RegExp& high, int values) {
  if (values < side_ && !has_avx512(lanes_)) {  // Its masked stores are very slow on many of AMD's processors.
    code_.vextractf128(half(spare_), Xbyak::Ymm(reg), 1);
    for (const auto& [from, row] : {std::pair(half(reg), low), std::pair(half(spare_), high)}) {
      for (int word = 0; word < words_in(values); ++word)
        code_.vextractps(code_.ptr[row + word * kWordBytes], from, word);
    }
    return;
  }
  if (values < side_) {
    code_.vmovups(code_.ptr[low] | kInLowHalf, half(reg));
    return code_.vmovups(code_.ptr[high - kAvx512Bytes / 2] | kInHighHalf, whole(reg));
  }
  code_.vmovups(code_.ptr[low], half(reg));
  has_avx512(lanes_) ? code_.vextractf32x8(code_.ptr[high], Xbyak::Zmm(reg), 1)
                     : code_.vextractf128(code_.ptr[high], Xbyak::Ymm(reg), 1);
}

/// The first of each pair moves to the spare register, and its own becomes the spare.
template <class Shuffle>
void X86TileWriter::shuffle_pairs(int apart, Shuffle shuffle) {
  for (int k = 0; k < side_; ++k) {
    if ((k & apart) != 0) continue;
    shuffle(whole(vectors_[k]), whole(vectors_[k + apart]), whole(spare_));
    std::swap(vectors_[k], spare_);
  }
}

void X86TileWriter::transpose_halves() {
  const bool f32 = lanes_.dtype == Dtype::f32;
  const int per_quad = 16 / lanes_.value_bytes();
  for (int apart = per_quad / 2; apart > 0; apart /= 2) {
    shuffle_pairs(apart, [&](const Xbyak::Xmm& a, const Xbyak::Xmm& b, const Xbyak::Xmm& new_a) {
      f32 ? code_.vunpcklps(new_a, a, b) : code_.vunpcklpd(new_a, a, b);
      f32 ? code_.vunpckhps(b, a, b) : code_.vunpckhpd(b, a, b);
    });
  }
  if (side_ == per_quad) return;
  set_mask(kUpperQuads, 0xcc);
  set_mask(kLowerQuads, 0x33);
  shuffle_pairs(per_quad, [&](const Xbyak::Xmm& a, const Xbyak::Xmm& b, const Xbyak::Xmm& new_a) {
    constexpr std::uint8_t kOtherQuad = 0x4e;
    code_.vmovaps(new_a, a);
    code_.vpermpd(Xbyak::Zmm(new_a.getIdx()) | kUpperQuads, b, kOtherQuad);
    code_.vpermpd(Xbyak::Zmm(b.getIdx()) | kLowerQuads, a, kOtherQuad);
  });
}

}  // namespace dynjit::cpu
