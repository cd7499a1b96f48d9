// Named sizes, shared inputs and the user's names, on a hand-written kernel that follows LaunchDescription's ABI.
#include <numeric>

#include "backends/cuda/emulated_gpu.hpp"
#include "backends/cuda/tune/tuner.hpp"
#include "dynjit/cache.hpp"

namespace dynjit::testing {
namespace {

// y[n] = w[0] * (x[0] + ... + x[T-1]) + w[1] * z[n]. A block takes one sample, whose x and z pass through its
// workspace.
constexpr const char* kTwoSizesSource = R"(
struct Array { float* data; long long stride; };
struct Arguments { Array x, z, w, y; char* workspace; long long batch, T, N; };
extern "C" __global__ void two_sizes(const Arguments a) {
  if (threadIdx.x != 0) return;
  float* own = (float*)(a.workspace + blockIdx.x * (8 + 4 * a.T + 4 * a.N));
  for (long long i = blockIdx.x; i < a.batch; i += gridDim.x) {
    volatile float *w = own, *x = own + 2, *z = x + a.T;
    for (int k = 0; k < 2; ++k) w[k] = a.w.data[i * a.w.stride + k];
    _Pragma("unroll 1") for (long long t = 0; t < a.T; ++t) x[t] = a.x.data[i * a.x.stride + t];
    _Pragma("unroll 1") for (long long n = 0; n < a.N; ++n) z[n] = a.z.data[i * a.z.stride + n];
    float sum = 0;
    _Pragma("unroll 1") for (long long t = 0; t < a.T; ++t) sum += x[t];
    _Pragma("unroll 1") for (long long n = 0; n < a.N; ++n) a.y.data[i * a.y.stride + n] = w[0] * sum + w[1] * z[n];
  }
}
)";

/// `prefix` begins every name that the user chose.
cuda::Recipe two_sizes(const std::string& prefix = "") {
  const Signature signature{.algorithm = std::string(kFunctionAlgorithm),
                            .inputs = {{prefix + "x", {named_size(0)}},
                                       {prefix + "z", {named_size(1)}},
                                       {.name = prefix + "w", .shape = {2}, .shared = true}},
                            .outputs = {{prefix + "y", {named_size(1)}}},
                            .identity = Hash::of("two sizes"),
                            .title = prefix + "blend",
                            .size_names = {prefix + "T", prefix + "N"}};
  return {signature, {}, [](const cuda::Layout&) {
            return cuda::KernelSource{
                .text = kTwoSizesSource,
                .launch = {
                    .entry = "two_sizes", .samples_per_block = 1, .workspace_bytes = 8, .workspace_per_size = {4, 4}}};
          }};
}

Kernel<float> prepared(const cuda::Recipe& recipe, const GpuOptions& options = kUntuned) {
  return Kernel<float>(AnyKernel(cuda::prepare(recipe, Executor::cuda(), options)));
}

Sizes sizes_of(std::int64_t batch, std::int64_t steps, std::int64_t count) {
  Sizes sizes({.batch = batch});
  sizes.named = {steps, count};
  return sizes;
}

struct Blend {
  explicit Blend(const Sizes& of_sizes)
      : sizes(of_sizes), x(sizes.batch * sizes.named[0]), z(sizes.batch * sizes.named[1]), y(z.size()) {
    std::iota(x.begin(), x.end(), 1);
    std::iota(z.begin(), z.end(), -50);
    for (std::int64_t i = 0; i < std::ssize(z); ++i) {
      const auto row = x.begin() + i / sizes.named[1] * sizes.named[0];
      wanted.push_back(w[0] * std::accumulate(row, row + sizes.named[0], 0.0F) + w[1] * z[i]);
    }
  }

  bool run(const Kernel<float>& kernel) {
    kernel.run({x, z, w}, {y}, sizes);
    return y == wanted;
  }

  bool launch(const Kernel<float>& kernel, Workspace& workspace) {
    std::vector<gpu::DeviceBuffer> device;
    for (const auto* host : {&x, &z, &w, &y})
      device.emplace_back(host->size() * sizeof(float)).upload(host->data(), host->size() * sizeof(float));
    kernel.launch({device[0].data<float>(), device[1].data<float>(), device[2].data<float>()},
                  {device[3].data<float>()}, sizes, workspace);
    device[3].download(y.data(), y.size() * sizeof(float));
    return y == wanted;
  }

  Sizes sizes;
  std::vector<float> x, z, w = {2, 3}, y, wanted;
};

TEST_CASE("each named size reaches the kernel, and a shared input has one row") {
  const EmulatedGpu gpu;
  const Kernel<float> kernel = prepared(two_sizes(), {});  // With tuning, which launches it too.
  CHECK(kernel.algorithm() == "blend");
  CHECK(kernel.size_names() == std::vector<std::string>{"T", "N"});
  Workspace workspace = kernel.workspace(sizes_of(40, 5, 7));
  for (const Sizes& sizes : {sizes_of(1, 2, 3), sizes_of(40, 5, 7), sizes_of(9, 0, 1), sizes_of(3, 4, 0)}) {
    CHECK(Blend(sizes).run(kernel));
    CHECK(Blend(sizes).launch(kernel, workspace));
  }
  CHECK(cuda::tune(two_sizes(), 0, {.tier = Tier::minimal, .samples_per_block = 1}, {.batches = {4}}).complete);
}

TEST_CASE("the grid is capped by a workspace that grows with the sizes") {
  const EmulatedGpu gpu({.devices = {{.memory_bytes = 32 * 1024}}});  // A 32nd of it may be workspace.
  const Kernel<float> kernel = prepared(two_sizes());
  Workspace workspace = kernel.workspace(sizes_of(4, 100, 48));
  for (const auto& [steps, blocks] : {std::pair(100, 1), {78, 2}, {14, 4}}) {
    CHECK(Blend(sizes_of(4, steps, 48)).launch(kernel, workspace));
    CHECK(emulator::launches().back().grid == blocks);
  }
}

TEST_CASE("calls that do not fit the named sizes or the shared input are refused in the user's names") {
  const EmulatedGpu gpu;
  const Kernel<float> kernel = prepared(two_sizes());
  Blend blend(sizes_of(3, 2, 4));
  const std::array<InputView, 3> in = {blend.x.data(), blend.z.data(), InputView(blend.w.data(), 2)};
  const std::array<OutputView, 1> out = {blend.y.data()};
  const auto needs_sizes = Catch::Matchers::Matches("blend has the sizes T, N, .* pass a dynjit::Sizes.*");
  CHECK_THROWS_WITH(kernel.run(in, out, {3, 2}), needs_sizes);
  CHECK_THROWS_WITH(kernel.run(in, out, {}), needs_sizes);
  CHECK_THROWS_WITH(kernel.run({blend.x, blend.z, blend.w}, {blend.y}, 2), needs_sizes);
  CHECK_THROWS_WITH(kernel.workspace(3, 2), needs_sizes);
  CHECK_THROWS_WITH(kernel.scratch_bytes({3, 2}), needs_sizes);

  CHECK_THROWS_WITH(kernel.run(in, out, blend.sizes), ContainsSubstring("w is one row that the whole batch shares"));
  CHECK_THROWS_WITH(kernel.run(in, out, sizes_of(3, 2, -1)), ContainsSubstring("a batch of 3, T = 2, N = -1"));
  CHECK_THROWS_WITH(kernel.run({blend.x, blend.z, blend.x}, {blend.y}, blend.sizes),
                    ContainsSubstring("w has 6 values, but needs 2"));
  Workspace small = kernel.workspace(sizes_of(3, 2, 3));
  CHECK_THROWS_WITH(blend.launch(kernel, small), ContainsSubstring("N = 3, not a batch of 3, T = 2, N = 4"));
}

TEST_CASE("a cached function serves an equal one with other names, and holds none of them") {
  const EmulatedGpu gpu;
  CHECK(Blend(sizes_of(3, 2, 4)).run(prepared(two_sizes("first_"))));
  const CacheEntry entry = Cache().list().at(0);
  CHECK(entry.description.robot == "first_blend");
  CHECK(entry.description.algorithm == "function");
  CHECK_THAT(entry.description.details + entry.variant, !ContainsSubstring("first_"));

  const ScopedVariable no_nvrtc = without_nvrtc();
  const Kernel<float> second = prepared(two_sizes("second_"));
  CHECK(second.inputs()[0].name == "second_x");
  CHECK(Blend(sizes_of(3, 2, 4)).run(second));
}

}  // namespace
}  // namespace dynjit::testing
