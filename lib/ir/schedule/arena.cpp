#include "ir/schedule/arena.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <set>

#include "ir/schedule/slots.hpp"

namespace dynjit::ir {
namespace {

using SlotSet = std::vector<std::uint64_t>;

/// The start of the first gap of `size` slots, from `start` on, that is free in all these phases.
int first_gap(std::span<const SlotSet> phases, int size, int start) {
  std::uint64_t taken = 0;
  for (int at = start, word = -1; at - start < size;) {
    if (word != at / 64) {
      word = at / 64;
      taken = 0;
      for (const SlotSet& set : phases) taken |= word < std::ssize(set) ? set[word] : 0;
    }
    const std::uint64_t rest = taken >> (at % 64);
    if ((rest & 1) != 0) {
      start = at += std::countr_one(rest);
    } else {
      at += std::min(std::countr_zero(rest), 64 - at % 64);
    }
  }
  return start;
}

void merge_columns(Listing& listing) {
  std::map<std::vector<int>, int> distinct;
  for (Instruction& instruction : listing.code) {
    Place& place = instruction.place;
    if (place.column == Place::kFixed) continue;
    std::vector<int>& entries = listing.columns[place.column];
    place.offset = std::numeric_limits<int>::max();
    for (const int entry : entries) place.offset = entry == kNoStore ? place.offset : std::min(place.offset, entry);
    for (int& entry : entries) entry -= entry == kNoStore ? 0 : place.offset;
    place.column = distinct.try_emplace(std::move(entries), distinct.size()).first->second;
  }
  listing.columns.resize(distinct.size());
  for (const auto& [entries, column] : distinct) listing.columns[column] = entries;
}

}  // namespace

int Arena::reserve(int size) {
  const int first = static_cast<int>(cell_of_slot_.size());
  cell_of_slot_.resize(first + size, static_cast<int>(cells_.size()));
  cells_.push_back({first, size});
  return first;
}

void Arena::allocate(Schedule& schedule) {
  for_each_listing(schedule, [&](const Listing& listing) { line_up_members(listing); });
  measure_lifetimes(schedule, schedule.top);
  schedule.slots = pack(now_);
  const auto renumber = [&](int& slot, int = 0) {
    const Cell& cell = cells_[cell_of_slot_[slot]];
    slot += cell.slot - cell.provisional + (cell.host < 0 ? 0 : cells_[cell.host].slot);
  };
  for_each_listing(schedule, [&](Listing& listing) {
    for_each_slot(listing, renumber);
    merge_columns(listing);
  });
  for_each<Transfer>(schedule.top, [&](Transfer& transfer) { for_each_slot_of(transfer, renumber); });
  for_each<Repeat>(schedule.top, [&](Repeat& repeat) {
    if (repeat.guard != kNoSlot) renumber(repeat.guard);
    if (repeat.turn != kNoSlot) renumber(repeat.turn);
  });
  for (ScheduledArray& array : schedule.arrays) {
    for (int& source : array.sources) {
      if (source != ScheduledArray::kZero) renumber(source);
    }
  }
}

Arena::Cell& Arena::cell_at(int provisional) {
  Cell& cell = cells_[cell_of_slot_[provisional]];
  return cell.host < 0 ? cell : cells_[cell.host];
}

/// If each member's slot lies a fixed step after the last one's, a few columns address all that the listing touches.
void Arena::line_up_members(const Listing& listing) {
  if (listing.members == 1) return;
  const int rows_each = listing.rows / listing.members;
  for (const Instruction& instruction : listing.code) {
    if (instruction.place.array != Place::kArena || instruction.place.column == Place::kFixed) continue;
    for (int row = 0; row < rows_each; ++row) {
      std::vector<int> slots(listing.members);
      for (int m = 0; m < listing.members; ++m)
        slots[m] = listing.columns[instruction.place.column][m * rows_each + row];
      join(slots);
    }
  }
}

/// Puts the cells of these slots in one, if they are distinct, of one size and not yet part of another.
void Arena::join(const std::vector<int>& slots) {
  const int size = cells_[cell_of_slot_[slots[0]]].size;
  std::set<int> distinct;
  for (const int slot : slots) {
    const Cell& cell = cells_[cell_of_slot_[slot]];
    if (cell.host >= 0 || cell.size != size || !distinct.insert(cell_of_slot_[slot]).second) return;
  }
  Cell host;
  for (const int slot : slots) {
    Cell& cell = cells_[cell_of_slot_[slot]];
    cell.host = static_cast<int>(cells_.size());
    cell.slot = host.size;
    host.size += size;
  }
  cells_.push_back(host);
}

void Arena::touch(int slot, int times) {
  constexpr int kTurnsAssumed = 16;
  Cell& cell = cell_at(slot);
  if (cell.first_phase < 0) cell.first_phase = now_;
  cell.last_phase = now_;
  cell.accesses += repeats_.empty() ? times : std::int64_t{kTurnsAssumed} * times;
  // What a repeat finds on entry, it needs again in its next turn.
  const auto outermost = std::ranges::upper_bound(repeats_, cell.first_phase, {}, &OpenRepeat::first_phase);
  if (outermost != repeats_.end()) outermost->found.push_back(&cell);
}

void Arena::measure_lifetimes(const Schedule& schedule, const Body& body) {
  const auto visit = [&](int slot, int times) { touch(slot, times); };
  for (const Statement& statement : body.statements) {
    if (const Repeat* repeat = statement.as<Repeat>()) {
      repeats_.push_back({now_});
      if (repeat->guard != kNoSlot) touch(repeat->guard, 1);
      if (repeat->turn != kNoSlot) touch(repeat->turn, 1);
      ++now_;
      measure_lifetimes(schedule, repeat->body);
      for (Cell* cell : repeats_.back().found) cell->last_phase = now_ - 1;
      repeats_.pop_back();
      continue;
    }
    if (const Transfer* transfer = statement.as<Transfer>()) for_each_slot_of(*transfer, visit);
    if (const Phase* phase = statement.as<Phase>()) {
      for (const Listing& listing : *phase) for_each_slot(listing, visit);
    }
    ++now_;
  }
  for (const int array : body.writes) {
    for (const int source : schedule.arrays[array].sources) {
      if (source != ScheduledArray::kZero) touch(source, 1);
    }
  }
  ++now_;
}

/// First fit, hottest cell first. Returns the number of slots.
int Arena::pack(int phases) {
  std::vector<Cell*> order;
  for (Cell& cell : cells_) {
    if (cell.first_phase >= 0) order.push_back(&cell);
  }
  std::stable_sort(order.begin(), order.end(),
                   [](const Cell* a, const Cell* b) { return a->accesses * b->size > b->accesses * a->size; });
  std::vector<SlotSet> taken(phases);
  // Gaps only shrink, so a search can resume where the last for the same lifetime and size ended.
  std::map<std::array<int, 3>, int> searched;
  int slots = 0;
  for (Cell* cell : order) {
    const std::span lifetime(taken.begin() + cell->first_phase, taken.begin() + cell->last_phase + 1);
    int& start = searched[{cell->first_phase, cell->last_phase, cell->size}];
    cell->slot = start = first_gap(lifetime, cell->size, start);
    const int end = cell->slot + cell->size;
    slots = std::max(slots, end);
    for (SlotSet& set : lifetime) {
      set.resize(std::max<std::size_t>(set.size(), (end + 63) / 64));
      for (int slot = cell->slot; slot < end; ++slot) set[slot / 64] |= std::uint64_t{1} << (slot % 64);
    }
  }
  return slots;
}

}  // namespace dynjit::ir
