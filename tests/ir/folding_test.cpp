// What tracing, optimising and scheduling leave out.
#include "ir/function.hpp"
#include "ir/schedule/schedule.hpp"

namespace dynjit::testing {
namespace {

using ir::Traced;

std::int64_t operations_of(const std::function<std::vector<Traced>(Traced, Traced, Traced)>& body, int results = 1) {
  ir::Program program = ir::record({{"", {3}}}, {{"", {results}}}, kKeepLoops, [&](const Inputs<Traced>& in) {
    return Outputs<Traced>{body(in[0].values[0], in[0].values[1], in[0].values[2])};
  });
  ir::optimise(program);
  return ir::count_operations(program);
}

/// Each loop reads only the one before.
Function pipeline(int stages, int rows) {
  return {"pipeline", {{rows}}, {{rows}}, [=]<class T>(const Inputs<T>& in, std::int64_t) {
            std::vector<T> x = in[0].values;
            for (int stage = 0; stage < stages; ++stage) {
              x = ir::parallel_for<T>(ir::indices(rows), [&](const auto& row) {
                return 0.5 * row.at(x) * row.read([&](int i) { return x[(i + 1) % rows]; }) + 0.25 * row.at(x) - 0.3;
              });
            }
            return Outputs<T>{x};
          }};
}

ir::Schedule schedule_of(const Function& function) {
  ir::Program program = function.record();
  ir::optimise(program);
  return ir::make_schedule(program, {});
}

TEST_CASE("constants, identities, signs and repeats fold as they are traced") {
  ir::Graph graph;
  const ir::Recording recording(graph);
  const Traced x(graph.input(0, 0)), y(graph.input(0, 1));
  const auto same = [](Traced a, Traced b) { return a.value == b.value; };

  CHECK(same(x * 0, 0));
  CHECK(same(0 / x, 0));
  CHECK(same(x + -x, 0));
  CHECK(same(-Traced(0), 0));
  CHECK(same(x * 1, x));
  CHECK(same(x + 0, x));
  CHECK(same(-1 * x, -x));
  CHECK(same(x / 4, x * 0.25));
  CHECK(same(Traced(2) * 3 - sqrt(Traced(16)) / 8 + sin(Traced(0)) + cos(Traced(0)), 6.5));
  CHECK(same(x * y, y * x));
  CHECK(same(x + y, y + x));
  CHECK(same(x - y, -(y - x)));
  CHECK(same(-x * y, -(x * y)));
  CHECK(same(x / -y, -(x / y)));
  CHECK(same(sin(-x), -sin(x)));
  CHECK(same(cos(-x), cos(x)));
  CHECK(same(select(x < y, x, x), x));
  CHECK(same(select(Traced(1) < Traced(1), x, y), y));

  CHECK(!same(x / y, y / x));
  CHECK(!same(x - y, x + y));
  CHECK(!same(sqrt(-x), sqrt(x)));
  CHECK(!same(select(x < y, x, y), select(y < x, y, x)));
}

TEST_CASE("dead values cost nothing, and products fuse into sums") {
  CHECK(operations_of([](Traced x, Traced y, Traced) { return std::vector{sin(x * y) * 0 - x}; }) == 0);
  CHECK(operations_of([](Traced x, Traced y, Traced z) { return std::vector{z - x * y}; }) == 1);
  CHECK(operations_of([](Traced x, Traced y, Traced z) { return std::vector{x * x + y * y + z * z}; }) == 3);
  CHECK(operations_of([](Traced x, Traced y, Traced z) { return std::vector{x + (x * y + y * z)}; }) == 2);
  CHECK(operations_of([](Traced x, Traced y, Traced z) { return std::vector{x * y + z, x * y - z}; }, 2) == 2);
}

TEST_CASE("what is the same in every row is computed once") {
  CHECK(operations_of(
            [](Traced x, Traced y, Traced z) {
              const std::vector<Traced> values = {x, y, z};
              return ir::parallel_for<Traced>(ir::indices(3),
                                              [&](const auto& row) { return row.at(values) * sqrt(cos(x)); });
            },
            3) == 2 + 3);
}

TEST_CASE("a loop's code does not grow with its rows") {
  const auto code_size = [](int rows) {
    const ir::Schedule schedule = schedule_of(pipeline(3, rows));
    std::int64_t size = 0;
    for_each_listing(schedule, [&](const ir::Listing& listing) { size += listing.is_loop() ? listing.length() : 0; });
    return size;
  };
  CHECK(code_size(8) > 0);
  CHECK(code_size(800) == code_size(8));
}

TEST_CASE("the arena reuses the slots of dead values") {
  constexpr int kRows = 20;
  const Function function = pipeline(40, kRows);
  CHECK(schedule_of(function).slots <= 5 * kRows);
  const EmulatedGpu gpu;
  for (const Executor executor : compiling_executors())
    CHECK(function.error_in(compile(function.record(), Dtype::f64, executor), {9}) < 1e-13);
}

TEST_CASE("a constant that the precision cannot hold is refused") {
  const Function huge("huge", {{}}, {{}},
                      []<class T>(const Inputs<T>& in, std::int64_t) { return Outputs<T>{{1e60 * in[0].values[0]}}; });
  for (const Executor executor : cpu_executors()) {
    CHECK_THAT(message_of(Code::unsupported, [&] { compile(huge.record(), Dtype::f32, executor); }),
               ContainsSubstring("not finite in f32"));
    CHECK(huge.error_in(compile(huge.record(), Dtype::f64, executor), {}) == 0);
  }
}

}  // namespace
}  // namespace dynjit::testing
