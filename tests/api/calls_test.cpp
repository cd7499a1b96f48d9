// The ways to hand arrays to a kernel, and the checks on them.
#include <sys/resource.h>

#include "api/refusal.hpp"

namespace dynjit::testing {
namespace {

constexpr std::int64_t kArmJoints = 7;

template <class T = double>
Kernel<T> arm_kernel(const std::string& algorithm, Executor executor = quickest_executor()) {
  return robot_at(kArm).compile<T>(algorithm, {.executor = executor});
}

Numbers arm_rows(std::int64_t rows, std::uint64_t seed = 0) { return noise(rows * kArmJoints, seed); }

/// Until the end of the scope, the process can map only 1 GB more.
class ScarceMemory {
 public:
  ScarceMemory() {
    getrlimit(RLIMIT_AS, &before_);
    rlimit scarce = before_;
    std::ifstream("/proc/self/statm") >> scarce.rlim_cur;
    scarce.rlim_cur = scarce.rlim_cur * sysconf(_SC_PAGESIZE) + (rlim_t{1} << 30);
    REQUIRE(setrlimit(RLIMIT_AS, &scarce) == 0);
  }
  ~ScarceMemory() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

TEST_CASE("the model's methods, run and launch agree, and a kernel outlives its model") {
  const Model model = robot_at(kArm, {.executor = quickest_executor(), .precompile = {{"rnea", Dtype::f64}}});
  const Kernel<double> kernel = arm_kernel("inverse_dynamics");
  const Numbers q = arm_rows(5, 1), v = arm_rows(5, 2), one_a = arm_rows(1, 3);
  const Numbers wanted = run_guarded(kernel, {q, v, one_a}, {5})[0];

  CHECK(model.inverse_dynamics(q, v, one_a) == wanted);
  CHECK(error_of(model.forward_dynamics(q, v, wanted), repeated({one_a}, 1, 5)[0]) < 1e-11);
  CHECK(model.mass_matrix(Numbers()).empty());
  Numbers tau(wanted.size());
  kernel.run({q, v, one_a}, {tau});
  CHECK(tau == wanted);

  // Rows that hold q, then v.
  Numbers x;
  for (int row = 0; row < 5; ++row) x = joined(x, joined(slice(q, 7 * row, 7), slice(v, 7 * row, 7)));
  Workspace workspace = kernel.workspace(8);
  std::ranges::fill(tau, 0);
  kernel.launch({{x.data(), 14}, {&x[7], 14}, {one_a.data(), 0}}, {tau.data()}, {.batch = 5}, workspace);
  CHECK(tau == wanted);

  // Inputs of one row each fill as many rows as the output has.
  kernel.run({slice(q, 0, 7), slice(v, 0, 7), one_a}, {tau});
  CHECK(tau == repeated({slice(wanted, 0, 7)}, 1, 5)[0]);
}

TEST_CASE("the sizes of packed arrays give the batch, once the steps are known") {
  const Kernel<double> rollout = arm_kernel("rollout", Executor::reference());
  const auto batch = [&](std::optional<std::int64_t> steps, const std::vector<std::int64_t>& in,
                         const std::vector<std::int64_t>& out = {}) {
    return rollout.extents_of(in, out, steps).batch;
  };
  CHECK(batch(10, {7, 7, 70, 1}) == 1);
  CHECK(batch(2, {7, 7, 70, 1}) == 5);
  CHECK(batch(5, {14, 7, 70, 1}) == 2);
  CHECK(batch(10, {14, 14, 70, 1}, {140, 140}) == 2);
  CHECK(batch(0, {14, 14, 0, 2}) == 2);
  CHECK(batch(3, {0, 0, 0, 1}) == 0);
  CHECK_REFUSED(invalid_argument, "pass the steps", batch(std::nullopt, {7, 7, 70, 1}));
  CHECK_REFUSED(shape_mismatch, "tau has 70 values", batch(5, {21, 21, 70, 1}));
  CHECK_REFUSED(shape_mismatch, "v_path has 63 values", batch(10, {7, 7, 70, 1}, {70, 63}));
}

TEST_CASE("a kernel runs where its model was told to, unless it is told otherwise") {
  const Model model = robot_at(kArm, {.executor = Executor::reference()});
  CHECK(model.compile<double>("mass_matrix").executor().kind == ExecutorKind::reference);
  CHECK(model.compile<double>("mass_matrix", {.executor = Executor::cpu()}).executor().kind == ExecutorKind::cpu);
}

TEST_CASE("arrays of the wrong size are refused, and nothing is written") {
  const Kernel<double> kernel = arm_kernel("inverse_dynamics");
  const Numbers three = arm_rows(3);
  Numbers tau = three, one_row = arm_rows(1);
  CHECK_REFUSED(shape_mismatch, "inputs q, v, a, but 2 were passed", kernel.run({three, three}, {tau}));
  CHECK_REFUSED(shape_mismatch, "outputs tau, but 0 were passed", kernel.run({three, three, three}, {}));
  CHECK_REFUSED(shape_mismatch, "outputs tau, but 2 were passed", kernel.run({three, three, three}, {tau, tau}));
  CHECK_REFUSED(shape_mismatch, "q has 20 values", kernel.run({noise(20, 0), three, three}, {tau}));
  CHECK_REFUSED(shape_mismatch, "q has 6 values", kernel.run({noise(6, 0), three, three}, {tau}));
  CHECK_REFUSED(shape_mismatch, "v has 14 values", kernel.run({three, arm_rows(2), three}, {tau}));
  CHECK_REFUSED(shape_mismatch, "a has 0 values", kernel.run({three, three, Numbers()}, {tau}));
  CHECK_REFUSED(shape_mismatch, "tau has 7 values", kernel.run({three, three, three}, {one_row}));
  CHECK_REFUSED(invalid_argument, "other precision", static_cast<void>(Kernel<float>(kernel)));
  CHECK(tau == three);
}

TEST_CASE("bad views, extents and workspaces are refused, and nothing is written") {
  const Kernel<double> kernel = arm_kernel("gravity_torque", GENERATE(quickest_executor(), Executor::reference()));
  const Numbers q = arm_rows(3);
  Numbers g = q;
  Workspace workspace = kernel.workspace(3);
  for (const bool launches : {false, true}) {
    const auto call = [&](InputView in, OutputView out, Extents extents) {
      launches ? kernel.launch({&in, 1}, std::span<const OutputView>(&out, 1), extents, workspace)
               : kernel.run(std::span<const InputView>(&in, 1), std::span<const OutputView>(&out, 1), extents);
    };
    CHECK_REFUSED(invalid_argument, "q is null", call({}, g.data(), {3}));
    CHECK_REFUSED(invalid_argument, "g is null", call(q.data(), {}, {3}));
    CHECK_REFUSED(invalid_argument, "not aligned", call(reinterpret_cast<const char*>(q.data()) + 4, g.data(), {2}));
    CHECK_REFUSED(shape_mismatch, "g has a row stride of 6", call(q.data(), {g.data(), 6}, {3}));
    CHECK_REFUSED(shape_mismatch, "g has a row stride of 0", call(q.data(), {g.data(), 0}, {3}));
    CHECK_REFUSED(shape_mismatch, "q has a row stride of -7", call({q.data(), -7}, g.data(), {3}));
    CHECK_REFUSED(shape_mismatch, "q has a row stride", call({q.data(), INT64_MAX}, g.data(), {3}));
    CHECK_REFUSED(invalid_argument, "the batch is -1", call(q.data(), g.data(), {-1}));
    CHECK_REFUSED(invalid_argument, "the batch is", call(q.data(), g.data(), {INT64_MAX}));
    CHECK_NOTHROW(call({}, {}, {0}));
  }

  Workspace empty, small = kernel.workspace(2), foreign = arm_kernel("gravity_torque").workspace(3);
  CHECK_REFUSED(invalid_argument, "workspace is empty", kernel.launch({q}, {g}, empty));
  CHECK_REFUSED(invalid_argument, "another kernel", kernel.launch({q}, {g}, foreign));
  CHECK_REFUSED(invalid_argument, "make a larger one", kernel.launch({q}, {g}, small));
  CHECK_REFUSED(invalid_argument, "the batch is -2", kernel.workspace(-2));
  CHECK(g == q);

  const Kernel<double> rollout = arm_kernel("rollout");
  Workspace short_one = rollout.workspace(1, 2);
  CHECK_REFUSED(invalid_argument, "make a larger one",
                rollout.launch({arm_rows(1), arm_rows(1), q, Numbers{0.01}}, {g, g}, short_one, q.size() / 7));
}

TEST_CASE("a workspace cannot be copied, since two threads would then share its memory") {
  STATIC_REQUIRE(!std::is_copy_constructible_v<Workspace>);
  const Kernel<double> kernel = arm_kernel("gravity_torque");
  Workspace workspace;
  workspace = kernel.workspace();
  Numbers g(kArmJoints);
  kernel.launch({arm_rows(1)}, {g}, workspace);
  CHECK(g == run_guarded(kernel, {arm_rows(1)})[0]);
}

TEST_CASE("memory that cannot be had is an error that gives the size") {
  const Model model = robot_at(kHumanoid, {.executor = Executor::reference()});
  const std::int64_t nv = model.nv(), batch = 40'000;
  const Numbers q(batch * nv), v(nv);
  const ScarceMemory scarce;
  CHECK_REFUSED(out_of_memory, std::to_string(batch * nv * nv * nv * 8) + " bytes",
                model.evaluate<double>("inverse_dynamics_hessian", {q, v, v}));
  if (cpu_executors().empty()) return;
  CHECK_REFUSED(out_of_memory, "1000000000 steps", arm_kernel("rollout_vjp").workspace(1, 1'000'000'000));
}

}  // namespace
}  // namespace dynjit::testing
