// Matrix products with a sample in each lane, for any Isa.
#pragma once

#include "backends/cpu/transfers.hpp"
#include "backends/cpu/vectors.hpp"

namespace dynjit::cpu {

/// An entry of a table is a slot, or one number for all lanes.
template <class Isa, class Entry>
DYNJIT_INLINE inline void load_entry(const Entry& entry, SlotOf<Isa>& slot) {
  if constexpr (sizeof(Entry) == sizeof(slot)) {
    slot = entry;
  } else {
    Isa::spread(entry, slot);
  }
}

/// `Rows` rows of y = M x. Each has a register, so that their FMAs do not wait for each other.
template <class Isa, int Rows, class Entry, class Slot>
DYNJIT_INLINE inline void multiply_rows(const Entry* matrix, const ir::Grid& grid, const Slot* x, Slot* y) {
  Slot totals[Rows] = {};
  const std::ptrdiff_t row_step = grid.row_step, column_step = grid.column_step;
  for (const Slot* const end = x + grid.columns; x != end; ++x, matrix += column_step) {
    unrolled<Rows>([&](auto i) DYNJIT_INLINE {
      Slot entry;
      load_entry<Isa>(matrix[i * row_step], entry);
      Isa::add_product(entry, *x, totals[i]);
    });
  }
  unrolled<Rows>([&](auto i) DYNJIT_INLINE { y[i] = totals[i]; });
}

template <class Isa, class Entry, class Slot>
DYNJIT_INLINE inline void multiply(const Entry* matrix, const ir::Grid& grid, const Slot* x, Slot* y) {
  constexpr int kRows = 8;  // Two units, with a latency of four cycles.
  if (grid.rows < kRows) {
    return unrolled<kRows - 1>([&](auto fewer) DYNJIT_INLINE {
      if (grid.rows == fewer + 1) multiply_rows<Isa, decltype(fewer)::value + 1>(matrix, grid, x, y);
    });
  }
  for (std::ptrdiff_t next = 0; next < grid.rows; next += kRows) {
    const std::ptrdiff_t row =
        std::min<std::ptrdiff_t>(next, grid.rows - kRows);  // The last may overlap the one before.
    multiply_rows<Isa, kRows>(matrix + row * grid.row_step, grid, x, y + row);
  }
}

/// M += a b^T
template <class Isa, class Slot>
DYNJIT_INLINE inline void add_outer_product(Slot* matrix, ir::Grid grid, const Slot* a, const Slot* b) {
  for (std::ptrdiff_t i = 0; i < grid.rows; ++i) {
    const Slot factor = a[i];
    Slot* entry = matrix + i * grid.row_step;
#pragma GCC unroll 4
    for (int j = 0; j < grid.columns; ++j, entry += grid.column_step) Isa::add_product(factor, b[j], *entry);
  }
}

/// A tile of M += a b^T for each of `count` pairs in turn. Each entry is loaded and stored once for all of them.
template <class Isa, int Rows, int Columns, class Slot>
DYNJIT_INLINE inline void add_to_tile(Slot* corner, const ir::Grid& grid, const Slot* a, const Slot* b, int count) {
  Slot totals[Rows][Columns];
  const auto for_each_entry = [](auto visit) DYNJIT_INLINE {
    unrolled<Rows>([&](auto i) DYNJIT_INLINE { unrolled<Columns>([&](auto j) DYNJIT_INLINE { visit(i, j); }); });
  };
  const std::ptrdiff_t row_step = grid.row_step, column_step = grid.column_step, pair = pair_slots(grid);
  for_each_entry([&](auto i, auto j) DYNJIT_INLINE { totals[i][j] = corner[i * row_step + j * column_step]; });
  for (int k = 0; k < count; ++k, a += pair, b += pair) {
    Slot columns[Columns];
    unrolled<Columns>([&](auto j) DYNJIT_INLINE { columns[j] = b[j]; });
    for_each_entry([&](auto i, auto j) DYNJIT_INLINE { Isa::add_product(a[i], columns[j], totals[i][j]); });
  }
  for_each_entry([&](auto i, auto j) DYNJIT_INLINE { corner[i * row_step + j * column_step] = totals[i][j]; });
}

/// The same bits as `add_outer_product` for each pair in turn. A pair is a and then b.
template <class Isa, class Slot>
DYNJIT_INLINE inline void add_outer_products(Slot* matrix, const ir::Grid& grid, const Slot* pairs, int count) {
  constexpr int kRows = 4, kColumns = 3;  // With the operands, that fills 16 registers.
  const auto add_rows = [&]<int Rows>(std::ptrdiff_t i) DYNJIT_INLINE {
    Slot* const row = matrix + i * grid.row_step;
    const Slot* const b = pairs + grid.rows;
    std::ptrdiff_t j = 0;
    for (; j + kColumns <= grid.columns; j += kColumns)
      add_to_tile<Isa, Rows, kColumns>(row + j * grid.column_step, grid, pairs + i, b + j, count);
    for (; j < grid.columns; ++j) add_to_tile<Isa, Rows, 1>(row + j * grid.column_step, grid, pairs + i, b + j, count);
  };
  std::ptrdiff_t i = 0;
  for (; i + kRows <= grid.rows; i += kRows) add_rows.template operator()<kRows>(i);
  for (; i < grid.rows; ++i) add_rows.template operator()<1>(i);
}

}  // namespace dynjit::cpu
