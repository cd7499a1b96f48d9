// The slots of the arena that a listing or a transfer touches. Each visit gets a slot, or the first of a run, and how
// often it is used.
#pragma once

#include <algorithm>

#include "ir/schedule/schedule.hpp"

namespace dynjit::ir {

template <class AnyListing, class Visit>
void for_each_slot(AnyListing& listing, Visit visit) {
  for (auto& instruction : listing.code) {
    if (!instruction.touches_memory() || instruction.place.array != Place::kArena) continue;
    if (instruction.place.column == Place::kFixed) {
      visit(instruction.place.offset, std::max(listing.rows, 1));
    } else {
      for (auto& slot : listing.columns[instruction.place.column]) visit(slot, 1);
    }
  }
}

template <class AnyTransfer, class Visit>
void for_each_slot_of(AnyTransfer& transfer, Visit visit) {
  const int values = transfer.multiplies() ? transfer.grid.rows : transfer.grid.columns;
  if (transfer.values != kNoSlot) visit(transfer.values, values);
  if (transfer.factors != kNoSlot) visit(transfer.factors, static_cast<int>(transfer.work()));
  for (auto* slot : {&transfer.row, &transfer.column, &transfer.mask}) {
    if (*slot != kNoSlot) visit(*slot, 1);
  }
}

}  // namespace dynjit::ir
