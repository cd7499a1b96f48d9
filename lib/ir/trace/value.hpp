#pragma once

#include <cstdint>

namespace dynjit::ir {

using NodeId = std::uint32_t;

/// A node with a sign. Negation is free because it lives on the edge.
class Value {
 public:
  constexpr Value() = default;
  constexpr explicit Value(NodeId node, bool negated = false) : bits_(node << 1 | (negated ? 1U : 0U)) {}

  constexpr NodeId node() const { return bits_ >> 1; }
  constexpr bool negated() const { return (bits_ & 1) != 0; }
  constexpr std::uint32_t bits() const { return bits_; }
  constexpr Value magnitude() const { return Value(node()); }
  /// Node 0 is the constant zero, which has no sign.
  constexpr Value negated_if(bool flip) const { return Value(node(), flip != negated() && node() != 0); }
  constexpr Value operator-() const { return negated_if(true); }
  constexpr bool operator==(const Value&) const = default;
  constexpr bool operator<(const Value& other) const { return bits_ < other.bits_; }

 private:
  std::uint32_t bits_ = 0;
};

inline constexpr Value kZero{0};
inline constexpr Value kOne{1};

using RegionId = std::uint16_t;
inline constexpr RegionId kTop = 0;

/// A number of rows or turns. If negative, it is a `named_size`, which each launch chooses.
using Count = std::int64_t;

}  // namespace dynjit::ir
