// The TransferRoutines, for any Isa.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "backends/cpu/products.hpp"

namespace dynjit::cpu {

template <class Isa>
DYNJIT_INLINE inline unsigned negative_lanes(const SlotOf<Isa>& slot) {
  if constexpr (Isa::kLanes == 1) {
    return slot < 0 ? 1 : 0;
  } else {
    return Isa::negative_lanes(slot);
  }
}

template <class Isa, class Entry>
DYNJIT_INLINE inline void load_entries(const Entry* entries, std::ptrdiff_t count, SlotOf<Isa>* slots) {
#pragma GCC unroll 4
  for (std::ptrdiff_t j = 0; j < count; ++j) {
    load_entry<Isa>(entries[j], slots[j]);
    asm("");  // Or the loop becomes a call of memmove, which costs more than a short copy.
  }
}

/// Where the lanes that count have one address, as at a loop's turn, a transfer works on whole slots. Otherwise it goes
/// lane by lane, with the same operations in the same order, so a sample's bits do not depend on its neighbours.
template <class Isa, bool InScratch>
class LaneTransfer {
  using T = typename Isa::Value;
  using Slot = SlotOf<Isa>;

 public:
  LaneTransfer(const Access& access, const Group& group, std::int64_t turn)
      : access_(access),
        transfer_(access.transfer),
        table_(*access.table),
        group_(group),
        size_(group.batch.sizes.of(table_.rows) * table_.width),
        offset_(transfer_.offset + (transfer_.row_is_turn ? turn * transfer_.pitch : 0)) {}

  void clear() const { std::fill_n(scratch(), size_ * kLanes, T{0}); }

  void measure() const {
    std::fill_n(lanes_of(transfer_.values), kLanes, static_cast<T>(group_.batch.sizes.of(table_.rows)));
  }

  void read() const {
    Slot* const values = slot(transfer_.values);
    const std::ptrdiff_t count = transfer_.grid.columns;
    if (size_ < access_.span) return (void)std::fill_n(lanes_of(transfer_.values), count * kLanes, T{0});
    const unsigned on = lanes_on();
    if (agree(on)) return load_entries<Isa>(entries_at(start(std::countr_zero(on))), count, values);
    const Starts starts = starts_of(on);
    for (std::ptrdiff_t j = 0; j < count; ++j) gather(starts, j, values[j]);
  }

  void product() const {
    const ir::Grid grid = transfer_.grid;
    Slot* const y = slot(transfer_.values);
    const Slot* const x = slot(transfer_.factors);
    if (size_ < access_.span) return (void)std::fill_n(lanes_of(transfer_.values), grid.rows * kLanes, T{0});
    const unsigned on = lanes_on();
    if (agree(on)) return multiply<Isa>(entries_at(start(std::countr_zero(on))), grid, x, y);
    const Starts starts = starts_of(on);
    for (std::ptrdiff_t i = 0; i < grid.rows; ++i) {
      Slot total = {}, entry = {};
      for (std::ptrdiff_t j = 0; j < grid.columns; ++j) {
        gather(starts, i * grid.row_step + j * grid.column_step, entry);
        Isa::add_product(entry, x[j], total);
      }
      y[i] = total;
    }
  }

  template <bool Adds>
  void write() const {
    if (size_ < access_.span) return;
    const std::ptrdiff_t count = transfer_.grid.columns;
    const unsigned on = lanes_on();
    if (!agree(on)) {
      for (unsigned left = on; left != 0; left &= left - 1) {
        const int lane = std::countr_zero(left);
        put<Adds, kLanes>(lanes_of(transfer_.values) + lane, count, scratch() + start(lane) * kLanes + lane);
      }
      return;
    }
    const Slot* const values = slot(transfer_.values);
    Slot* const entries = reinterpret_cast<Slot*>(scratch()) + start(std::countr_zero(on));
    if (may_change_all(on)) return put<Adds, 1>(values, count, entries);
    if constexpr (kLanes > 1) {
      const Slot mask = *slot(transfer_.mask);
#pragma GCC unroll 2
      for (std::ptrdiff_t j = 0; j < count; ++j)
        Isa::blend(mask, Adds ? entries[j] + values[j] : values[j], entries[j]);
    }
  }

  void outer() const {
    if (size_ < access_.span) return;
    const ir::Grid grid = transfer_.grid;
    const unsigned on = lanes_on();
    if (agree(on) && may_change_all(on)) {
      return add_outer_product<Isa>(reinterpret_cast<Slot*>(scratch()) + start(std::countr_zero(on)), grid,
                                    slot(transfer_.values), slot(transfer_.factors));
    }
    for (unsigned left = on; left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      T* const matrix = scratch() + start(lane) * kLanes + lane;
      const T *const a = lanes_of(transfer_.values) + lane, *const b = lanes_of(transfer_.factors) + lane;
      for (std::ptrdiff_t i = 0; i < grid.rows; ++i) {
        for (std::ptrdiff_t j = 0; j < grid.columns; ++j)
          Isa::add_product(a[i * kLanes], b[j * kLanes], matrix[(i * grid.row_step + j * grid.column_step) * kLanes]);
      }
    }
  }

 private:
  static constexpr std::ptrdiff_t kLanes = Isa::kLanes;
  static constexpr unsigned kAllLanes = (1U << kLanes) - 1;
  /// The values from one entry to the next. Scratch has a slot for each, and other tables a number.
  static constexpr std::ptrdiff_t kEntryStep = InScratch ? kLanes : 1;
  using Entry = std::conditional_t<InScratch, Slot, T>;
  using Starts = std::array<const T*, kLanes>;

  Slot* slot(int index) const { return reinterpret_cast<Slot*>(group_.arena) + index; }
  T* lanes_of(int index) const { return reinterpret_cast<T*>(slot(index)); }

  T* scratch() const {
    const std::int64_t first = table_.rows >= 0 ? table_.start.fixed : table_.start.at(group_.batch.sizes);
    return reinterpret_cast<T*>(group_.tables) + first * kLanes;
  }

  /// Between the tables of two samples.
  std::int64_t sample_stride() const {
    return !InScratch && table_.kind == ir::Table::Kind::input ? group_.batch.inputs[table_.array].stride : 0;
  }

  /// Those of the first lane.
  const Entry* entries_at(std::int64_t index) const {
    if constexpr (InScratch) {
      return reinterpret_cast<const Slot*>(scratch()) + index;
    } else {
      if (table_.kind != ir::Table::Kind::input) return reinterpret_cast<const T*>(table_.numbers.data()) + index;
      return static_cast<const T*>(group_.batch.inputs[table_.array].data) + group_.first * sample_stride() + index;
    }
  }

  /// Never none, since a repeat takes a turn only if its guard lets some lane.
  unsigned lanes_on() const {
    return kLanes == 1 || access_.guard == ir::kNoSlot ? kAllLanes : negative_lanes<Isa>(*slot(access_.guard));
  }
  bool may_change_all(unsigned on) const { return on == kAllLanes || transfer_.mask == ir::kNoSlot; }

  bool agree(unsigned on) const {
    if constexpr (kLanes == 1) {
      return true;
    } else {
      const auto is_one_number = [&](int index) {
        return index == ir::kNoSlot ||
               (on & ~Isa::equal_lanes(*slot(index), lanes_of(index)[std::countr_zero(on)])) == 0;
      };
      return sample_stride() == 0 && is_one_number(transfer_.row) && is_one_number(transfer_.column);
    }
  }

  std::int64_t start(int lane) const {
    const auto index = [&](int at) { return at == ir::kNoSlot ? 0 : ir::whole_index(lanes_of(at)[lane]); };
    return std::min(offset_ + index(transfer_.row) * transfer_.pitch + index(transfer_.column), size_ - access_.span);
  }

  /// A lane that is off follows one that is on, so as to touch no other cache line.
  Starts starts_of(unsigned on) const {
    Starts starts;
    const T* const table = reinterpret_cast<const T*>(entries_at(0));
    for (int lane = 0; lane < kLanes; ++lane) {
      const int leader = (on >> lane & 1) != 0 ? lane : std::countr_zero(on);
      const std::int64_t own = InScratch ? lane : std::min(leader, group_.count - 1) * sample_stride();
      starts[lane] = table + start(leader) * kEntryStep + own;
    }
    return starts;
  }

  static void gather(const Starts& starts, std::ptrdiff_t entry, Slot& to) {
    [&]<int... Lane>(std::integer_sequence<int, Lane...>) DYNJIT_INLINE {
      to = Slot{starts[Lane][entry * kEntryStep]...};
    }
    (std::make_integer_sequence<int, kLanes>());
  }

  /// Whole slots, or one lane's values.
  template <bool Adds, std::ptrdiff_t Step, class Item>
  static void put(const Item* values, std::ptrdiff_t count, Item* entries) {
#pragma GCC unroll 4
    for (std::ptrdiff_t at = 0; at < count * Step; at += Step) {
      entries[at] = Adds ? entries[at] + values[at] : values[at];
      asm("");  // As in `load_entries`.
    }
  }

  const Access& access_;
  const ir::Transfer& transfer_;
  const LaneTable& table_;
  const Group& group_;
  std::int64_t size_;
  std::int64_t offset_;
};

template <class Class, void (Class::*Method)() const>
void run_transfer(const Access& access, const Group& group, std::int64_t turn) {
  (Class(access, group, turn).*Method)();
}

template <class Isa, class Class, void (Class::*Method)() const>
inline constexpr Access::Routine kRoutine = Isa::template entry<run_transfer<Class, Method>>;

/// Each kind has a routine of its own, so that a short transfer pays for nothing else.
template <class Isa>
Access::Routine routine_for(const ir::Transfer& transfer, const LaneTable& table) {
  using InScratch = LaneTransfer<Isa, true>;
  using Outside = LaneTransfer<Isa, false>;
  const bool in_scratch = table.kind == ir::Table::Kind::scratch;
  switch (transfer.kind) {
    case ir::Transfer::Kind::clear:
      return kRoutine<Isa, InScratch, &InScratch::clear>;
    case ir::Transfer::Kind::measure:
      return kRoutine<Isa, Outside, &Outside::measure>;
    case ir::Transfer::Kind::read:
      return in_scratch ? kRoutine<Isa, InScratch, &InScratch::read> : kRoutine<Isa, Outside, &Outside::read>;
    case ir::Transfer::Kind::product:
      return in_scratch ? kRoutine<Isa, InScratch, &InScratch::product> : kRoutine<Isa, Outside, &Outside::product>;
    case ir::Transfer::Kind::write:
      return table.accumulates ? kRoutine<Isa, InScratch, &InScratch::template write<true>>
                               : kRoutine<Isa, InScratch, &InScratch::template write<false>>;
    case ir::Transfer::Kind::outer:
      break;
  }
  return kRoutine<Isa, InScratch, &InScratch::outer>;
}

template <class Isa>
void copy_slots(const std::byte* from, int slots, std::byte* to) {
  load_entries<Isa>(reinterpret_cast<const SlotOf<Isa>*>(from), slots, reinterpret_cast<SlotOf<Isa>*>(to));
}

template <class Isa>
bool any_negative(const std::byte* slot) {
  return negative_lanes<Isa>(*reinterpret_cast<const SlotOf<Isa>*>(slot)) != 0;
}

template <class Isa>
void fill_slot(std::byte* slot, std::int64_t number) {
  load_entry<Isa>(static_cast<typename Isa::Value>(number), *reinterpret_cast<SlotOf<Isa>*>(slot));
}

template <class Isa>
void add_waiting_products(std::byte* matrix, const ir::Grid& grid, const std::byte* pairs, int count) {
  add_outer_products<Isa>(reinterpret_cast<SlotOf<Isa>*>(matrix), grid, reinterpret_cast<const SlotOf<Isa>*>(pairs),
                          count);
}

template <class Isa>
TransferRoutines transfer_routines_for() {
  return {routine_for<Isa>, Isa::template entry<copy_slots<Isa>>, Isa::template entry<add_waiting_products<Isa>>,
          Isa::template entry<any_negative<Isa>>, Isa::template entry<fill_slot<Isa>>};
}

}  // namespace dynjit::cpu
