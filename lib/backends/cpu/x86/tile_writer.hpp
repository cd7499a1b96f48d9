// The instructions that transpose a tile within a kernel's code.
#pragma once

#include <xbyak/xbyak.h>

#include <functional>

#include "backends/cpu/assembler.hpp"

namespace dynjit::cpu {

/// A tile is as wide as half a vector. Each vector holds two of its rows, so that loads and stores do the first round
/// of shuffles, and what remains is to transpose a square in each half.
class X86TileWriter final : public TileMoves {
 public:
  using Locate = std::function<Xbyak::RegExp(Slot)>;

  /// It overwrites the two general registers, and the masks from k2 on.
  X86TileWriter(Xbyak::CodeGenerator& code, Lanes lanes, Locate locate, Xbyak::Reg64 row, Xbyak::Reg64 stride);

  int tile_width() const override { return side_; }
  int first_borrowed_register() const override { return lanes_.registers - side_ - 1; }
  void move_tile(const RowTile& tile, int aims) override;

  /// For the start of a function.
  void forget_masks() { masks_ = {}; }

 private:
  static constexpr int kWordBytes = 4;

  int words_in(int values) const { return values * lanes_.value_bytes() / kWordBytes; }
  Xbyak::Xmm whole(int reg) const;
  Xbyak::Xmm half(int reg) const;
  void set_mask(Xbyak::Opmask mask, unsigned bits);
  void load_rows(int reg, const Xbyak::RegExp& low, const Xbyak::RegExp& high, int values);
  void store_rows(int reg, const Xbyak::RegExp& low, const Xbyak::RegExp& high, int values);
  void move_rows(const RowTile& tile, int aims);
  void transpose_halves();
  template <class Shuffle>
  void shuffle_pairs(int apart, Shuffle shuffle);

  Xbyak::CodeGenerator& code_;
  Lanes lanes_;
  Locate locate_;
  Xbyak::Reg64 row_, stride_;
  int side_;
  std::vector<int> vectors_;  ///< The register of each.
  int spare_;
  std::array<unsigned, 8> masks_{};  ///< What each holds; 0 until it is set.
};

}  // namespace dynjit::cpu
