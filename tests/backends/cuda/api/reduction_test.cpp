// The second stage, on the host and on the GPU, behind a first stage that only copies its input to each output.
#include "backends/reduction.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "backends/cuda/codegen/reduction.hpp"
#include "backends/cuda/compile/ahead_of_time.hpp"
#include "backends/cuda/emulated_gpu.hpp"
#include "backends/cuda/graph.hpp"
#include "dynjit/cache.hpp"
#include "dynjit/interrupt.hpp"
#include "dynjit/trace.hpp"
#include "support/kernel_runs.hpp"
#include "support/uniform.hpp"

namespace dynjit::testing {
namespace {

ArrayInfo copy_of_x(Reduction reduction, bool shared = false) {
  return {.name = "y", .shape = {kSteps}, .shared = shared, .reduction = reduction};
}

const std::vector<ArrayInfo> kSums = {copy_of_x(Reduction::sum), copy_of_x(Reduction::sum, true)};
const std::vector<ArrayInfo> kEveryKind = {copy_of_x(Reduction::sum), copy_of_x(Reduction::none),
                                           copy_of_x(Reduction::sum, true), copy_of_x(Reduction::min),
                                           copy_of_x(Reduction::max, true)};

Signature copying(const std::vector<ArrayInfo>& outputs, Dtype dtype) {
  return {.algorithm = std::string(kFunctionAlgorithm),
          .dtype = dtype,
          .inputs = {{"x", {kSteps}}},
          .outputs = outputs,
          .identity = Hasher().add(outputs.size(), dtype).hash(),
          .title = "copy"};
}

/// It overwrites its scratch, to show that this overlaps nothing else.
class CopyingRunner : public Runner {
 public:
  CopyingRunner(const Signature& signature, int threads) : Runner(signature, Executor::cpu(threads)) {}

  void run(const Batch& batch) const override {
    const std::size_t bytes = signature().value_bytes();
    for (const OutputView& to : batch.outputs) {
      for (std::int64_t i = 0; i < batch.sizes.batch; ++i) {
        std::copy_n(static_cast<const char*>(batch.inputs[0].data) + i * batch.inputs[0].stride * bytes,
                    batch.sizes.named[0] * bytes, static_cast<char*>(to.data) + i * to.stride * bytes);
      }
    }
  }
  std::unique_ptr<Scratch> make_scratch(const Sizes&) const override { return nullptr; }
  void launch(const Batch& batch, Scratch&, Stream) const override { run(batch); }
  std::size_t scratch_bytes(const Sizes&) const override { return 100; }
  void launch(const Batch& batch, ScratchView scratch, Stream) const override {
    run(batch);
    std::memset(scratch.data, 0xff, scratch_bytes(batch.sizes));
  }
};

AnyKernel copy_on_host(const std::vector<ArrayInfo>& outputs, Dtype dtype, int threads = 1) {
  return AnyKernel(with_reductions(std::make_shared<CopyingRunner>(copying(outputs, dtype), threads)));
}

constexpr const char* kCopySource = R"(
using real = REAL;
struct Array { real* data; long long stride; };
struct Arguments { Array x, y[OUTPUTS]; real* workspace; long long batch, width; };
extern "C" __global__ void copy(const Arguments a) {
  _Pragma("unroll 1")
  for (long long n = blockIdx.x * blockDim.x + threadIdx.x; n < a.batch * a.width; n += gridDim.x * blockDim.x) {
    const long long i = n / a.width, j = n - i * a.width;
    _Pragma("unroll") for (int k = 0; k < OUTPUTS; ++k) a.y[k].data[i * a.y[k].stride + j] = a.x.data[i * a.x.stride + j];
  }
}
)";

cuda::Recipe copy_recipe(const std::vector<ArrayInfo>& outputs, Dtype dtype) {
  const Signature signature = copying(outputs, dtype);
  return {signature, {}, [signature](const cuda::Layout&) {
            cuda::KernelSource source{.text = kCopySource,
                                      .macros = {signature.dtype == Dtype::f32 ? "REAL=float" : "REAL=double",
                                                 fmt::format("OUTPUTS={}", signature.outputs.size())},
                                      .launch = {.entry = "copy"}};
            cuda::add_second_stage(signature, source);
            return source;
          }};
}

AnyKernel copy_on_gpu(const std::vector<ArrayInfo>& outputs, Dtype dtype, const GpuOptions& options = kUntuned) {
  return AnyKernel(cuda::prepare(copy_recipe(outputs, dtype), Executor::cuda(), options));
}

Sizes grouped(std::int64_t groups, std::int64_t group, std::int64_t width) {
  Sizes sizes({groups * group, width});
  sizes.group = group;
  return sizes;
}

/// The order as it is documented, over `count` values that lie `step` apart.
template <class T>
T pairwise(Reduction reduction, const T* values, std::int64_t count, std::int64_t step) {
  if (count <= 1) return count == 1 ? *values : 0;
  const auto half = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count - 1)));
  const T left = pairwise(reduction, values, half, step);
  const T right = pairwise(reduction, values + half * step, count - half, step);
  if (reduction == Reduction::sum || std::isnan(left) || std::isnan(right)) return left + right;
  return reduction == Reduction::min ? std::min(left, right) : std::max(left, right);
}

/// The arrays of one call, with a value between the outputs' rows that must stay.
template <class T>
struct Copies {
  static constexpr T kGuard = -7777;

  Copies(const AnyKernel& of_kernel, const Sizes& of_sizes) : kernel(of_kernel), sizes(of_sizes) {
    const std::vector<double> drawn = Uniform(sizes.batch)(sizes.batch * width() + 1, -1, 1);
    x.assign(drawn.begin(), drawn.end());
  }

  std::int64_t width() const { return sizes.named[0]; }

  bool run() {
    clear();
    kernel.run(std::array{InputView(x.data())}, views([](auto& array) { return array.data(); }), sizes);
    return are_right();
  }

  /// `launch(inputs, outputs)` gets arrays in the executor's memory.
  template <class Launch>
  bool launch_by(Launch launch, Stream stream = nullptr) {
    clear();
    if (kernel.executor().kind != ExecutorKind::cuda) {
      launch(std::array{InputView(x.data())}, views([](auto& array) { return array.data(); }));
      return are_right();
    }
    std::vector<gpu::DeviceBuffer> buffers;
    const auto uploaded = [&](const std::vector<T>& array) {
      buffers.emplace_back(array.size() * sizeof(T)).upload(array.data(), array.size() * sizeof(T), stream);
      return buffers.back().data();
    };
    const std::vector<OutputView> outputs = views(uploaded);
    launch(std::array{InputView(uploaded(x))}, outputs);
    for (std::size_t k = 0; k < y.size(); ++k) buffers[k].download(y[k].data(), y[k].size() * sizeof(T), stream);
    return are_right();
  }

  bool launch(Workspace& workspace) {
    return launch_by([&](const auto& in, const auto& out) { kernel.launch(in, out, sizes, workspace); });
  }

  void clear() {
    y.clear();
    for (const ArrayInfo& output : kernel.outputs()) y.emplace_back(sizes.rows(output) * (width() + 1) + 1, kGuard);
  }

  template <class Place>
  std::vector<OutputView> views(Place place) {
    std::vector<OutputView> outputs;
    for (std::vector<T>& array : y) outputs.emplace_back(place(array), width() + 1);
    return outputs;
  }

  bool are_right() const {
    for (std::size_t k = 0; k < y.size(); ++k) {
      const ArrayInfo& output = kernel.outputs()[k];
      const std::int64_t rows = sizes.rows(output);
      for (std::int64_t n = 0; n < std::ssize(y[k]); ++n) {
        const std::int64_t row = n / (width() + 1), column = n % (width() + 1);
        T wanted = kGuard;
        if (row < rows && column < width()) {
          const std::int64_t count = sizes.batch / rows;
          wanted = pairwise(output.reduction, x.data() + row * count * width() + column, count, width());
        }
        const T got = y[k][n];
        if (std::isnan(wanted) ? !std::isnan(got) : got != wanted || std::signbit(got) != std::signbit(wanted))
          return false;
      }
    }
    return true;
  }

  const AnyKernel& kernel;
  Sizes sizes;
  std::vector<T> x;
  std::vector<std::vector<T>> y;
};

TEST_CASE("a runner with nothing to reduce is left as it is") {
  const auto runner = std::make_shared<CopyingRunner>(copying({copy_of_x(Reduction::none)}, Dtype::f32), 1);
  CHECK(with_reductions(runner) == runner);
}

TEMPLATE_TEST_CASE("the host reduces in one order, whatever its threads and chunks", "", float, double) {
  const AnyKernel kernel = copy_on_host(kEveryKind, dtype_of<TestType>, GENERATE(1, 3));
  Workspace workspace = kernel.workspace(Extents{20'000, 1100});
  // The widths give chunks of 1024 down to 16 samples, and the groups end inside chunks and ranges.
  for (const Sizes& sizes :
       {grouped(1, 1, 3), grouped(5, 1, 3), grouped(3, 2, 0), grouped(1, 7, 5), grouped(1, 20'000, 1),
        grouped(3, 6007, 2), grouped(700, 7, 19), grouped(9, 64, 130), grouped(5, 37, 1100), Sizes({129, 1100})}) {
    CAPTURE(sizes.batch, sizes.group, sizes.named[0]);
    Copies<TestType> copies(kernel, sizes);
    CHECK(copies.run());
    CHECK(copies.launch(workspace));
    std::vector<std::byte> scratch(kernel.scratch_bytes(sizes));
    CHECK(copies.launch_by([&](const auto& in, const auto& out) {
      kernel.launch(in, out, sizes, ScratchView{scratch.data(), scratch.size()});
    }));
  }
}

TEMPLATE_TEST_CASE("the GPU reduces in that order, whatever its chunks", "", float, double) {
  const EmulatedGpu gpu({.devices = {{.memory_bytes = 640 << 10}}});  // Which makes chunks of 32 to 640 samples.
  const AnyKernel kernel = copy_on_gpu(kEveryKind, dtype_of<TestType>);
  Workspace workspace = kernel.workspace(Extents{3100, 20});
  for (const Sizes& sizes : {grouped(1, 1, 3), grouped(5, 1, 3), grouped(3, 2, 0), grouped(1, 32, 1),
                             grouped(3, 1027, 1), grouped(60, 33, 1), grouped(50, 7, 20), Sizes({1100, 3})}) {
    CAPTURE(sizes.batch, sizes.group, sizes.named[0]);
    Copies<TestType> copies(kernel, sizes);
    CHECK(copies.run());
    CHECK(copies.launch(workspace));
  }
  const auto is_first_stage = [](const emulator::Launch& launch) { return launch.kernel == "copy"; };
  emulator::clear_logs();
  CHECK(Copies<TestType>(kernel, grouped(50, 7, 20)).launch(workspace));
  CHECK(std::ranges::count_if(emulator::launches(), is_first_stage) == 11);
}

TEST_CASE("a traced function is reduced in that order on every executor") {
  const EmulatedGpu gpu;
  constexpr std::int64_t kWidth = 70;
  Trace trace("copy", {{"x", {kWidth}}});
  const Function sum = trace.finish({"y"}, trace.arguments()).reduced(Reduction::sum);
  std::vector<Executor> executors = cpu_executors();
  for (Executor& executor : executors) executor.threads = 3;
  executors.insert(executors.end(), {Executor::reference(), Executor::cuda()});
  for (const Executor& executor : executors) {
    CAPTURE(name_of(executor.kind));
    const AnyKernel kernel = sum.compile(Dtype::f32, {.executor = executor, .gpu = kUntuned});
    const Sizes sizes = grouped(3, executor.kind == ExecutorKind::cuda ? 77 : 1077, kWidth);
    Workspace workspace = kernel.workspace(sizes);
    CHECK(Copies<float>(kernel, sizes).run());
    CHECK(Copies<float>(kernel, sizes).launch(workspace));
  }
}

TEST_CASE("the GPU reduces more outputs than one launch takes, and is tuned for them") {
  const EmulatedGpu gpu({.devices = {{.multiprocessors = 1}}, .execute = false});
  const AnyKernel kernel = copy_on_gpu(std::vector(20, copy_of_x(Reduction::max)), Dtype::f32, {.first_batch = 80});
  emulator::set_execution(true);
  CHECK(Copies<float>(kernel, grouped(2, 40, 2)).run());
}

TEST_CASE("NaN, infinity and the sign of zero come through every reduction") {
  const EmulatedGpu gpu;
  for (const AnyKernel& kernel : {copy_on_host(kEveryKind, Dtype::f32), copy_on_gpu(kEveryKind, Dtype::f32)}) {
    for (const int sample : {0, 1, 33, 36}) {
      Copies<float> copies(kernel, grouped(2, 37, 5));
      for (int i = 0; i < 74; ++i) copies.x[5 * i + 1] = -0.0F;
      copies.x[5 * sample] = copies.x[5 * sample + 4] = NAN;
      copies.x[5 * sample + 2] = INFINITY;
      CHECK(copies.run());
      CHECK(std::isnan(copies.y[3][0]));
      CHECK_FALSE(std::isnan(copies.y[3][6]));  // The other group's minimum.
    }
  }
}

TEST_CASE("a long sum keeps its digits in single precision") {
  const AnyKernel kernel = copy_on_host(kSums, Dtype::f32);
  const std::vector<float> x(3'000'001, 0.1F);
  std::array<float, 1> sum{}, shared_sum{};
  Kernel<float>(kernel).run({x}, {sum, shared_sum}, 1);
  CHECK(std::abs(sum[0] / (static_cast<double>(x.size()) * x[0]) - 1) < 2e-7);  // One after another: 2e-2.
}

TEST_CASE("a wide gradient over a large batch needs little scratch") {
  const EmulatedGpu gpu;
  const std::vector<ArrayInfo> gradient = {copy_of_x(Reduction::sum, true)};
  CHECK(copy_on_host(gradient, Dtype::f32).scratch_bytes({65536, 24000}) < 4 << 20);
  CHECK(copy_on_gpu(gradient, Dtype::f32).scratch_bytes({65536, 24000}) < 600 << 20);
  CHECK_THROWS_WITH(copy_on_host(kSums, Dtype::f32).workspace(2, kLargestExtent), ContainsSubstring("smaller sizes"));
}

TEST_CASE("an empty batch sums to zero, and has no minimum") {
  const EmulatedGpu gpu;
  const auto make = GENERATE(
      +[](const std::vector<ArrayInfo>& outputs) { return copy_on_host(outputs, Dtype::f32); },
      +[](const std::vector<ArrayInfo>& outputs) { return copy_on_gpu(outputs, Dtype::f32); });
  const AnyKernel sums = make(kSums), extremes = make(kEveryKind);
  Workspace workspace = sums.workspace(1, 1);
  for (const Sizes& sizes : {Sizes({0, 3}), grouped(0, 4, 3)}) {
    CHECK(Copies<float>(sums, sizes).run());
    CHECK(Copies<float>(sums, sizes).launch(workspace));
  }
  CHECK_THROWS_WITH(Copies<float>(extremes, Extents{0, 3}).run(),
                    ContainsSubstring("y is the minimum over the batch, which is empty"));
}

TEST_CASE("groups that do not divide the batch, and outputs of the wrong size, are refused") {
  const Kernel<float> kernel(copy_on_host(kSums, Dtype::f32));
  std::vector<float> x(12), sums(4), total(2);
  Sizes sizes = grouped(2, 3, 2);
  CHECK_NOTHROW(kernel.run({x}, {sums, total}, sizes));
  CHECK_THROWS_WITH(kernel.run({x}, {x, total}, sizes), ContainsSubstring("needs 4: one row of 2 for each 3 samples"));
  for (const std::int64_t group : {4, -1}) {
    sizes.group = group;
    CHECK_THROWS_WITH(kernel.run({x}, {sums, total}, sizes), ContainsSubstring("cannot be split into groups"));
  }
  std::array<std::byte, 512> scratch{};
  CHECK_THROWS_WITH(kernel.launch({x.data()}, {sums.data(), total.data()}, grouped(2, 3, 2),
                                  ScratchView{scratch.data(), scratch.size()}),
                    ContainsSubstring("scratch is too small"));
}

TEST_CASE("a long reduction can be interrupted") {
  const AnyKernel kernel = copy_on_host(kSums, Dtype::f32, 2);
  float x = 1, sum = 0, total = 0;
  const Interruptible scope([] { return true; });
  CHECK_THROWS_AS(
      kernel.run(std::array{InputView(&x, 0)}, std::array{OutputView(&sum), OutputView(&total)}, {kLargestExtent, 1}),
      Interrupted);
}

TEST_CASE("both stages come from one cache entry, allocate nothing, and can be captured") {
  const EmulatedGpu gpu;
  const gpu::CompileReport report = cuda::compile(copy_recipe(kSums, Dtype::f64), {}, "sm_90");
  CHECK(report.registers < 40);  // The second stage alone has 32 doubles.
  CHECK(Cache().list().size() == 1);

  const ScopedVariable no_nvrtc = without_nvrtc();
  const HostContext host;
  const AnyKernel kernel = copy_on_gpu(kSums, Dtype::f64);
  const Sizes sizes = GENERATE(grouped(3, 50, 2), Sizes({0, 2}));
  Workspace workspace = kernel.workspace(sizes);
  const auto replay = [&](const auto& in, const auto& out) {
    emulator::clear_logs();
    const Graph graph(host.stream, [&] { kernel.launch(in, out, sizes, workspace, host.stream); });
    CHECK(emulator::count_calls("cuMemAlloc") == 0);
    CHECK(emulator::launches().empty());
    graph.replay(host.stream);
    REQUIRE_CUDA(cuStreamSynchronize(host.stream));
  };
  CHECK(Copies<double>(kernel, sizes).launch_by(replay, host.stream));
}

}  // namespace
}  // namespace dynjit::testing
