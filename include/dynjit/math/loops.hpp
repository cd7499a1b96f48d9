// Loops and branches that stay in the kernel, with JAX's arguments. Outside a trace they are plain loops.
// A state is a tree (see tree.hpp). A body gets it back with tuples for its pairs and arrays, and Scalars for its
// numbers, so take it as `auto`. Its shapes must not change.
#pragma once

#include <functional>
#include <optional>

#include "dynjit/math/tree.hpp"

namespace dynjit {

/// The same constructs on lists of tensors.
namespace flat {

struct Scanned {
  Tensors state;
  Tensors rows;  ///< Those of one turn, or those of all turns stacked.
};

/// `turns` is a number or a `named_size`.
DYNJIT_API Scanned scan(std::int64_t turns, bool reverse, const Tensors& initial,
                        const std::function<Scanned(Scalar turn, const Tensors& state)>& body);
DYNJIT_API Tensors fori_loop(Scalar first, Scalar end, const std::function<Tensors(Scalar, const Tensors&)>& body,
                             const Tensors& initial, std::optional<std::int64_t> max_iterations);
DYNJIT_API Tensors while_loop(const std::function<Tensor(const Tensors&)>& goes_on,
                              const std::function<Tensors(const Tensors&)>& body, const Tensors& initial,
                              std::int64_t max_iterations);
DYNJIT_API Tensors cond(const Tensor& test, const std::function<Tensors()>& if_true,
                        const std::function<Tensors()>& if_false);

/// The size of the first axis, which all must share.
DYNJIT_API std::int64_t length_of(const Tensors& xs);
DYNJIT_API Tensors rows_at(const Tensors& xs, Scalar index);

}  // namespace flat

/// `body(state, x)` returns a pair: the next state, and a tree y. x holds a row of each tensor of xs. The result is a
/// pair of the last state and the stacked ys. Return `std::tuple{}` for no y.
template <class Body, class State, class Xs>
auto scan(const Body& body, const State& initial, const Xs& xs, bool reverse = false) {
  using detail::leaves_of, detail::shaped_like;
  const Tensors sequences = leaves_of(xs);
  using Ys = decltype(body(shaped_like(initial, {}), shaped_like(xs, {})).second);
  std::optional<Ys> model;
  const auto turn = [&](Scalar index, const Tensors& state) {
    auto [next, y] = body(shaped_like(initial, state), shaped_like(xs, flat::rows_at(sequences, index)));
    return flat::Scanned{leaves_of(next), leaves_of(model.emplace(std::move(y)))};
  };
  const auto [last, ys] = flat::scan(flat::length_of(sequences), reverse, leaves_of(initial), turn);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the body runs at least once.
  return std::pair{shaped_like(initial, last), shaped_like<Tensor>(*model, ys)};
}

/// `state = body(i, state)` for i from `first` up to but not including `end`. Traced bounds need `max_iterations`,
/// which is a number or a `named_size`.
template <class Body, class State>
auto fori_loop(Scalar first, Scalar end, const Body& body, const State& initial,
               std::optional<std::int64_t> max_iterations = {}) {
  using detail::leaves_of, detail::shaped_like;
  const auto turn = [&](Scalar i, const Tensors& state) { return leaves_of(body(i, shaped_like(initial, state))); };
  return shaped_like(initial, flat::fori_loop(first, end, turn, leaves_of(initial), max_iterations));
}

/// `state = body(state)` while `goes_on(state)`, at most `max_iterations` times.
template <class Test, class Body, class State>
auto while_loop(const Test& goes_on, const Body& body, const State& initial, std::int64_t max_iterations) {
  using detail::leaves_of, detail::shaped_like;
  const auto test = [&](const Tensors& state) { return detail::as_tensor(goes_on(shaped_like(initial, state))); };
  const auto turn = [&](const Tensors& state) { return leaves_of(body(shaped_like(initial, state))); };
  return shaped_like(initial, flat::while_loop(test, turn, leaves_of(initial), max_iterations));
}

/// `if_true()` or `if_false()`, which return trees of the same shapes. The other's NaNs reach no value or derivative.
template <class IfTrue, class IfFalse>
auto cond(const Tensor& test, const IfTrue& if_true, const IfFalse& if_false) {
  using detail::leaves_of;
  std::optional<std::common_type_t<decltype(if_true()), decltype(if_false())>> model;
  const Tensors results = flat::cond(
      test, [&] { return leaves_of(model.emplace(if_true())); }, [&] { return leaves_of(model.emplace(if_false())); });
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): at least one branch runs.
  return detail::shaped_like(*model, results);
}

}  // namespace dynjit
