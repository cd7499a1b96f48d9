// The TransferRoutines, for any Isa.
#pragma once

#include <algorithm>

#include "backends/cpu/products.hpp"

namespace dynjit::cpu {

/// Where all lanes have one address, as at a loop's turn, a transfer works on whole slots. Otherwise it goes lane by
/// lane, with the same operations in the same order, so a sample's bits do not depend on its neighbours.
template <class Isa>
class LaneTransfer {
  using Transfer = ir::Transfer;
  using T = typename Isa::Value;
  using Slot = SlotOf<Isa>;
  static constexpr int kLanes = Isa::kLanes;

 public:
  LaneTransfer(const Transfer& transfer, const LaneTable& table, const Group& group, std::int64_t turn)
      : transfer_(transfer),
        grid_(transfer.grid),
        table_(table),
        group_(group),
        size_(group.batch.sizes.of(table.rows) * table.width),
        offset_(transfer.offset + (transfer.row_is_turn ? turn * transfer.pitch : 0)),
        values_(slot(transfer.values)),
        factors_(slot(transfer.factors)) {
    if (table.kind == ir::Table::Kind::scratch) {
      scratch_ = reinterpret_cast<T*>(group.tables) + table.start.at(group.batch.sizes) * kLanes;
      entries_ = scratch_;
    } else if (table.kind == ir::Table::Kind::input) {
      lane_stride_ = group.batch.inputs[table.array].stride;
      entries_ = static_cast<const T*>(group.batch.inputs[table.array].data) + group.first * lane_stride_;
    } else {
      entries_ = reinterpret_cast<const T*>(table.numbers.data());
    }
  }

  void run() const {
    if (transfer_.kind == Transfer::Kind::clear) {
      std::fill_n(scratch_, size_ * kLanes, T{0});
    } else if (transfer_.kind == Transfer::Kind::measure) {
      std::fill_n(values_, kLanes, static_cast<T>(group_.batch.sizes.of(table_.rows)));
    } else if (size_ < grid_.span()) {
      if (transfer_.kind == Transfer::Kind::read) std::fill_n(values_, grid_.columns * kLanes, T{0});
      if (transfer_.kind == Transfer::Kind::product) std::fill_n(values_, grid_.rows * kLanes, T{0});
    } else if (!lanes_agree()) {
      for (int lane = 0; lane < kLanes; ++lane) run_lane(lane);
    } else if (scratch_ != nullptr) {
      run_on_slots(reinterpret_cast<Slot*>(scratch_) + start(0));
    } else {
      load(entries_ + start(0));
    }
  }

 private:
  T* slot(int index) const {
    return index == ir::kNoSlot ? nullptr : reinterpret_cast<T*>(group_.arena) + std::ptrdiff_t{index} * kLanes;
  }

  /// Reading for a lane that is off does no harm, and keeps to whole slots.
  bool is_masked() const {
    return transfer_.mask != ir::kNoSlot &&
           (transfer_.kind == Transfer::Kind::write || transfer_.kind == Transfer::Kind::outer);
  }
  bool is_on(int lane) const { return !is_masked() || slot(transfer_.mask)[lane] < 0; }

  bool lanes_agree() const {
    bool agree = kLanes == 1 || lane_stride_ == 0;
    for (const int index : {transfer_.row, transfer_.column}) {
      for (int lane = 1; index != ir::kNoSlot && lane < kLanes; ++lane) agree &= slot(index)[lane] == slot(index)[0];
    }
    for (int lane = 0; is_masked() && lane < kLanes; ++lane) agree &= is_on(lane);
    return agree;
  }

  std::int64_t start(int lane) const {
    const auto index = [&](int at) { return at == ir::kNoSlot ? 0 : ir::whole_index(slot(at)[lane]); };
    return std::min(offset_ + index(transfer_.row) * transfer_.pitch + index(transfer_.column), size_ - grid_.span());
  }

  /// An entry is a slot, or one number for all lanes.
  template <class Entry>
  void load(const Entry* entries) const {
    Slot* const values = reinterpret_cast<Slot*>(values_);
    if (transfer_.kind == Transfer::Kind::product)
      return multiply<Isa>(entries, grid_, reinterpret_cast<const Slot*>(factors_), values);
    for (int j = 0; j < grid_.columns; ++j) load_entry<Isa>(entries[j], values[j]);
  }

  void run_on_slots(Slot* entries) const {
    const Slot* const values = reinterpret_cast<const Slot*>(values_);
    if (transfer_.kind == Transfer::Kind::outer)
      return add_outer_product<Isa>(entries, grid_, values, reinterpret_cast<const Slot*>(factors_));
    if (transfer_.kind != Transfer::Kind::write) return load(entries);
    for (int j = 0; j < grid_.columns; ++j) entries[j] = table_.accumulates ? entries[j] + values[j] : values[j];
  }

  void run_lane(int lane) const {
    if (!is_on(lane)) return;
    const std::int64_t step = scratch_ != nullptr ? kLanes : 1;  // NOLINT(bugprone-branch-clone): equal with one lane
    const std::int64_t first =
        start(lane) * step + (scratch_ != nullptr ? lane : std::min(lane, group_.count - 1) * lane_stride_);
    T* const values = values_ + lane;
    for (std::int64_t i = 0; i < grid_.rows; ++i) {
      if (transfer_.kind == Transfer::Kind::product) values[i * kLanes] = 0;
      for (std::int64_t j = 0; j < grid_.columns; ++j) {
        const std::int64_t at = first + (i * grid_.row_step + j * grid_.column_step) * step;
        if (transfer_.kind == Transfer::Kind::read) {
          values[j * kLanes] = entries_[at];
        } else if (transfer_.kind == Transfer::Kind::write) {
          scratch_[at] = table_.accumulates ? scratch_[at] + values[j * kLanes] : values[j * kLanes];
        } else if (transfer_.kind == Transfer::Kind::product) {
          Isa::add_product(entries_[at], factors_[j * kLanes + lane], values[i * kLanes]);
        } else {
          Isa::add_product(values[i * kLanes], factors_[j * kLanes + lane], scratch_[at]);
        }
      }
    }
  }

  const Transfer& transfer_;
  const ir::Grid grid_;
  const LaneTable& table_;
  const Group& group_;
  std::int64_t size_;
  std::int64_t offset_;
  T* values_;
  const T* factors_;
  const T* entries_ = nullptr;
  T* scratch_ = nullptr;  ///< The entries again, if they can be changed.
  std::int64_t lane_stride_ = 0;
};

template <class Isa>
void run_transfer(const ir::Transfer& transfer, const LaneTable& table, const Group& group, std::int64_t turn) {
  LaneTransfer<Isa>(transfer, table, group, turn).run();
}

template <class Isa>
void add_waiting_products(std::byte* matrix, const ir::Grid& grid, const std::byte* pairs, int count) {
  add_outer_products<Isa>(reinterpret_cast<SlotOf<Isa>*>(matrix), grid, reinterpret_cast<const SlotOf<Isa>*>(pairs),
                          count);
}

template <class Isa>
TransferRoutines transfer_routines_for() {
  using T = typename Isa::Value;
  const auto any_negative = [](const std::byte* slot) {
    const T* const lanes = reinterpret_cast<const T*>(slot);
    return std::any_of(lanes, lanes + Isa::kLanes, [](T value) { return value < 0; });
  };
  const auto fill = [](std::byte* slot, std::int64_t number) {
    std::fill_n(reinterpret_cast<T*>(slot), Isa::kLanes, static_cast<T>(number));
  };
  return {Isa::template entry<run_transfer<Isa>>, Isa::template entry<add_waiting_products<Isa>>, any_negative, fill};
}

}  // namespace dynjit::cpu
