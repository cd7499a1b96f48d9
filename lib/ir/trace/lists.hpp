// Records that traced code finds by an index that differs between samples. A record is a part, as for `Variables`.
// Whatever is the same in all records stays out of the tables, and folds like any other value.
#pragma once

#include "ir/trace/loops.hpp"

namespace dynjit::ir {

/// Rows of values that are all known before any is looked up.
class RowLookup {
 public:
  explicit RowLookup(const std::vector<std::vector<Value>>& rows);
  std::vector<Value> at(Traced index) const;

 private:
  /// Constants have a table of their own, which costs nothing to fill.
  struct Part {
    TableId table = kNoTable;
    int width = 0;
    std::vector<std::pair<int, int>> columns;  ///< Of the row, and of the table.
  };

  std::vector<Value> first_;
  std::array<Part, 2> parts_;
};

template <class Record>
class Lookup {
 public:
  explicit Lookup(std::vector<Record> records) : like_(records.at(0)), rows_(rows_of(records)) {}

  Record operator[](Traced index) const {
    Record record = like_;
    Variables::of(record).set(rows_.at(index));
    return record;
  }

 private:
  static std::vector<std::vector<Value>> rows_of(std::vector<Record>& records) {
    std::vector<std::vector<Value>> rows;
    rows.reserve(records.size());
    for (Record& record : records) rows.push_back(Variables::of(record).get());
    return rows;
  }

  Record like_;
  RowLookup rows_;
};

/// The rows that the turns of a loop have made, one each.
class TurnRows {
 public:
  TurnRows() = default;
  /// In the loop's body, stores this turn's row.
  TurnRows(Count most_turns, std::vector<Value> row);
  /// After the loop.
  std::vector<Value> at(Traced turn) const;

 private:
  std::vector<Value> like_;
  std::vector<int> stored_;
  TableId table_ = kNoTable;
};

/// Records of a fixed size that each sample adds as it finds them. All are added before any is read.
template <class Record>
class Pile {
 public:
  /// One more row takes what is not to be kept, which spares a branch.
  explicit Pile(Count most) : capacity(most), table_(Recording::graph().scratch_table(most + 1, kWidth, false)) {}

  void add_if(Condition is_wanted, Record record) {
    const Traced row = select(is_wanted, count, static_cast<double>(capacity));
    Recording::graph().write({table_, row.value, kWidth}, Variables::of(record).get());
    count += select(is_wanted, 1, 0);
  }

  Record operator[](Traced index) const {
    Record record;
    Variables::of(record).set(Recording::graph().read({table_, index.value, kWidth}, kWidth));
    return record;
  }

  const Count capacity;
  Traced count;  ///< Of all that were added, even past the capacity.

 private:
  static constexpr int kWidth = sizeof(Record) / sizeof(Value);

  TableId table_;
};

/// Runs `add(strand)` in each of the strands, where it may only add to `sums`. Each adds up its own part, so that none
/// waits for another.
void add_in_strands(const std::vector<Strand>& strands, const Variables& sums, const std::function<void(Strand)>& add);

/// Some records that every sample has, whose code is unrolled, and then as many more as each sample has, in a loop.
template <class Record>
class List {
 public:
  /// Work on the record stays in the strand in which it was added.
  void add_unrolled(Record record) { unrolled_[Recording::graph().strand].push_back(std::move(record)); }

  /// Gives the list its loop, in which `make(turn)` gives each record and may change `state`.
  template <class Make>
  void tabulate(Traced count, Count capacity, const Variables& state, Make make) {
    count_ = count;
    capacity_ = capacity;
    repeat(count, capacity, state, [&](Traced turn) {
      like_ = make(turn);
      rows_ = TurnRows(capacity, Variables::of(like_).get());
    });
  }

  /// `visit` may only add to `sums`.
  template <class Visit>
  void for_each(const Variables& sums, Visit visit) const {
    for_each_unrolled(sums, visit);
    for_each_listed(sums, visit);
  }

  /// The same, and a list of what it returns.
  template <class Visit>
  auto map(const Variables& sums, Visit visit) const {
    List<decltype(visit(like_))> results;
    for_each_unrolled(sums, [&](const Record& record) { results.add_unrolled(visit(record)); });
    if (capacity_ > 0) results.tabulate(count_, capacity_, sums, [&](Traced turn) { return visit(at(turn)); });
    return results;
  }

  template <class Visit>
  void for_each_unrolled(const Variables& sums, Visit visit) const {
    std::vector<Strand> strands;
    strands.reserve(unrolled_.size());
    for (const auto& group : unrolled_) strands.push_back(group.first);
    add_in_strands(strands, sums, [&](Strand strand) {
      for (const Record& record : unrolled_.at(strand)) visit(record);
    });
  }

  template <class Visit>
  void for_each_listed(const Variables& sums, Visit visit) const {
    if (capacity_ > 0) repeat(count_, capacity_, sums, [&](Traced turn) { visit(at(turn)); });
  }

  Traced listed_count() const { return count_; }

 private:
  Record at(Traced turn) const {
    Record record = like_;
    Variables::of(record).set(rows_.at(turn));
    return record;
  }

  std::map<Strand, std::vector<Record>> unrolled_;
  Traced count_;
  Count capacity_ = 0;
  Record like_;
  TurnRows rows_;
};

}  // namespace dynjit::ir
