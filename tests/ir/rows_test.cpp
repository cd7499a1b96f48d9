// The ways in which rows reach the CPU's slots and leave them: within a kernel's own code, and past the caches.
#include <deque>
#include <numeric>

#include "backends/cpu/conveyor.hpp"
#include "backends/cpu/lane_kernel.hpp"
#include "ir/function.hpp"
#include "support/fenced.hpp"

namespace dynjit::testing {
namespace {

/// One input is read first and one last. The outputs come early and late, and have zeros and repeated values.
Function mixing_rows(std::int64_t width) {
  return {
      "mixing", {{width}, {width + 1}}, {{width}, {2 * width + 1}}, [=]<class T>(const Inputs<T>& in, std::int64_t) {
        Outputs<T> out(2);
        for (const T& value : in[0].values) out[0].push_back(value * value);
        for (std::int64_t k = 0; k < width; ++k) {
          const T late = ir::select(out[0][k] < 0.25, in[1].values[k], in[1].values[k + 1]) - in[0].values[0];
          out[1].insert(out[1].end(), {late, k % 3 == 0 ? T(0) : late});
        }
        out[1].push_back(in[1].values[0]);
        return out;
      }};
}

/// Its state goes out at each step, and the steps' inputs are read late.
Function following_rows(std::int64_t width) {
  return {"following",
          {{width}, {kSteps, width}},
          {{kSteps, width}, {width}},
          [=]<class T>(const Inputs<T>& in, std::int64_t steps) {
            ir::Series<T> path{.width = static_cast<int>(width)};
            std::vector<T> last = ir::scan<T>(steps, in[0].values, [&](const auto& now, std::vector<T> state) {
              std::rotate(state.begin(), state.begin() + 1, state.end());
              const std::vector<T> pushes = now.read(in[1]);
              for (std::int64_t k = 0; k < width; k += 2) state[k] = 0.5 * state[k] * state[0] + 0.25 * pushes[k];
              now.write(path, state);
              return state;
            });
            return Outputs<T>{path.values, last};
          }};
}

/// Two scans that are linear, so that their reverse needs no tape. The second uses the number of its turn.
ir::Program counting_turns(std::int64_t width, bool in_reverse) {
  const auto body = [=](const Inputs<ir::Traced>& in) {
    Outputs<ir::Traced> out(3);
    std::vector<ir::Traced> state = in[0].values;
    for (const bool counts : {false, true}) {
      state = ir::scan<ir::Traced>(0, state, [&](const auto& now, std::vector<ir::Traced> next) {
        const std::vector<ir::Traced> pushes = now.read(in[counts ? 2 : 1]);
        const ir::Traced share = counts ? 0.125 * ir::Traced(ir::Recording::graph().turn()) : ir::Traced(0.5);
        for (std::int64_t k = 0; k < width; ++k) next[k] = share * next[k] + 0.75 * pushes[k];
        out[counts ? 1 : 0] = next;
        return next;
      });
    }
    out[2] = state;
    return out;
  };
  const ArrayInfo one{"", {width}}, path{"", {kSteps, width}};
  const std::vector inputs = {one, path, path}, outputs = {path, path, one};
  ir::Program program = ir::record(inputs, outputs, kUnrollLoops, body);
  if (!in_reverse) return program;
  return ir::differentiate(program, {ir::Derivative::Mode::reverse, ir::indices(3), ir::indices(3)}, kUnrollLoops);
}

/// The bodies that would move rows within their own code, on the target with the narrowest tiles.
struct Conveyed {
  explicit Conveyed(ir::Program program) {
    ir::optimise(program);
    const cpu::Lanes lanes{.dtype = Dtype::f64, .vector_bytes = 32};
    const ir::Schedule schedule = cpu::schedule_for(program, lanes);
    const auto count = [&](const ir::Repeat* repeat) {
      if (cpu::plan_conveyor(schedule, repeat, cpu::map_scratch(schedule, lanes), lanes, 2).empty()) return;
      ++bodies;
      backward += repeat != nullptr && repeat->backward ? 1 : 0;
      with_turn += repeat != nullptr && repeat->turn != ir::kNoSlot ? 1 : 0;
    };
    count(nullptr);
    ir::for_each<ir::Repeat>(schedule.top, [&](const ir::Repeat& repeat) { count(&repeat); });
  }

  int bodies = 0, backward = 0, with_turn = 0;
};

void check_rows(const Function& function, std::span<const Extents> calls) {
  const ir::Program program = function.record(kUnrollLoops);
  REQUIRE(Conveyed(program).bodies == 1);
  for (const Dtype dtype : {Dtype::f32, Dtype::f64}) {
    for (const Executor executor : cpu_executors()) {
      const AnyKernel kernel = compile(program, dtype, executor);
      for (const Extents extents : calls) {
        CAPTURE(dtype, executor.vector_unit, extents.batch, extents.steps);
        Arrays in = function.random_inputs(extents);
        const Arrays wanted = function.on_double(in, extents);
        for (const std::int64_t gap : {0, 3})
          CHECK(error_of(run_guarded(kernel, in, extents, gap), wanted) < tolerance_of(dtype));

        in[1].resize(in[1].size() / extents.batch);  // All samples share this row.
        const Arrays spelt_out = {in[0], repeated({in[1]}, 1, extents.batch)[0]};
        CHECK(error_of(run_guarded(kernel, in, extents), function.on_double(spelt_out, extents)) < tolerance_of(dtype));
      }
    }
  }
}

TEST_CASE("rows of any width and stride reach their own samples and steps") {
  for (const std::int64_t width : {1, 2, 3, 4, 5, 7, 8, 9, 13, 17}) {
    CAPTURE(width);
    check_rows(mixing_rows(width), std::vector<Extents>{{32}, {33}, {34}, {47}, {64}});
    check_rows(following_rows(width), std::vector<Extents>{{16, 1}, {16, 2}, {35, 5}});
  }
}

/// One sample runs on the one-lane code, which moves its rows with plain copies.
template <class T>
void check_between_fences(const AnyKernel& kernel, Extents extents, bool at_end) {
  std::deque<Fenced<T>> inputs, outputs;
  for (const ArrayInfo& array : kernel.inputs()) {
    const Numbers numbers = noise(extents.batch * array.size(extents.steps), inputs.size());
    std::ranges::copy(numbers, inputs.emplace_back(numbers.size(), at_end).values.begin());
  }
  for (const ArrayInfo& array : kernel.outputs())
    outputs.emplace_back(extents.batch * array.size(extents.steps), at_end);
  const auto results_in_calls_of = [&](std::int64_t count) {
    for (const Fenced<T>& output : outputs) std::ranges::fill(output.values, NAN);
    for (std::int64_t first = 0; first < extents.batch; first += count) {
      const auto rows_of = [&](const Fenced<T>& array) {
        return &array.values[first * array.values.size() / extents.batch];
      };
      std::vector<InputView> in;
      std::vector<OutputView> out;
      in.reserve(inputs.size());
      out.reserve(outputs.size());
      for (const Fenced<T>& input : inputs) in.emplace_back(rows_of(input));
      for (const Fenced<T>& output : outputs) out.emplace_back(rows_of(output));
      kernel.run(in, out, Extents{count, extents.steps});
    }
    std::vector<T> all;
    for (const Fenced<T>& output : outputs) all.insert(all.end(), output.values.begin(), output.values.end());
    return all;
  };
  const std::vector<T> at_once = results_in_calls_of(extents.batch);
  CHECK((at_once == results_in_calls_of(1)));
}

TEST_CASE("nothing beside the arrays is touched, and a batch has the bits of its samples alone") {
  for (const std::int64_t width : {1, 3, 4, 7, 9, 20}) {
    const std::array programs = {mixing_rows(width).record(kUnrollLoops), counting_turns(width, false),
                                 counting_turns(width, true)};
    REQUIRE(Conveyed(programs[1]).bodies == 2);
    REQUIRE(Conveyed(programs[1]).with_turn == 1);
    REQUIRE(Conveyed(programs[2]).backward == 2);
    for (const ir::Program& program : programs) {
      for (const Executor executor : cpu_executors()) {
        const AnyKernel f32 = compile(program, Dtype::f32, executor), f64 = compile(program, Dtype::f64, executor);
        for (const std::int64_t batch : {5, 16, 48}) {
          for (const bool at_end : {false, true}) {
            CAPTURE(width, &program - programs.data(), executor.vector_unit, batch, at_end);
            check_between_fences<float>(f32, {batch, 4}, at_end);
            check_between_fences<double>(f64, {batch, 4}, at_end);
          }
        }
      }
    }
  }
}

template <class T>
void check_streaming(cpu::Lanes lanes, int width, int gap) {
  constexpr int kPerLine = cpu::kLineBytes / sizeof(T), kZero = 0;
  const int count = lanes.count(), stride = width + gap;
  std::vector<int> slots(width);
  for (int k = 0; k < width; ++k) slots[k] = k / 40 % 3 == 1 ? kZero : width - k;
  std::vector<cpu::CacheLine> scratch(cpu::lines_for(std::size_t{1} * (width + 2) * lanes.slot_bytes()));
  T* const values = reinterpret_cast<T*>(scratch.data());
  std::iota(values + count, values + (width + 1) * count, T{1});

  const cpu::Transposer transposer = cpu::host_target()->transposer(lanes);
  const auto to_rows = transposer.stream_to_rows != nullptr ? transposer.stream_to_rows : transposer.to_rows;
  const cpu::Sources sources(slots, kZero, lanes);
  for (int lead = 0; lead < kPerLine; ++lead) {
    CAPTURE(lanes.vector_bytes, sizeof(T), width, gap, lead);
    // The rows end a few values before a fence, which also sets their place in a line.
    const Fenced<T> got(kPerLine + count * stride - gap + lead, true);
    std::ranges::fill(got.values, -1);
    std::vector<T> wanted(got.values.size(), -1);
    const int first = kPerLine;
    for (int lane = 0; lane < count; ++lane) {
      for (int k = 0; k < width; ++k) wanted[first + lane * stride + k] = values[slots[k] * count + lane];
    }
    to_rows(scratch.front().bytes, sources, reinterpret_cast<std::byte*>(&got.values[first]), stride * sizeof(T),
            count);
    if (transposer.end_streaming != nullptr) transposer.end_streaming();
    CHECK(std::ranges::equal(got.values, wanted));
  }
}

TEST_CASE("rows that are written past the caches may start anywhere in a line, with or without gaps") {
  for (const Executor executor : cpu_executors()) {
    for (const int width : {256, 257, 263, 264, 271, 324}) {
      for (const int gap : {0, 1, 21}) {
        check_streaming<float>(cpu::host_target()->lanes(executor.vector_unit, Dtype::f32), width, gap);
        check_streaming<double>(cpu::host_target()->lanes(executor.vector_unit, Dtype::f64), width, gap);
      }
    }
  }
}

}  // namespace
}  // namespace dynjit::testing
