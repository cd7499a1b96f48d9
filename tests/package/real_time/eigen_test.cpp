#include "dynjit/eigen.hpp"

#include "real_time.hpp"

namespace dynjit {
namespace {

using Eigen::MatrixXd, Eigen::VectorXd;
using RowMajor = EigenKernel<double>::Matrix;

RowMajor uneven(Eigen::Index rows, Eigen::Index columns, double phase = 0) {
  return RowMajor::NullaryExpr(rows, columns,
                               [&](Eigen::Index i, Eigen::Index j) { return std::sin(phase + 1.7 * i + 0.6 * j * j); });
}

/// With no shape, so that the kernel has nothing to interpret.
std::span<double> flat(RowMajor& matrix) { return {matrix.data(), static_cast<std::size_t>(matrix.size())}; }

Kernel<double> of_arm(std::string_view algorithm, KernelOptions options = {}, bool floating_base = false) {
  options.executor = Executor::cpu();
  return Model::load(kArm, {.floating_base = floating_base}).compile<double>(algorithm, options);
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

TEST_CASE("a column-major matrix of the array's own shape is filled and read rightly") {
  const auto kernel = of_arm("forward_dynamics_gradient+frame_error",
                             {.frames = {"tool", "link4"}, .f_ext = true, .outputs = {"da_dq", "error", "J"}});
  const VectorXd x = uneven(7, 1);
  RowMajor position = uneven(2, 3), rotation = RowMajor::Zero(6, 3), f_ext = uneven(2, 6);
  rotation << 0, 1, 0, 0, 0, 1, 1, 0, 0, 0, -1, 0, 1, 0, 0, 0, 0, 1;
  RowMajor da_dq(7, 7), error(2, 6), J(12, 7);
  kernel.run({x, x, x, flat(position), flat(rotation), flat(f_ext)}, {flat(da_dq), flat(error), flat(J)});
  REQUIRE(!da_dq.isApprox(da_dq.transpose()));

  Workspace workspace = kernel.workspace();
  const auto check = [&]<class Matrix>(bool launches) {
    const Matrix p = position, R = rotation, f = f_ext;
    Matrix got_da_dq(7, 7), got_error(2, 6), got_J(12, 7);
    if (launches) {
      check_real_time([&] { kernel.launch({x, x, x, p, R, f}, {got_da_dq, got_error, got_J}, workspace); });
    } else {
      kernel.run({x, x, x, p, R, f}, {got_da_dq, got_error, got_J});
    }
    CHECK((got_da_dq == da_dq && got_error == error && got_J == J));
  };
  for (const bool launches : {false, true}) {
    check.operator()<MatrixXd>(launches);
    check.operator()<RowMajor>(launches);
  }

  // A matrix that fits no reading is only a buffer.
  MatrixXd sideways(14, 6);
  VectorXd buffer(84);
  kernel.run({x, x, x, position, rotation, f_ext}, {da_dq, error, sideways});
  kernel.run({x, x, x, position, rotation, f_ext}, {da_dq, error, buffer});
  CHECK(sideways.reshaped() == buffer);
}

TEST_CASE("a batch has a sample in each column, or in each row") {
  const bool floating_base = GENERATE(false, true);
  const auto kernel = of_arm("bias_torque", {}, floating_base);
  const int nq = floating_base ? 14 : 7, nv = floating_base ? 13 : 7;
  Workspace workspace = kernel.workspace(50);
  for (const int batch : {3, nv, 50}) {
    CAPTURE(floating_base, batch);
    RowMajor q = uneven(batch, nq), v = uneven(batch, nv, 1), wanted(batch, nv);
    kernel.run({flat(q), flat(v)}, {flat(wanted)});

    const MatrixXd q_columns = q.transpose(), v_columns = v.transpose(), q_rows = q, v_rows = v;
    MatrixXd columns(nv, batch), rows(batch, nv);
    check_real_time([&] { kernel.launch({q_columns, v_columns}, {columns}, workspace); });
    CHECK(columns.transpose() == wanted);
    // Where every matrix is square, the samples are the columns.
    if (batch == nq) continue;
    check_real_time([&] { kernel.launch({q_rows, v_rows}, {rows}, workspace); });
    CHECK(rows == wanted);
    const Model model = Model::load(kArm, {.floating_base = floating_base, .executor = Executor::cpu()});
    CHECK(RowMajor::Map(model.evaluate<double>("bias_torque", {q_rows, v_rows})[0].data(), batch, nv) == wanted);
  }
}

TEST_CASE("a rollout's matrices have a step in each row or in each column, and a square one in each column") {
  const auto kernel = of_arm("rollout", {.outputs = {"v_path"}});
  const VectorXd x = uneven(7, 1), dt = VectorXd::Constant(1, 0.01);
  for (const int steps : {4, 7}) {
    RowMajor tau = uneven(steps, 7), wanted(steps, 7), got(steps, 7);
    kernel.run({x, x, flat(tau), dt}, {flat(wanted)}, steps);
    const MatrixXd tau_rows = tau, tau_columns = tau.transpose();
    MatrixXd rows(steps, 7), columns(7, steps);
    if (steps != 7) {
      kernel.run({x, x, tau_rows, dt}, {rows}, steps);
      CHECK(rows == wanted);
    }
    kernel.run({x, x, tau_columns, dt}, {columns}, steps);
    CHECK(columns.transpose() == wanted);
    kernel.run({x, x, tau, dt}, {got}, steps);
    CHECK(got == wanted);
  }
}

TEST_CASE("stacked Jacobians keep their own shape when there are as many frames as coordinates") {
  const auto kernel =
      of_arm("frame_jacobian", {.frames = {"link1", "link2", "link3", "link4", "link5", "link6", "tool"}});
  const VectorXd q = uneven(7, 1);
  RowMajor wanted(42, 7);
  MatrixXd got(42, 7);
  kernel.run({q}, {flat(wanted)});
  kernel.run({q}, {got});
  CHECK(got == wanted);
}

TEST_CASE("a square cotangent is read as its path is") {
  const auto kernel = of_arm("rollout_vjp", {.outputs = {"v_bar"}});
  const VectorXd x = uneven(7, 1), dt = VectorXd::Constant(1, 0.01);
  RowMajor path = uneven(7, 7);
  const MatrixXd columns = path.transpose();
  VectorXd wanted(7), got(7);
  kernel.run({x, x, flat(path), dt, flat(path), flat(path)}, {wanted}, 7);
  kernel.run({x, x, columns, dt, columns, columns}, {got}, 7);
  CHECK(got == wanted);
}

TEST_CASE("an EigenKernel takes expressions and gives outputs by name, without allocating") {
  const auto kernel = of_arm("step_gradient+frame_jacobian+energy",
                             {.frames = {"tool", "link4"}, .outputs = {"v_next", "B", "J", "kinetic"}});
  const MatrixXd states = uneven(2, 7);
  const VectorXd q = states.row(0), v = 2 * states.row(1);
  const std::vector<double> tau(7, 0.5), dt = {0.01};
  RowMajor v_next(7, 1), B(14, 7), J(12, 7), kinetic(1, 1);
  kernel.run({q, v, tau, dt}, {flat(v_next), flat(B), flat(J), flat(kinetic)});

  EigenKernel terms(kernel);
  VectorXd got_v(7);
  MatrixXd got_B(14, 7), second_J(6, 7);
  double got_kinetic = 0;
  check_real_time([&] {
    got_v = terms(states.row(0), 2 * states.row(1), tau, 0.01).vector("v_next");
    got_B = terms.matrix("B");
    second_J = terms.matrix("J", 1);
    got_kinetic = terms.scalar("kinetic");
  });
  CHECK((got_v == v_next && got_B == B && second_J == J.bottomRows(6) && got_kinetic == kinetic(0, 0)));

  CHECK_THROWS_WITH(terms.matrix("A"), ContainsSubstring("choose from v_next, B, J, kinetic"));
  CHECK_THROWS_WITH(terms.matrix("J", 2), ContainsSubstring("J has 2 entries"));
  CHECK_THROWS_WITH(terms.scalar("B"), ContainsSubstring("not one number"));
  CHECK_THROWS_WITH(terms(q, v), ContainsSubstring("inputs q, v, tau, dt"));
  CHECK_THROWS_WITH(terms(q.head(6), v, tau, 0.01), ContainsSubstring("q is 6 by 1; make it 7 by 1"));
}

TEST_CASE("an EigenKernel's matrices always have the array's own shape") {
  const auto kernel = of_arm("rollout");
  CHECK_THROWS_WITH(EigenKernel(kernel), ContainsSubstring("time axis"));
  const VectorXd x = uneven(7, 1), dt = VectorXd::Constant(1, 0.01);
  RowMajor tau = uneven(7, 7), q_path(7, 7), v_path(7, 7);
  kernel.run({x, x, flat(tau), dt}, {flat(q_path), flat(v_path)}, 7);
  EigenKernel rollout(kernel, 7);
  CHECK(rollout(x, x, MatrixXd(tau), 0.01).matrix("q_path") == q_path);
  CHECK(rollout.vector("v_path", 6) == v_path.row(6).transpose());
}

}  // namespace
}  // namespace dynjit
