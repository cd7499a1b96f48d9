#include "saved/subjects.hpp"

namespace dynjit::testing {
namespace {

TEST_CASE("a function's text indents its loops, and numbers its callees") {
  const Function square = square_with_rule();
  const auto body = [&](const Tensor& gain, const Tensor& xs) {
    const auto step = [&](const Tensor& total, const Tensor& x) { return std::pair{total - square({x})[0], total}; };
    return scan(step, 2 * gain, xs, true);
  };
  const Function function = trace_function("run", {shared("gain", {}), {"xs", {kSteps}}}, body, {"end", "path"});
  CHECK(function.reduced(Reduction::sum).text() ==
        R"(run(gain: shared (), xs: (T,)) -> (end: sum of (), path: sum of (T,))

f0(gain[1], xs[T x 1]):
  @2 = table[T x 1]
  [%0] = read gain[0]
  %1 = mul %0, 2
  for %2 in T turns, backward:
    %3 = carry from %1
    [%4] = read xs[%2 * 1 + 0]
    [%5] = call f1([%4])
    %6 = add %3, -%5
    write [%3] to @2[%2 * 1 + 0]
    next %3 = %6
  %7 = last %3
  return end = [%7]
  return path = @2

f1(in0[1]) with the rule f2:
  [%0] = call f3([in0[0]])
  return out0 = [%0]

f2(in0[1], in1[1], in2[1]):
  %0 = mul in2[0], 3
  return out0 = [%0]

f3(in0[1]):
  %0 = mul in0[0], in0[0]
  return out0 = [%0]
)");
}

TEST_CASE("the text shows parallel loops, guards, products and tables") {
  CHECK_THAT(parallel_loop().text(), ContainsSubstring("  for each of 3 rows:\n    %4 = one of [%0, %1, %2]\n"));
  const std::string text = constructs().vjp().text();
  for (const char* part : {"in 5 turns, while %", "matrix(w[0], 8 x 8, steps 1 and 8) times", "add the outer product",
                           "of [0.5, -2, 7]", "rows of points", "table[T1 x 2] of zeros"})
    CHECK_THAT(text, ContainsSubstring(part));
}

TEST_CASE("a name cannot pass for a part of the text") {
  const std::string text = trace_function("f\n", {{"x\nreturn", {}}}, std::identity(), {"%0"}).text();
  CHECK(std::ranges::count(text, '\n') == 4);
  CHECK_THAT(text, ContainsSubstring("return '%0' = ['x"));
}

}  // namespace
}  // namespace dynjit::testing
