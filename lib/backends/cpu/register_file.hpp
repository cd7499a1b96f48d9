// Which value of a listing is in which vector register.
#pragma once

#include <algorithm>
#include <limits>

#include "ir/schedule/schedule.hpp"

namespace dynjit::cpu {

class RegisterFile {
 public:
  static constexpr int kNone = -1;
  static constexpr int kNever = std::numeric_limits<int>::max();

  RegisterFile(const ir::Listing& listing, int registers);

  /// Moves on to an instruction. Its operands' uses there count as past, and their registers cannot be chosen.
  void enter(int instruction);

  int size() const { return static_cast<int>(value_in_.size()); }
  int values_held() const { return size() - static_cast<int>(std::ranges::count(value_in_, kNone)); }
  int register_of(ir::NodeId value) const { return register_of_[value]; }
  int value_in(int reg) const { return value_in_[reg]; }
  int next_use(ir::NodeId value) const { return uses_[cursor_[value]]; }
  /// The value must have a next use.
  int use_after_next(ir::NodeId value) const { return uses_[cursor_[value] + 1]; }
  /// Whether memory holds the value too, so that dropping it costs no store.
  bool is_saved(ir::NodeId value) const { return saved_[value]; }
  void mark_saved(ir::NodeId value) { saved_[value] = true; }

  /// A free register, else the one whose value is needed last. The caller saves what it holds.
  int choose() const;
  /// Of all the registers that hold a value, locked or not, the one whose value is needed last.
  int most_dispensable() const;
  /// Of the values that only a register holds, the one needed last, apart from `other`. kNone if there is none.
  int next_to_spill(ir::NodeId other) const;
  /// How little a value is missed if it leaves its register.
  std::int64_t dispensability(ir::NodeId value) const;
  void lock(int reg) { locked_ |= 1U << reg; }
  void assign(int reg, ir::NodeId value);
  void release(int reg);

 private:
  const ir::Listing& listing_;
  std::vector<int> uses_;    ///< Each value's users in order, then kNever.
  std::vector<int> cursor_;  ///< By value, into `uses_`.
  std::vector<int> register_of_;
  std::vector<int> value_in_;
  std::vector<bool> saved_;
  std::uint32_t locked_ = 0;
  int now_ = 0;
};

}  // namespace dynjit::cpu
