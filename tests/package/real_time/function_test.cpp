#include <Eigen/Core>

#include "../../../examples/saved_function/control_loop.hpp"
#include "real_time.hpp"
#include "support/sample_functions.hpp"
#include "support/temporary_folder.hpp"

namespace dynjit {
namespace {

TEST_CASE("the example's control loop on saved functions is real-time from its first tick") {
  const testing::TemporaryFolder folder;
  testing::save_sample_functions(folder.path());
  ControlLoop loop(folder.path() / "controller.dynjit", folder.path() / "plant.dynjit");
  const std::vector<double> target = {0.1, 0.5, 0, -1, 0, 1, 0.3};
  check_real_time([&] {
    for (int tick = 0; tick < 1500; ++tick) loop.tick(target);
  });
  for (std::size_t k = 0; k < target.size(); ++k) CHECK(std::abs(loop.q()[k] - target[k]) < 1e-6);
}

TEST_CASE("a gradient with named sizes, summed over the batch, is real-time") {
  const auto kernel =
      testing::cost_function().value_and_grad({"weights"}).compile<float>({.executor = Executor::cpu()});
  Sizes sizes({.batch = 3000});
  sizes.named = {5, 3};
  Workspace workspace = kernel.workspace(sizes);
  for (const std::int64_t batch : {0, 1, 3000}) {
    sizes.batch = batch;
    const std::vector<float> plan(5 * batch, 2), misses(3 * batch, 1), weights = {1, 2};
    std::vector<float> cost(batch), gradient = {-1, -1};
    check_real_time([&] { kernel.launch({plan, misses, weights}, {cost, gradient}, workspace, sizes); });
    CHECK(cost == std::vector<float>(batch, 26));
    CHECK(gradient == std::vector{20.0F * static_cast<float>(batch), 3.0F * static_cast<float>(batch)});
  }
}

TEST_CASE("a shared matrix and its summed gradient may be column-major, in real time") {
  Trace trace("layer", {{"x", {3}}, {.name = "W", .shape = {2, 3}, .shared = true}});
  const Function layer = trace.finish({"y"}, {matmul(trace.arguments()[1], trace.arguments()[0])});
  const KernelOptions on_cpu = {.executor = Executor::cpu()};
  const auto forward = layer.compile<double>(on_cpu), backward = layer.vjp({.inputs = {"W"}}).compile<double>(on_cpu);
  Workspace forward_memory = forward.workspace(50), backward_memory = backward.workspace(50);

  // With a sample in each row, these are stored transposed too.
  const Eigen::MatrixXd x = Eigen::MatrixXd::Random(50, 3), weights = Eigen::MatrixXd::Random(2, 3);
  Eigen::MatrixXd y(50, 2), weights_bar(2, 3);
  check_real_time([&] {
    forward.launch({x, weights}, {y}, forward_memory);
    backward.launch({x, weights, y}, {weights_bar}, backward_memory);
  });
  CHECK(y.isApprox(x * weights.transpose()));
  CHECK(weights_bar.isApprox(y.transpose() * x));
}

}  // namespace
}  // namespace dynjit
