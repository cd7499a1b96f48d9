// frame_error and the gradients of integrate and difference, from no turn at all to nearly half of one.
#include <cmath>
#include <numbers>

#include "algorithms/robots.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {
namespace {

/// With both sides of the angle at which the series hand over to the closed forms.
constexpr std::array kAngles = {0.0, 1e-9, 1e-3, 0.4999, 0.5001, 2.0, std::numbers::pi - 1e-3};
/// Near a half turn, each of the first three makes another component of the quaternion the largest.
constexpr std::array<std::array<double, 3>, 4> kAxes = {
    {{1, 0, 0}, {0.36, -0.8, 0.48}, {0, 0.6, 0.8}, {-0.6, 0, -0.8}}};

/// Rodrigues' formula.
Numbers rotation_by(double angle, const std::array<double, 3>& axis) {
  const Numbers K = {0, -axis[2], axis[1], axis[2], 0, -axis[0], -axis[1], axis[0], 0};
  return plus(plus(identity(3), K, std::sin(angle)), product(K, K, 3), 1 - std::cos(angle));
}

void check_in_f32(const Subject& run, const AnyKernel& kernel, Named x) {
  for (auto& input : x) input.second = rounded_to_float(input.second);
  Named got = run_named(kernel, x);
  for (const auto& wanted : run(kernel.algorithm(), x)) CHECK(error_of(got[wanted.first], wanted.second) < 5e-6);
}

TEST_CASE("frame_error is the offset from the target, and its Jacobian agrees with differences") {
  const Convention convention = GENERATE(Convention::pinocchio, Convention::mujoco);
  const Subject run(robot_at(kGadget, {.convention = convention}),
                    {.frames = {"blade"}, .reference_frame = ReferenceFrame::local});
  const AnyKernel in_f32 = run.model.compile("frame_error", Dtype::f32, run.options);
  Named x = run.sample(1), pose = run("frame_pose", x);
  const Numbers offset = {0.1, -0.2, 0.3};
  x["position"] = plus(pose["position"], offset, -1);
  for (const auto& axis : kAxes) {
    for (const double angle : kAngles) {
      CAPTURE(convention, axis, angle);
      x["rotation"] = product(rotation_by(-angle, axis), pose["rotation"], 3);
      Named got = run("frame_error", x);
      CHECK(error_of(got["error"], joined(offset, times({axis.begin(), axis.end()}, {angle}))) < 1e-14);
      CHECK(error_of(got["J"], run.differenced("frame_error", "error", x, "q")) < 1e-8);
      check_in_f32(run, in_f32, x);
    }
    // At a half turn either direction is right.
    x["rotation"] = product(rotation_by(std::numbers::pi, axis), pose["rotation"], 3);
    Named got = run("frame_error", x);
    CHECK(std::abs(dot(slice(got["error"], 3, 3), {axis.begin(), axis.end()})) ==
          Approx(std::numbers::pi).epsilon(1e-14));
    CHECK(std::isfinite(dot(got["J"], got["J"])));
  }
}

TEST_CASE("the gradients of integrate and difference agree with differences") {
  const Convention convention = GENERATE(Convention::pinocchio, Convention::mujoco);
  const Subject run(robot_at(kBall, {.floating_base = true, .convention = convention}));
  const AnyKernel integrate_f32 = run.model.compile("integrate_gradient", Dtype::f32, run.options);
  const AnyKernel difference_f32 = run.model.compile("difference_gradient", Dtype::f32, run.options);
  Named x = run.sample(1);
  for (const double angle : kAngles) {
    CAPTURE(convention, angle);
    for (const JointInfo& joint : run.model.joints()) {
      if (joint.nq == joint.nv) continue;
      for (int i = 0; i < 3; ++i) x["dq"][joint.v_index + joint.nv - 3 + i] = angle * kAxes[1][i];
    }
    x["q0"] = x["q"];
    x["q1"] = run.moved(x["q"], x["dq"]);
    const auto drift = [&](const Named& at) { return run.between(x["q1"], run.moved(at.at("q"), at.at("dq"))); };
    Named forward = run("integrate_gradient", x), back = run("difference_gradient", x);
    CHECK(error_of(forward["dq_next_dq"], run.differenced(drift, x, "q")) < 1e-8);
    CHECK(error_of(forward["dq_next_ddq"], run.differenced(drift, x, "dq")) < 1e-8);
    CHECK(error_of(back["ddq_dq0"], run.differenced("difference", "dq", x, "q0")) < 1e-8);
    CHECK(error_of(back["ddq_dq1"], run.differenced("difference", "dq", x, "q1")) < 1e-8);
    CHECK(error_of(product(back["ddq_dq1"], forward["dq_next_ddq"], run.model.nv()), identity(run.model.nv())) < 1e-13);
    check_in_f32(run, integrate_f32, x);
    check_in_f32(run, difference_f32, x);
  }
}

}  // namespace
}  // namespace dynjit::testing
