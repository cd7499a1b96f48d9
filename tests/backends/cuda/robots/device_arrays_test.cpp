// A program that does not link CUDA: device buffers, launch and tuning.
#include "backends/cuda/process.hpp"
#include "backends/cuda/robots/cases.hpp"
#include "backends/cuda/robots/gpu_under_test.hpp"
#include "support/temporary_folder.hpp"

namespace dynjit::testing {
namespace {

gpu::DeviceBuffer on_device(const std::vector<float>& values) {
  gpu::DeviceBuffer buffer(values.size() * sizeof(float));
  buffer.upload(values.data(), buffer.bytes());
  return buffer;
}

TEST_CASE("launch on interleaved device rows equals run on packed host rows") {
  require_gpu();
  const Model model = example_case("arm", "inverse_dynamics").model;
  const auto kernel = model.compile<float>("inverse_dynamics", on_gpu());
  const std::int64_t batch = 70;
  const std::int64_t n = model.nv();
  const auto random = [&](int input, std::int64_t rows) {
    const std::vector<double> values = model.random(kernel.inputs()[input], {rows}, input);
    return std::vector<float>(values.begin(), values.end());
  };
  const std::vector<float> q = random(0, batch);
  const std::vector<float> v = random(1, batch);
  const std::vector<float> a = random(2, 1);
  std::vector<float> tau(batch * n);
  kernel.run({q, v, a}, {tau});

  // A row holds a guard, q, v and tau.
  const std::int64_t stride = 1 + 3 * n;
  std::vector<float> rows(batch * stride, -7);
  const auto place = [&](const std::vector<float>& packed, std::int64_t column) {
    for (std::int64_t i = 0; i < batch * n; ++i) rows[i / n * stride + column + i % n] = packed[i];
  };
  place(q, 1);
  place(v, 1 + n);
  const gpu::DeviceBuffer device_rows = on_device(rows);
  const gpu::DeviceBuffer device_a = on_device(a);
  float* const first = device_rows.data<float>() + 1;
  Workspace workspace = kernel.workspace(batch);
  kernel.launch({{first, stride}, {first + n, stride}, {device_a.data<float>(), 0}}, {{first + 2 * n, stride}},
                {.batch = batch}, workspace);

  std::vector<float> result(rows.size());
  device_rows.download(result.data(), device_rows.bytes());
  place(tau, 1 + 2 * n);
  CHECK(result == rows);
  check_no_findings();
}

TEST_CASE("a device buffer may be empty, and refuses copies that do not fit") {
  require_gpu();
  gpu::DeviceBuffer empty(0);
  CHECK(empty.data() == nullptr);
  empty.upload(nullptr, 0);
  empty.synchronize();

  gpu::DeviceBuffer small(4);
  double value = 0;
  CHECK_THROWS_WITH(small.upload(&value, sizeof value), ContainsSubstring("8 bytes with a device buffer of 4"));
  CHECK_THROWS_WITH(gpu::DeviceBuffer().download(&value, sizeof value), ContainsSubstring("buffer of 0"));
  CHECK_THROWS_WITH(small.download(nullptr, 4), ContainsSubstring("null"));
  CHECK_THROWS_WITH(gpu::DeviceBuffer(std::size_t{1} << 50), ContainsSubstring("needs 1125899906842624 bytes"));
  CHECK_THROWS_WITH(gpu::DeviceBuffer(4, 1000), ContainsSubstring("no CUDA device 1000"));
  gpu::release_unused();
  check_no_findings();
}

TEST_CASE("a tuned kernel gives the untuned bits, and then needs no NVRTC") {
  require_gpu();
  const TemporaryFolder folder;
  const ScopedVariable cache("DYNJIT_CACHE_DIR", folder.path());
  const RobotCase mass = example_case("arm", "mass_matrix");
  const CaseBatch batch(mass, 100);
  const KernelOptions options = {.executor = Executor::cuda(), .gpu = {.samples_per_block = 8}};
  const auto untuned = batch.run(mass.model.compile(mass.algorithm, mass.dtype, on_gpu(options.gpu)));

  const gpu::TuneResult result =
      gpu::tune(mass.model, mass.algorithm, mass.dtype, options, {.budget_seconds = 1e6, .batches = {8, 64}});
  CHECK(result.complete);
  REQUIRE(result.winners.size() == 2);
  CHECK(result.winners[0].seconds > 0);

  const ScopedVariable no_nvrtc = without_nvrtc();
  const Model again = example_case("arm", "mass_matrix").model;
  const bool identical = batch.run(again.compile(mass.algorithm, mass.dtype, options)) == untuned;
  CHECK(identical);
  check_no_findings();
}

}  // namespace
}  // namespace dynjit::testing
