// Matrix products with a sample in each lane, for any Isa.
#pragma once

#include <algorithm>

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

/// Lane k of `to` is lane `pick(k)` of a followed by b.
template <class Isa, class Pick, class Slot>
DYNJIT_INLINE inline void pick_lanes(const Slot& a, const Slot& b, Pick, Slot& to) {
  [&]<int... Lane>(std::integer_sequence<int, Lane...>) DYNJIT_INLINE {
    to = __builtin_shufflevector(a, b, Pick()(Lane)...);
  }
  (std::make_integer_sequence<int, Isa::kLanes>());
}

/// The same bits as `multiply_rows` where a column's entries lie side by side, with half the loads, which are what
/// limits that. One load gives the entries of two rows in alternate lanes, and meets each sample's x twice:
///
///   totals[0] gains (m0 m1 m0 m1) times (x0 x0 x2 x2), and totals[1] gains (m0 m1 m0 m1) times (x1 x1 x3 x3)
template <class Isa, int Rows, class T, class Slot>
DYNJIT_INLINE inline void multiply_row_pairs(const T* matrix, const ir::Grid& grid, const Slot* x, Slot* y) {
  const auto even_lanes = [](int lane) { return lane / 2 * 2 + lane % 2 * Isa::kLanes; };
  const auto odd_lanes = [](int lane) { return lane / 2 * 2 + 1 + lane % 2 * Isa::kLanes; };
  Slot totals[Rows] = {};
  const std::ptrdiff_t column_step = grid.column_step;
  for (const Slot *const end = x + grid.columns, *again = x; x != end; ++x, ++again, matrix += column_step) {
    asm("" : "+r"(again));  // A load can repeat lanes for free, but only if the compiler does not merge the two.
    Slot even, odd;
    pick_lanes<Isa>(*x, *x, even_lanes, even);
    pick_lanes<Isa>(*again, *again, odd_lanes, odd);
    unrolled<Rows / 2>([&](auto i) DYNJIT_INLINE {
      Slot pair;
      Isa::spread_pair(matrix + 2 * i, pair);
      Isa::add_product(pair, even, totals[2 * i]);
      Isa::add_product(pair, odd, totals[2 * i + 1]);
    });
  }
  unrolled<Rows / 2>([&](auto i) DYNJIT_INLINE {
    pick_lanes<Isa>(totals[2 * i], totals[2 * i + 1], even_lanes, y[2 * i]);
    pick_lanes<Isa>(totals[2 * i], totals[2 * i + 1], odd_lanes, y[2 * i + 1]);
  });
}

template <class Isa, class Entry, class Slot>
DYNJIT_INLINE inline void multiply(const Entry* matrix, const ir::Grid& grid, const Slot* x, Slot* y) {
  constexpr int kRows = 8;  // Two units, with a latency of four cycles.
  if (grid.rows < kRows) {
    return unrolled<kRows - 1>([&](auto fewer) DYNJIT_INLINE {
      if (grid.rows == fewer + 1) multiply_rows<Isa, decltype(fewer)::value + 1>(matrix, grid, x, y);
    });
  }
  std::ptrdiff_t next = 0;
  if constexpr (requires { Isa::spread_pair(matrix, *y); }) {
    constexpr int kPairedRows = 12;  // With the operands, that fills 16 registers.
    const auto suits_more = [](std::ptrdiff_t left) { return left == kPairedRows || left >= kPairedRows + kRows; };
    for (; grid.row_step == 1 && suits_more(grid.rows - next); next += kPairedRows)
      multiply_row_pairs<Isa, kPairedRows>(matrix + next, grid, x, y + next);
    for (; grid.row_step == 1 && grid.rows - next >= kRows; next += kRows)
      multiply_row_pairs<Isa, kRows>(matrix + next, grid, x, y + next);
  }
  for (; next < grid.rows; next += kRows) {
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
DYNJIT_INLINE inline void add_outer_products(Slot* matrix, ir::Grid grid, const Slot* pairs, int count) {
  constexpr int kRows = 4, kColumns = 3;  // With the operands, that fills 16 registers.
  constexpr int kPanel =
      8 * kColumns;  // All rows pass over so many columns of b while those stay in the nearest cache.
  const Slot *a = pairs, *b = pairs + grid.rows;
  if (grid.row_step < grid.column_step) {  // So that one tile's entries follow the last one's in memory.
    grid = grid.transposed();
    std::swap(a, b);
  }
  for (std::ptrdiff_t first = 0; first < grid.columns; first += kPanel) {
    const std::ptrdiff_t end = std::min<std::ptrdiff_t>(first + kPanel, grid.columns);
    const auto add_rows = [&]<int Rows>(std::ptrdiff_t i) DYNJIT_INLINE {
      Slot* const row = matrix + i * grid.row_step;
      std::ptrdiff_t j = first;
      for (; j + kColumns <= end; j += kColumns)
        add_to_tile<Isa, Rows, kColumns>(row + j * grid.column_step, grid, a + i, b + j, count);
      for (; j < end; ++j) add_to_tile<Isa, Rows, 1>(row + j * grid.column_step, grid, a + i, b + j, count);
    };
    std::ptrdiff_t i = 0;
    for (; i + kRows <= grid.rows; i += kRows) add_rows.template operator()<kRows>(i);
    for (; i < grid.rows; ++i) add_rows.template operator()<1>(i);
  }
}

}  // namespace dynjit::cpu
