// Which of a model's calls compile for a GPU, and launching with scratch that the caller owns.
#include "api/refusal.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::testing {
namespace {

constexpr const char* kQuickAlgorithm = "gravity_torque";

std::size_t compiled_layouts() {
  return std::ranges::count_if(Cache().list(),
                               [](const CacheEntry& entry) { return entry.variant.starts_with("sm_"); });
}

void run_quick_algorithm(const AnyKernel& kernel, std::int64_t batch) {
  std::vector<float> q(7 * batch), g(7 * batch);
  Kernel<float>(kernel).run({q}, {g});
}

TEST_CASE("a model's method compiles only for its batch, and the kernel behind it also for large ones") {
  const EmulatedGpu gpu({.execute = false});
  const Model model = robot_at(kArm, {.executor = Executor::cuda()});
  model.evaluate<float>(kQuickAlgorithm, {std::vector<float>(7 * 20)});
  CHECK(compiled_layouts() == 1);
  const AnyKernel kernel = model.kernel(kQuickAlgorithm, Dtype::f32);
  CHECK(compiled_layouts() == 2);
  CHECK_FALSE((kernel.would_compile(20) || kernel.would_compile(1 << 20)));
  CHECK(kernel.would_compile(1000));
  kernel.prepare();
  run_quick_algorithm(kernel, 1000);
  CHECK(compiled_layouts() == 2);
  CHECK_REFUSED(invalid_argument, "[16, 0]; give sizes from 1 up", kernel.prepare({16, 0}));
}

TEST_CASE("nothing compiles after precompile, nor in a kernel that the model then makes") {
  const EmulatedGpu gpu({.execute = false});
  const std::vector<std::int64_t> batches = GENERATE(std::vector<std::int64_t>{}, std::vector<std::int64_t>{20, 300});
  const Model model =
      robot_at(kArm, {.executor = Executor::cuda(), .precompile = {{kQuickAlgorithm, Dtype::f32, batches}}});
  model.evaluate<float>(kQuickAlgorithm, {std::vector<float>(7 * 1000)});
  run_quick_algorithm(model.kernel(kQuickAlgorithm, Dtype::f32), 1);
  run_quick_algorithm(model.compile(kQuickAlgorithm, Dtype::f32), 1000);
  CHECK(compiled_layouts() == std::max<std::size_t>(batches.size(), 1));
  CHECK(model.compile(kQuickAlgorithm, Dtype::f64).would_compile(1000));
}

TEST_CASE("a launch takes the caller's scratch at any alignment, and refuses too little") {
  const EmulatedGpu gpu;
  const bool on_gpu = GENERATE(false, true);
  RandomRobotWriter writer(1);
  writer.add_joint("hinge", "revolute", 0, true);
  const Model model = Model::from_string(writer.urdf("pendulum"));
  const AnyKernel kernel = model.compile(
      "rollout_vjp", Dtype::f64, {.executor = on_gpu ? Executor::cuda() : quickest_executor(), .gpu = kUntuned});
  const Extents extents{9, 4};
  const Arrays inputs = random_inputs(model, kernel, extents);
  const Arrays wanted = run_guarded(kernel, inputs, extents);

  std::vector<gpu::DeviceBuffer> buffers;
  const auto placed = [&](Numbers& values) -> void* {
    if (!on_gpu) return values.data();
    gpu::DeviceBuffer& buffer = buffers.emplace_back(values.size() * sizeof(double));
    buffer.upload(values.data(), buffer.bytes());
    return buffer.data();
  };
  Arrays given = inputs, found;
  for (const Numbers& output : wanted) found.emplace_back(output.size());
  std::vector<OutputView> out(found.size());
  std::vector<InputView> in(given.size());
  std::ranges::transform(found, out.begin(), [&](Numbers& values) { return OutputView(placed(values)); });
  std::ranges::transform(given, in.begin(), [&](Numbers& values) { return InputView(placed(values)); });
  const std::size_t bytes = kernel.scratch_bytes(extents);
  Numbers memory(bytes / sizeof(double) + 1, NAN);
  const ScratchView scratch{static_cast<std::byte*>(placed(memory)) + 3, bytes};

  kernel.launch(in, out, extents, scratch);
  for (std::size_t k = 0; on_gpu && k < found.size(); ++k) buffers[k].download(found[k].data(), buffers[k].bytes());
  CHECK(found == wanted);
  CHECK(kernel.scratch_bytes({0, 4}) == 0);
  if (kernel.executor().kind == ExecutorKind::reference) return;  // It needs none.

  CHECK_REFUSED(invalid_argument, "scratch is too small for a batch of 9 and 4 steps",
                kernel.launch(in, out, extents, ScratchView{scratch.data, bytes / 2}));
  CHECK_REFUSED(invalid_argument, "scratch is null", kernel.launch(in, out, extents, ScratchView{nullptr, bytes}));
  if (!on_gpu) return;
  CHECK_REFUSED(invalid_argument, "the scratch is not in GPU memory",
                kernel.launch(in, out, extents, ScratchView{memory.data(), bytes}));
}

}  // namespace
}  // namespace dynjit::testing
