// A scan's state is updated where it lies when that is safe, and is right when it is not.
#include "api/recipe.hpp"
#include "backends/cpu/executor.hpp"
#include "compiler/running.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::testing {
namespace {

constexpr int kSums = 40;

/// Loops inside each other, each of which goes on while a counter of its own is below a limit that differs by sample.
/// The innermost adds to the sums, as a solver's loop over rows adds to its Hessian.
Tensor add_in_loops(const Tensor& sums, const Tensors& in, int depth, bool is_guarded = true) {
  const Tensor limit = op("mul", {in[1][depth], 3.0});
  LoopOptions options{.turns = 3};
  if (is_guarded) options.condition = op("less", {-1.0, limit}).item();
  Loop loop(options, {sums});
  const Tensor state = loop.state()[0];
  const Tensor next = depth == 0 ? op("add", {state, op("mul", {in[0], op("sin", {op("add", {loop.turn(), limit})})})})
                                 : add_in_loops(add_in_loops(state, in, depth - 1), in, depth - 1);
  return loop.finish({next}, {}, op("less", {loop.turn(), limit}).item()).state[0];
}

template <class Body>
Function of_sums_and_limits(Body body) {
  return traced({{"x", {kSums}}, {"limits", {3}}}, [&](const Tensors& in) { return Tensors{body(in)}; });
}

void check_on_every_executor(const Function& function) {
  const EmulatedGpu gpu;
  const Sizes sizes = sizes_of(19);
  const Arrays inputs = noise_for(function.inputs(), sizes, 1);
  const Arrays wanted = run(on(Executor::reference(), function), inputs, sizes);
  for (const Executor& executor : all_executors())
    CHECK(error_of(run(on(executor, function), inputs, sizes), wanted) < 1e-12);
}

TEST_CASE("sums that nested loops add to are stored once a turn, and not copied between the loops") {
  const Function function = of_sums_and_limits([](const Tensors& in) { return add_in_loops(in[0], in, 2); });
  const ir::Schedule schedule = ir::make_schedule(Source(function, Dtype::f32).program(cpu::kTraceOptions), {});
  std::int64_t stores = 0;
  ir::for_each<ir::Repeat>(schedule.top, [&](const ir::Repeat& repeat) {
    for (const ir::Statement& statement : repeat.body.statements) {
      if (const auto* phase = statement.as<ir::Phase>())
        stores += std::ranges::count(phase->front().code, ir::Opcode::store, &ir::Instruction::op);
    }
  });
  constexpr int kInnermostLoops = 4;
  CHECK(stores >= kInnermostLoops * kSums);
  CHECK(stores < (kInnermostLoops + 1) * kSums);
  check_on_every_executor(function);
}

TEST_CASE("a state that is still needed is not overwritten") {
  const auto body = [](const Tensors& in) {
    const Tensor limit = op("mul", {in[1][2], 3.0});
    Loop loop({.turns = 4, .condition = op("less", {-1.0, limit}).item()},
              Tensors(8, Tensor({2}, {in[0][0].item(), in[0][1].item()})));
    const Tensors& old = loop.state();
    const Tensors given = {old[0], in[1]};
    const Tensor early = op("mul", {old[2], 0.5}), between = add_in_loops(old[6], given, 0);
    const Tensors next = {
        op("add", {old[1], old[2]}),  // Reads the third after its next value is made, and an inner loop has run.
        old[0],                       // Half of a swap.
        early,
        add_in_loops(old[3], given, 0, false),  // An unguarded loop also changes the samples that have stopped.
        add_in_loops(old[4], given, 0),         // Its old value is read after the inner loop.
        op("subtract", {op("cos", {old[4]}), op("mul", {old[5], between})}),
        add_in_loops(between, given, 0),  // The value between its two loops is read after both.
        op("add", {old[7], op("sin", {between})})};
    Tensor total = 0.0;
    for (const Tensor& part : loop.finish(next, {}, op("less", {loop.turn(), limit}).item()).state)
      total = op("add", {op("mul", {total, 0.7}), part});
    return total;
  };
  check_on_every_executor(of_sums_and_limits(body));
}

}  // namespace
}  // namespace dynjit::testing
