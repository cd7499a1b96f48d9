#include <Eigen/Core>
#include <mutex>
#include <thread>

#include "blocking_calls.h"
#include "dynjit/dynjit.h"
#include "dynjit/dynjit.hpp"
#include "support/catch.hpp"

namespace dynjit {
namespace {

constexpr const char* kArm = DYNJIT_SOURCE_DIR "/examples/robots/arm.urdf";

/// In a new thread, so that what a thread sets up on its first call counts too.
template <class Work>
BlockingCalls calls_made_by(Work work) {
  BlockingCalls made{};
  std::thread([&] {
    const BlockingCalls before = blocking_calls();
    work();
    const BlockingCalls after = blocking_calls();
    made = {after.allocations - before.allocations, after.locks - before.locks, after.threads - before.threads};
  }).join();
  return made;
}

template <class Work>
void check_real_time(Work work) {
  const BlockingCalls made = calls_made_by(work);
  CHECK(made.allocations == 0);
  CHECK(made.locks == 0);
  CHECK(made.threads == 0);
}

TEST_CASE("the counters see allocations inside the library, locks and threads") {
  const Model model = Model::load(kArm);
  CHECK(calls_made_by([&] { model.neutral(); }).allocations > 0);
  std::mutex mutex;
  CHECK(calls_made_by([&] { const std::lock_guard lock(mutex); }).locks == 1);
  CHECK(calls_made_by([] { std::thread([] {}).join(); }).threads == 1);
}

TEMPLATE_TEST_CASE("no algorithm allocates, locks or starts a thread, from its first launch on", "", float, double) {
  const Model model = Model::load(kArm);
  for (const AlgorithmInfo& row : algorithms()) {
    KernelOptions options = {.executor = Executor::cpu()};
    if (row.needs_frames) options.frames = {"tool"};
    const Kernel<TestType> kernel = model.compile<TestType>(row.name, options);
    Workspace workspace = kernel.workspace(300, 3);
    for (const std::int64_t batch : {1, 5, 300}) {
      CAPTURE(row.name, batch);
      const Extents extents = {.batch = batch, .steps = 3};
      std::vector<std::vector<TestType>> arrays;
      std::vector<InputView> inputs;
      std::vector<OutputView> outputs;
      for (const ArrayInfo& info : kernel.inputs()) {
        const std::vector<double> values = model.random(info, extents, arrays.size(), options);
        inputs.emplace_back(arrays.emplace_back(values.begin(), values.end()).data());
      }
      for (const ArrayInfo& info : kernel.outputs()) {
        outputs.emplace_back(arrays.emplace_back(batch * info.size(extents.steps), NAN).data());
      }
      check_real_time([&] { kernel.launch(inputs, outputs, extents, workspace); });
      CHECK(std::isfinite(arrays.back().back()));
      std::vector<std::byte> scratch(kernel.scratch_bytes(extents));
      check_real_time([&] { kernel.launch(inputs, outputs, extents, ScratchView{scratch.data(), scratch.size()}); });
    }
  }
}

TEST_CASE("Eigen vectors, segments and maps pass without a copy") {
  const Model model = Model::load(kArm, {.executor = Executor::reference()});
  const auto kernel = model.compile<double>("inverse_dynamics", {.executor = Executor::cpu()});
  Workspace workspace = kernel.workspace();
  const Eigen::VectorXd state = Eigen::VectorXd::LinSpaced(14, -1, 1);
  const Eigen::Matrix<double, 7, 1> a = Eigen::Matrix<double, 7, 1>::Ones();
  std::array<double, 7> storage{};
  Eigen::Map<Eigen::VectorXd> tau(storage.data(), storage.size());

  check_real_time([&] { kernel.launch({state.head(7), state.tail(7), a}, {tau}, workspace); });
  const std::vector<double> wanted = model.inverse_dynamics(state.head(7), state.tail(7), a);
  CHECK(tau.isApprox(Eigen::Map<const Eigen::VectorXd>(wanted.data(), 7), 1e-12));

  const Eigen::MatrixXd columns = Eigen::MatrixXd::Zero(3, 7);
  CHECK_THROWS_WITH(kernel.launch({columns.row(0), state.tail(7), a}, {tau}, workspace), ContainsSubstring("gaps"));
}

TEST_CASE("the C ABI's launch is as real-time") {
  dynjit_options* options = nullptr;
  dynjit_model* model = nullptr;
  dynjit_kernel* kernel = nullptr;
  dynjit_workspace* workspace = nullptr;
  REQUIRE(dynjit_kernel_options_create(&options) == DYNJIT_OK);
  REQUIRE(dynjit_options_set_string(options, "executor", "cpu") == DYNJIT_OK);
  REQUIRE(dynjit_model_load(kArm, nullptr, &model) == DYNJIT_OK);
  REQUIRE(dynjit_kernel_compile(model, "mass_matrix", DYNJIT_F64, options, &kernel) == DYNJIT_OK);
  REQUIRE(dynjit_workspace_create(kernel, 1, 0, &workspace) == DYNJIT_OK);

  const std::array<double, 7> q{};
  std::array<double, 49> mass{};
  const void* const input = q.data();
  void* const output = mass.data();
  const dynjit_call call = {.inputs = &input, .input_count = 1, .outputs = &output, .output_count = 1, .batch = 1};
  dynjit_status status = DYNJIT_INTERNAL;
  check_real_time([&] { status = dynjit_kernel_launch(kernel, &call, workspace, nullptr); });
  CHECK(status == DYNJIT_OK);
  CHECK(mass[0] > 0);

  dynjit_workspace_destroy(workspace);
  dynjit_kernel_destroy(kernel);
  dynjit_model_destroy(model);
  dynjit_options_destroy(options);
}

}  // namespace
}  // namespace dynjit
