#include "dynjit/math/loops.hpp"

#include <algorithm>
#include <cmath>

#include "dynjit/trace.hpp"
#include "math/shapes.hpp"

namespace dynjit::flat {
namespace {

using namespace math;

/// `what` says which two lists differ.
void check_same_shapes(std::string_view caller, const std::string& what, const Tensors& a, const Tensors& b) {
  if (std::ranges::equal(a, b, {}, &Tensor::shape, &Tensor::shape)) return;
  const auto listed = [](const Tensors& tensors) {
    std::string text;
    for (const Tensor& tensor : tensors) text += (text.empty() ? "" : " ") + text_of(tensor.shape());
    return "[" + text + "]";
  };
  wrong_shape(caller, what + " have the shapes " + listed(a) + " and " + listed(b) + "; make them the same");
}

const Tensors& same_state(std::string_view caller, const Tensors& initial, const Tensors& next) {
  check_same_shapes(caller, "the initial state and the state that the body returns", initial, next);
  return next;
}

/// 1 or 0.
Scalar truth_of(std::string_view caller, const Tensor& test) {
  if (test.has_named_size() || test.values().size() != 1) {
    wrong_shape(caller, "the condition has the shape " + text_of(test.shape()) +
                            ", but must be one value; reduce it first, or choose each element with where");
  }
  return where(test.values()[0], 1, 0);
}

void check_turns(std::string_view caller, std::int64_t turns) {
  if (turns < 0 && !Trace::is_running()) {
    throw Error(Code::invalid_argument,
                std::string(caller) + ": outside a trace there are no named sizes; pass a number of turns from 0 up");
  }
}

Scanned plain_scan(std::int64_t turns, bool reverse, const Tensors& initial,
                   const std::function<Scanned(Scalar, const Tensors&)>& body) {
  Scanned result{.state = initial};
  if (turns == 0) {
    // Only the body knows the shapes of its rows.
    for (const Tensor& row : body(0, initial).rows) result.rows.push_back(slice(stack({row}), 0, 0));
    return result;
  }
  std::vector<Tensors> rows(turns);
  for (std::int64_t done = 0; done < turns; ++done) {
    const std::int64_t turn = reverse ? turns - 1 - done : done;
    Scanned next = body(static_cast<double>(turn), result.state);
    result.state = same_state("scan", initial, next.state);
    rows[turn] = std::move(next.rows);
    check_same_shapes("scan", "the results of two turns", rows[reverse ? turns - 1 : 0], rows[turn]);
  }
  for (std::size_t leaf = 0; leaf < rows[0].size(); ++leaf) {
    Tensors parts;
    for (const Tensors& row : rows) parts.push_back(row[leaf]);
    result.rows.push_back(stack(parts));
  }
  return result;
}

void check_bound(Scalar bound) {
  if (!bound.is_traced() && !(std::abs(bound.number()) < 0x1p53 && bound.number() == std::floor(bound.number()))) {
    throw Error(Code::invalid_argument,
                "fori_loop: the bounds must be whole numbers, not " + std::to_string(bound.number()));
  }
}

}  // namespace

Scanned scan(std::int64_t turns, bool reverse, const Tensors& initial,
             const std::function<Scanned(Scalar, const Tensors&)>& body) {
  check_turns("scan", turns);
  if (turns == 0 || !Trace::is_running()) return plain_scan(turns, reverse, initial, body);
  Loop loop({.turns = turns, .backward = reverse}, initial);
  const Scanned next = body(loop.turn(), loop.state());
  auto [state, stacked] = loop.finish(same_state("scan", initial, next.state), next.rows);
  return {std::move(state), std::move(stacked)};
}

Tensors fori_loop(Scalar first, Scalar end, const std::function<Tensors(Scalar, const Tensors&)>& body,
                  const Tensors& initial, std::optional<std::int64_t> max_iterations) {
  check_bound(first);
  check_bound(end);
  const auto next = [&](Scalar turn, const Tensors& state) -> Tensors {
    return same_state("fori_loop", initial, body(first + turn, state));
  };
  if (!first.is_traced() && !end.is_traced() && (max_iterations.value_or(0) >= 0 || !Trace::is_running())) {
    auto turns = static_cast<std::int64_t>(end.number() - first.number());
    if (max_iterations && *max_iterations >= 0) turns = std::min(turns, *max_iterations);
    if (turns <= 0) return initial;
    return scan(turns, false, initial, [&](Scalar i, const Tensors& state) { return Scanned{next(i, state)}; }).state;
  }
  if (!max_iterations) {
    throw Error(Code::invalid_argument,
                "fori_loop: a bound is traced, so the kernel needs a limit on the turns; pass max_iterations");
  }
  Loop loop({.turns = *max_iterations, .condition = first < end}, initial);
  const Tensors state = next(loop.turn(), loop.state());
  return loop.finish(state, {}, first + loop.turn() + 1 < end).state;
}

Tensors while_loop(const std::function<Tensor(const Tensors&)>& goes_on,
                   const std::function<Tensors(const Tensors&)>& body, const Tensors& initial,
                   std::int64_t max_iterations) {
  check_turns("while_loop", max_iterations);
  const auto test = [&](const Tensors& state) { return truth_of("while_loop", goes_on(state)); };
  if (max_iterations == 0 || !Trace::is_running()) {
    Tensors state = initial;
    for (std::int64_t turn = 0; turn < max_iterations && test(state).number() != 0; ++turn) {
      state = same_state("while_loop", initial, body(state));
    }
    return state;
  }
  Loop loop({.turns = max_iterations, .condition = test(initial)}, initial);
  const Tensors next = same_state("while_loop", initial, body(loop.state()));
  return loop.finish(next, {}, test(next)).state;
}

Tensors cond(const Tensor& test, const std::function<Tensors()>& if_true, const std::function<Tensors()>& if_false) {
  const Scalar truth = truth_of("cond", test);
  if (!truth.is_traced()) return truth.number() != 0 ? if_true() : if_false();
  // Two loops of one turn. The first leaves zeros where it is not taken, and the second replaces them.
  Tensors taken;
  {
    Loop first({.turns = 1, .condition = truth}, {});
    taken = first.finish(if_true()).state;
  }
  Loop second({.turns = 1, .condition = !truth}, taken);
  const Tensors other = if_false();
  check_same_shapes("cond", "the results of the two branches", taken, other);
  return second.finish(other).state;
}

std::int64_t length_of(const Tensors& xs) {
  if (xs.empty()) wrong_shape("scan", "xs holds no tensor, so the number of turns is unknown; use fori_loop");
  for (const Tensor& x : xs) {
    if (rank_of(x) == 0) wrong_shape("scan", "xs holds a tensor of the shape (), which has no rows to loop over");
    if (x.shape()[0] != xs[0].shape()[0]) {
      wrong_shape("scan", "xs holds the shapes " + text_of(xs[0].shape()) + " and " + text_of(x.shape()) +
                              ", but all must have the same first size");
    }
  }
  return xs[0].shape()[0];
}

Tensors rows_at(const Tensors& xs, Scalar index) {
  Tensors rows;
  // A scan of no turns still runs its body, on zeros.
  for (const Tensor& x : xs) rows.push_back(rank_of(x) > 0 && x.shape()[0] == 0 ? zeros(row_shape(x)) : x.row(index));
  return rows;
}

}  // namespace dynjit::flat
