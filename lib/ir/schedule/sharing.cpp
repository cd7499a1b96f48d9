#include "ir/schedule/sharing.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "ir/schedule/listing_writer.hpp"
#include "ir/schedule/outline.hpp"
#include "support/fail.hpp"

namespace dynjit::ir {
namespace {

/// A shorter listing saves less code than its rows cost to address.
constexpr std::int64_t kShortestShared = 64;
/// A shared listing may run this many times the instructions of its members.
constexpr double kMostOverhead = 1.3;

/// A bit for each member of a group.
using Members = std::uint32_t;
constexpr std::size_t kMostMembers = 32;

/// Writes the code of listings that have one outline. An instruction of it stands for a tuple: one of each member's.
/// A member that computes twice what the others compute once just gives two tuples, so the result is always right.
class SharedWriter {
 public:
  SharedWriter(std::span<const Outline* const> members, Dtype dtype)
      : members_(members),
        rows_each_(std::max(members[0]->listing->rows, 1)),
        writer_(dtype, rows_each_ * static_cast<int>(members.size())) {}

  Listing write() {
    find_tuples();
    for (auto& [tuple, shared] : written_) shared = write_step(tuple);
    Listing listing = writer_.finish();
    listing.members = static_cast<int>(members_.size());
    return listing;
  }

 private:
  using Tuple = std::vector<NodeId>;

  /// A value, which the `flipped` members want negated. A flip waits, since a constant factor takes it in for free.
  struct Shared {
    Value value;
    Members flipped = 0;
    std::vector<double> constants;  ///< By member. If there are any, they stand in for `value`.
  };

  const Instruction& instruction(const Tuple& tuple, std::size_t member = 0) const {
    return members_[member]->steps[tuple[member]].instruction;
  }

  Tuple operand_tuple(const Tuple& tuple, std::size_t which) const {
    Tuple operands(tuple.size());
    for (std::size_t m = 0; m < tuple.size(); ++m) operands[m] = instruction(tuple, m).arguments[which].node();
    return operands;
  }

  /// From the stores back. Operands sort before their users, so the walk meets each tuple that it adds.
  void find_tuples() {
    for (std::size_t k = 0; k < members_[0]->stores.size(); ++k) {
      Tuple stores;
      for (const Outline* member : members_) stores.push_back(member->stores.at(k));
      written_.try_emplace(std::move(stores));
    }
    for (auto at = written_.end(); at != written_.begin();) {
      const Tuple& tuple = (--at)->first;
      for (std::size_t m = 1; m < tuple.size(); ++m) {
        if (instruction(tuple, m).op != instruction(tuple).op) fail(Code::internal, "two outlines share a hash");
      }
      for (std::size_t k = 0; k < instruction(tuple).operands().size(); ++k)
        written_.try_emplace(operand_tuple(tuple, k));
    }
  }

  Shared operand(const Tuple& tuple, std::size_t which) const {
    Shared shared = written_.at(operand_tuple(tuple, which));
    for (std::size_t m = 0; m < tuple.size(); ++m) {
      if (instruction(tuple, m).arguments[which].negated()) shared.flipped ^= Members{1} << m;
    }
    return shared;
  }

  Shared write_step(const Tuple& tuple) {
    const Opcode op = instruction(tuple).op;
    std::array<Shared, 3> operands;
    for (std::size_t k = 0; k < instruction(tuple).operands().size(); ++k) operands[k] = operand(tuple, k);
    auto& [a, b, c] = operands;
    switch (op) {
      case Opcode::constant:
        return constants_of(tuple);
      case Opcode::load:
        return {writer_.load(place_of(tuple))};
      case Opcode::store:
        writer_.store(place_of(tuple), settled(a));
        return {};
      case Opcode::add:
        return {sum(a, b)};
      case Opcode::mul: {
        const Members flipped = gather_flips(a, b);
        return {apply(Opcode::mul, {a, b}), flipped};
      }
      case Opcode::div: {
        const Members flipped = std::exchange(a.flipped, 0) ^ std::exchange(b.flipped, 0);
        return {apply(Opcode::div, {a, b}), flipped};
      }
      case Opcode::fma: {
        const Members flipped = gather_flips(a, b);
        a.flipped ^= flipped;
        return {apply(Opcode::fma, operands)};
      }
      case Opcode::sqrt:
      case Opcode::select:
      case Opcode::choose:
      case Opcode::lesser:
      case Opcode::greater:
      case Opcode::less:
      case Opcode::less_equal:
      case Opcode::equal:
      case Opcode::abs:
      case Opcode::floor:
      case Opcode::sign_bit:
      case Opcode::bit_or:
      case Opcode::to_exponent:
      case Opcode::from_exponent:
      case Opcode::to_word:
      case Opcode::add_words:
      case Opcode::scramble:
      case Opcode::from_word:
        return {apply(op, operands)};
    }
    fail(Code::internal, "an instruction has no opcode");
  }

  Shared constants_of(const Tuple& tuple) const {
    Shared shared;
    for (std::size_t m = 0; m < tuple.size(); ++m) {
      const double number = instruction(tuple, m).constant;
      shared.constants.push_back(std::abs(number));
      if (number < 0) shared.flipped |= Members{1} << m;
    }
    return shared;
  }

  /// Moves the flips of two factors onto a constant one. Returns them if there is none.
  static Members gather_flips(Shared& a, Shared& b) {
    const Members flipped = std::exchange(a.flipped, 0) ^ std::exchange(b.flipped, 0);
    if (a.constants.empty() && b.constants.empty()) return flipped;
    (a.constants.empty() ? b : a).flipped = flipped;
    return 0;
  }

  /// Negating a sum afterwards would give a zero the other sign, so a term takes its flip as a factor.
  Value sum(Shared a, Shared b) {
    if (!needs_product(a)) std::swap(a, b);
    if (!needs_product(a)) return apply(Opcode::add, {a, b});
    return apply(Opcode::fma, {Shared{a.value}, signs(a.flipped), b});
  }

  Members everyone() const { return ~Members{0} >> (kMostMembers - members_.size()); }
  bool needs_product(const Shared& x) const { return x.constants.empty() && x.flipped != 0 && x.flipped != everyone(); }
  Shared signs(Members flipped) const { return {.flipped = flipped, .constants = std::vector(members_.size(), 1.0)}; }

  Value apply(Opcode op, const std::array<Shared, 3>& operands) {
    std::array<Value, 3> values;
    for (std::size_t k = 0; k < operand_count(op); ++k) values[k] = settled(operands[k]);
    return writer_.compute(op, values);
  }

  /// The value with its flips made.
  Value settled(const Shared& x) {
    if (!x.constants.empty()) {
      std::vector<double> by_row;
      for (std::size_t m = 0; m < members_.size(); ++m) {
        by_row.insert(by_row.end(), rows_each_, (x.flipped >> m & 1) != 0 ? -x.constants[m] : x.constants[m]);
      }
      return writer_.constant_by_row(std::move(by_row));
    }
    if (!needs_product(x)) return x.value.negated_if(x.flipped != 0);
    // A flip and its opposite share a product.
    const bool opposite = (x.flipped & 1) != 0;
    const Members flipped = opposite ? x.flipped ^ everyone() : x.flipped;
    const auto [entry, is_new] = flips_.try_emplace({x.value, flipped});
    if (is_new) entry->second = apply(Opcode::mul, {Shared{x.value}, signs(flipped)});
    return entry->second.negated_if(opposite);
  }

  Place place_of(const Tuple& tuple) {
    std::vector<int> entries;
    for (std::size_t m = 0; m < tuple.size(); ++m) {
      const Place place = instruction(tuple, m).place;
      for (int row = 0; row < rows_each_; ++row) {
        entries.push_back(place.column == Place::kFixed ? place.offset
                                                        : members_[m]->listing->columns[place.column][row]);
      }
    }
    const int array = instruction(tuple).place.array;
    if (std::ranges::count(entries, entries[0]) == std::ssize(entries)) return {.array = array, .offset = entries[0]};
    return writer_.indexed(array, std::move(entries));
  }

  std::span<const Outline* const> members_;
  int rows_each_;
  ListingWriter writer_;
  std::map<Tuple, Shared> written_;  ///< In the first member's order, which keeps few values alive.
  std::map<std::pair<Value, Members>, Value> flips_;
};

std::optional<Listing> shared_if_cheap(std::span<const Outline* const> members, Dtype dtype) {
  if (members.size() < 2 || members.size() > kMostMembers) return std::nullopt;
  Listing listing = SharedWriter(members, dtype).write();
  std::int64_t apart = 0;
  for (const Outline* member : members) apart += member->listing->length();
  const auto together = static_cast<double>(listing.length() * listing.members);
  if (together > kMostOverhead * static_cast<double>(apart)) return std::nullopt;
  return listing;
}

/// Where a whole group costs too much, its halves may not.
void append_group(std::span<const Outline* const> members, Dtype dtype, Phase& phase) {
  if (members.size() == 1) return phase.push_back(*members[0]->listing);
  if (std::optional<Listing> listing = shared_if_cheap(members, dtype)) return phase.push_back(std::move(*listing));
  append_group(members.first(members.size() / 2), dtype, phase);
  append_group(members.subspan(members.size() / 2), dtype, phase);
}

}  // namespace

void share_like_listings(Phase& phase, Dtype dtype) {
  if (phase.size() < 2) return;
  Phase result;
  std::vector<Outline> outlines;
  for (const Listing& listing : phase) {
    if (listing.length() < kShortestShared) {
      result.push_back(listing);
    } else {
      outlines.emplace_back(listing);
    }
  }
  std::map<std::uint64_t, std::vector<const Outline*>> groups;
  for (const Outline& outline : outlines) groups[outline.shape].push_back(&outline);
  for (const auto& [shape, members] : groups) append_group(members, dtype, result);
  phase = std::move(result);
}

}  // namespace dynjit::ir
