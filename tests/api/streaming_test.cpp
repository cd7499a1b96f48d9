#include "algorithms/robots.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {
namespace {

/// A call that writes this much of M bypasses the caches, and one of 16 samples does not. Other outputs are prefetched.
template <class T>
void check_streamed_rows(const Model& model, const char* algorithm, Executor executor, std::int64_t gap) {
  constexpr std::int64_t kBytes = 33 << 20;
  const AnyKernel kernel = model.compile(algorithm, dtype_of<T>, {.executor = executor});
  const std::int64_t width = kernel.outputs()[0].size(), stride = width + gap;
  const std::int64_t batch = kBytes / (width * sizeof(T)) / 16 * 16 + 19;
  const std::vector<double> drawn = model.random(kernel.inputs()[0], {batch}, 1);
  const std::vector<T> q(drawn.begin(), drawn.end());

  std::vector<T> at_once(gap + batch * stride, 77), in_parts = at_once;
  const auto run = [&](std::vector<T>& rows, std::int64_t first, std::int64_t count) {
    const InputView in(&q[first * model.nq()]);
    const OutputView out(&rows[gap + first * stride], stride);
    kernel.run(std::span(&in, 1), std::span(&out, 1), {count});
  };
  run(at_once, 0, batch);
  for (std::int64_t first = 0; first < batch; first += 16)
    run(in_parts, first, std::min<std::int64_t>(16, batch - first));
  CHECK(at_once[gap] != 77);
  CHECK((at_once == in_parts));
}

TEST_CASE("a large output holds the values of small calls, and its gaps stay untouched") {
  const Model model = robot_at(kQuadruped, {.floating_base = true});
  for (const Executor executor : cpu_executors()) {
    check_streamed_rows<float>(model, "mass_matrix", executor, 0);
    for (const char* algorithm : {"mass_matrix", "centroidal_momentum_gradient"}) {
      check_streamed_rows<float>(model, algorithm, executor, 3);
      check_streamed_rows<double>(model, algorithm, executor, 3);
    }
  }
}

}  // namespace
}  // namespace dynjit::testing
