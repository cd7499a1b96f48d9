// The ways in which rows reach the CPU's slots and leave them: within a kernel's own code, and past the caches.
#include <cstring>
#include <numeric>

#include "backends/cpu/conveyor.hpp"
#include "backends/cpu/lane_kernel.hpp"
#include "ir/function.hpp"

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
              std::ranges::rotate(state, state.begin() + 1);
              const std::vector<T> pushes = now.read(in[1]);
              for (std::int64_t k = 0; k < width; k += 2) state[k] = 0.5 * state[k] * state[0] + 0.25 * pushes[k];
              now.write(path, state);
              return state;
            });
            return Outputs<T>{path.values, last};
          }};
}

/// Whether a target with such tiles would move rows within the code of the kernel, or of its repeat.
bool is_conveyed(ir::Program program) {
  ir::optimise(program);
  const ir::Schedule schedule = ir::make_schedule(program, {});
  const ir::Repeat* repeat = nullptr;
  ir::for_each<ir::Repeat>(schedule.top, [&](const ir::Repeat& found) { repeat = &found; });
  const cpu::Lanes lanes{.dtype = Dtype::f64, .vector_bytes = 32};
  return !cpu::plan_conveyor(schedule, repeat, cpu::map_scratch(schedule, lanes), lanes, 2).empty();
}

void check_rows(const Function& function, std::span<const Extents> calls) {
  const ir::Program program = function.record(kUnrollLoops);
  REQUIRE(is_conveyed(program));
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
  const cpu::Sources sources(slots, kZero, lanes);
  for (int lead = 0; lead < kPerLine; ++lead) {
    CAPTURE(lanes.vector_bytes, sizeof(T), width, gap, lead);
    std::vector<T> got(3 * kPerLine + count * stride, -1), wanted = got;
    const int first = kPerLine + lead;
    for (int lane = 0; lane < count; ++lane) {
      for (int k = 0; k < width; ++k) wanted[first + lane * stride + k] = values[slots[k] * count + lane];
    }
    transposer.stream_to_rows(scratch.front().bytes, sources, reinterpret_cast<std::byte*>(&got[first]),
                              stride * sizeof(T), count);
    transposer.end_streaming();
    CHECK((got == wanted));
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
