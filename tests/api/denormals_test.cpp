// The CPU executor computes without denormals, and hands the thread back as it found it.
#if defined(__x86_64__)
#include <xmmintrin.h>

#include <limits>

#include "api/refusal.hpp"
#include "dynjit/interrupt.hpp"

namespace dynjit::testing {
namespace {

TEMPLATE_TEST_CASE("the CPU reads and gives no denormal, on any path or thread", "", float, double) {
  const TestType least = std::numeric_limits<TestType>::min();
  const Model model = robot_at(kArm, {.gravity = {0, 0, 0}});
  for (Executor executor : cpu_executors()) {
    executor.threads = 4;
    const auto step =
        model.compile<TestType>("step", {.executor = executor, .integrator = Integrator::euler, .outputs = {"q_next"}});
    for (const std::int64_t batch : {1, 17, 400'000}) {
      Workspace workspace = step.workspace(batch);
      const std::vector<TestType> zero(model.nv());
      // q_next is dt v: a denormal result of normal numbers, and then a normal result of a denormal.
      for (const auto& [speed, time] : {std::pair(least, 0.25F), {least / 4, 1024.0F}}) {
        const std::vector<TestType> v(model.nv(), speed), dt = {time};
        std::vector<TestType> ran(batch * model.nq(), 1), launched = ran;
        step.run({zero, v, zero, dt}, {ran});
        step.launch({zero, v, zero, dt}, {launched}, workspace);
        CHECK(std::count(ran.data(), ran.data() + ran.size(), 0) == std::ssize(ran));
        CHECK(std::count(launched.data(), launched.data() + launched.size(), 0) == std::ssize(ran));
      }
    }
  }
}

TEST_CASE("a call leaves the floating-point mode as it was, also when it throws") {
  if (cpu_executors().empty()) return;
  constexpr unsigned kStatusFlags = 0x3F, kFlushOperands = 1U << 6;
  const auto kernel = robot_at(kArm).compile<float>("forward_dynamics", {.executor = Executor::cpu(2)});
  const std::vector<float> x(7, 0.5F);
  std::vector<float> a(7), many(7 * 50'000);
  Workspace workspace = kernel.workspace();
  const unsigned usual = _mm_getcsr() & ~kStatusFlags;
  for (const unsigned mode : {usual, usual | _MM_FLUSH_ZERO_ON, usual | kFlushOperands | _MM_ROUND_UP}) {
    const auto mode_after = [&](const auto& call) {
      _mm_setcsr(mode);
      call();
      const unsigned after = _mm_getcsr() & ~kStatusFlags;
      _mm_setcsr(usual);
      return after;
    };
    CHECK(mode_after([&] { kernel.run({x, x, x}, {many}); }) == mode);
    CHECK(mode_after([&] { kernel.launch({x, x, x}, {a}, workspace); }) == mode);
    CHECK(mode_after([&] {
            CHECK_THROWS(kernel.launch({x.data(), x.data(), x.data()}, {a.data()}, {}, ScratchView{}));
          }) == mode);
  }
}

TEST_CASE("an interrupted call asks in the caller's mode, and leaves it so") {
  if (cpu_executors().empty()) return;
  constexpr unsigned kStatusFlags = 0x3F;
  constexpr Extents kLongCall{1'000'000, 1'000};
  static unsigned mode_when_asked = 0;
  // The gradient by dt is one number a sample, so a long call needs little memory.
  const auto kernel =
      robot_at(kArm).compile<float>("rollout_vjp", {.executor = Executor::cpu(1), .outputs = {"dt_bar"}});
  const std::vector<float> zeros(7 * kLongCall.steps);
  std::vector<float> dt_bar(kLongCall.batch);
  const std::vector<InputView> inputs(kernel.inputs().size(), {zeros.data(), 0});
  const std::vector<OutputView> outputs = {dt_bar.data()};
  const unsigned usual = _mm_getcsr(), own = (usual & ~kStatusFlags) | _MM_ROUND_TOWARD_ZERO;
  const Interruptible interruptible([] {
    mode_when_asked = _mm_getcsr() & ~kStatusFlags;
    return true;
  });
  _mm_setcsr(own);
  CHECK_THROWS_AS(kernel.run(inputs, outputs, kLongCall), Interrupted);
  const unsigned mode_after = _mm_getcsr() & ~kStatusFlags;
  _mm_setcsr(usual);
  CHECK(mode_when_asked == own);
  CHECK(mode_after == own);
}

}  // namespace
}  // namespace dynjit::testing
#endif
