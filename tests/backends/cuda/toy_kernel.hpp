// A hand-written kernel that follows LaunchDescription's ABI, so that the runtime is tested apart from the generator.
//   y[t][j] = gain * x[T-1-t][W-1-j] + c
// A row goes through the arena, which is in shared memory if the budget allows, and with steps through the tape.
#pragma once

#include <fmt/format.h>

#include <atomic>

#include "backends/cuda/kernel_source.hpp"

namespace dynjit::testing {

inline constexpr const char* kToySource = R"(
struct Array { REAL* data; long long stride; };
struct Arguments {
  Array x, c, y;
#if TIMED
  Array tape;
#endif
  REAL* workspace;
  long long batch, steps;
};
extern __shared__ REAL shared[];

extern "C" __global__ void __launch_bounds__(BOUND) toy(const Arguments a) {
  REAL* arena = SPILLED ? a.workspace + (long long)blockIdx.x * S * W : shared;
#if FRAME
  volatile char frame[FRAME];
  frame[a.batch % FRAME] = 0;
#endif
  const long long steps = TIMED ? a.steps : 1;
  for (long long first = (long long)blockIdx.x * S; first < a.batch; first += (long long)gridDim.x * S) {
    const int count = (a.batch - first < S ? (int)(a.batch - first) : S) * W;
    Array from = a.x;
#if TIMED
    from = a.tape;
    _Pragma("unroll 1") for (long long t = 0; t < steps; ++t)
      _Pragma("unroll 1") for (int i = threadIdx.x; i < count; i += blockDim.x)
        from.data[(first + i / W) * from.stride + t * W + i % W] = a.x.data[(first + i / W) * a.x.stride + t * W + i % W];
#endif
    _Pragma("unroll 1") for (long long t = 0; t < steps; ++t) {
      _Pragma("unroll 1") for (int i = threadIdx.x; i < count; i += blockDim.x)
        arena[i] = from.data[(first + i / W) * from.stride + (steps - 1 - t) * W + i % W];
      __syncthreads();
      _Pragma("unroll 1") for (int i = threadIdx.x; i < count; i += blockDim.x)
        a.y.data[(first + i / W) * a.y.stride + t * W + i % W] =
            GAIN * arena[i - i % W + W - 1 - i % W] + a.c.data[(first + i / W) * a.c.stride];
      __syncthreads();
    }
  }
}
)";

struct Toy {
  int width = 5;
  bool timed = false;
  Dtype dtype = Dtype::f32;
  int gain = 2;
  int release = 1;      ///< Stands for the generator's sources.
  int frame_bytes = 0;  ///< Of a thread's local memory.
  std::shared_ptr<std::atomic<int>> generations = std::make_shared<std::atomic<int>>(0);

  cuda::Recipe recipe() const {
    const std::vector<std::int64_t> shape =
        timed ? std::vector<std::int64_t>{kSteps, width} : std::vector<std::int64_t>{width};
    return {.signature = {.robot = "toy robot",
                          .algorithm = "toy",
                          .dtype = dtype,
                          .inputs = {{"x", shape}, {"c", {}}},
                          .outputs = {{"y", shape}},
                          .identity = Hasher().add(width, timed, dtype, gain, frame_bytes).hash()},
            .generator = Hasher().add(release).hash(),
            .generate = [toy = *this](const cuda::Layout& layout) { return toy.generate(layout); }};
  }

  cuda::KernelSource generate(const cuda::Layout& layout) const {
    ++*generations;
    const std::int64_t arena = std::int64_t{layout.max_samples} * width * (dtype == Dtype::f32 ? 4 : 8);
    const bool spilled = arena > layout.shared_budget;
    return {
        .text = kToySource,
        .macros = {dtype == Dtype::f32 ? "REAL=float" : "REAL=double", fmt::format("W={}", width),
                   fmt::format("S={}", layout.max_samples), fmt::format("TIMED={:d}", timed),
                   fmt::format("SPILLED={:d}", spilled), fmt::format("GAIN={}", gain),
                   fmt::format("FRAME={}", frame_bytes), fmt::format("BOUND={}", cuda::launch_bound(layout.tier))},
        .launch = {.entry = "toy",
                   .samples_per_block = layout.max_samples,
                   .useful_warps = 2,
                   .shared_bytes = spilled ? 0 : arena,
                   .workspace_bytes = spilled ? arena : 0,
                   .tape_values = timed ? width : 0},
        .counts = {.operations = 2 * width, .instructions = 6 * width, .barriers = 2, .rung = spilled, .last_rung = 1}};
  }
};

/// Host arrays for a toy, with `gap` untouched values after each row.
template <class T = float>
struct ToyArrays {
  static constexpr T kGuard = -7777;

  ToyArrays(const Toy& toy, Extents of_extents, int gap = 0, bool shared_c = false)
      : extents(of_extents), c_stride(shared_c ? 0 : 1) {
    const std::int64_t row = toy.width * (toy.timed ? extents.steps : 1);
    stride = row + gap;
    x.assign(extents.batch * stride, kGuard);
    y = expected = x;
    c.resize(shared_c ? 1 : extents.batch);
    for (std::size_t i = 0; i < c.size(); ++i) c[i] = static_cast<T>(i % 1013) + 1;
    for (std::int64_t sample = 0; sample < extents.batch; ++sample) {
      for (std::int64_t j = 0; j < row; ++j) {
        const auto value = static_cast<T>((sample * row + j) % 100003);
        x[sample * stride + j] = value;
        expected[sample * stride + row - 1 - j] = static_cast<T>(toy.gain) * value + c[sample * c_stride];
      }
    }
  }

  /// Whether the runner's `run` gives the expected values and leaves the gaps.
  bool run(const Runner& runner) {
    std::fill(y.begin(), y.end(), kGuard);
    const std::array<InputView, 2> inputs = {InputView(x.data(), stride), InputView(c.data(), c_stride)};
    const std::array<OutputView, 1> outputs = {OutputView(y.data(), stride)};
    runner.run({inputs, outputs, extents});
    return y == expected;
  }

  Extents extents;
  std::int64_t stride;
  std::int64_t c_stride;
  std::vector<T> x, c, y, expected;
};

}  // namespace dynjit::testing
