// A tree is a Tensor, a Scalar, a number, or a std::tuple, pair, array or vector of trees. Loops carry trees, and
// functions return them.
#pragma once

#include <tuple>

#include "dynjit/math/elementwise.hpp"
#include "dynjit/math/shaping.hpp"

namespace dynjit::detail {

template <class T>
concept TupleLike = requires {
  std::tuple_size<T>::value;
};

template <class Tree>
void append_leaves(const Tree& tree, Tensors& leaves) {
  if constexpr (Traceable<Tree> || std::is_arithmetic_v<Tree>) {
    leaves.push_back(as_tensor(tree));
  } else if constexpr (TupleLike<Tree>) {
    std::apply([&](const auto&... parts) { (append_leaves(parts, leaves), ...); }, tree);
  } else {
    for (const auto& part : tree) append_leaves(part, leaves);
  }
}

template <class Tree>
Tensors leaves_of(const Tree& tree) {
  Tensors leaves;
  append_leaves(tree, leaves);
  return leaves;
}

/// A tree like `model` that takes its leaves from `next` on. Its numbers become a `Number`, as they may now be traced.
template <class Number, class Tree>
auto take_leaves(const Tree& model, const Tensor*& next) {
  if constexpr (std::same_as<Tree, Tensor> || (Operands<Tree, Scalar> && std::same_as<Number, Tensor>)) {
    return *next++;
  } else if constexpr (Operands<Tree, Scalar>) {
    return next++->item();
  } else if constexpr (TupleLike<Tree>) {
    // Braces fix the order in which the parts take their leaves.
    const auto take_all = [&](const auto&... parts) {
      return std::tuple<decltype(take_leaves<Number>(parts, next))...>{take_leaves<Number>(parts, next)...};
    };
    return std::apply(take_all, model);
  } else {
    std::vector<decltype(take_leaves<Number>(model[0], next))> parts;
    parts.reserve(model.size());
    for (const auto& part : model) parts.push_back(take_leaves<Number>(part, next));
    return parts;
  }
}

template <class Number = Scalar, class Tree>
auto shaped_like(const Tree& model, const Tensors& leaves) {
  const Tensor* next = leaves.data();
  return take_leaves<Number>(model, next);
}

}  // namespace dynjit::detail
