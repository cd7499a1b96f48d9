// Small functions that between them use every part of the format. The files in format-1 hold them as they were saved by
// the first release of that format. Those are never written again: every later release must read them.
#pragma once

#include "algorithms/robots.hpp"
#include "dynjit/math.hpp"
#include "fuzz/function_input.hpp"
#include "ir/trace/parallel_for.hpp"
#include "ir/trace/record.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {

/// The square, with a rule that says that its slope is 3.
inline Function square_with_rule() {
  const auto slope = [](const Tensor&, const Tensor&, const Tensor& y_bar) { return 3 * y_bar; };
  return trace_function("square", {{"x", {}}}, [](const Tensor& x) { return x * x; })
      .with_vjp(trace_function("rule", {{"x", {}}, {"y", {}}, {"y_bar", {}}}, slope));
}

/// A product with a shared matrix in a scan over a named size, a second named size, a table of constants, a while loop,
/// a branch, and two calls of one function with a rule.
inline Function constructs() {
  const Function square = square_with_rule();
  const auto body = [&](const Tensor& w, const Tensor& x, const Tensor& u, const Tensor& points) {
    const auto step = [&](const Tensor& h, const Tensor& push) {
      const Tensor next = tanh(matmul(w, h) + push);
      return std::pair{next, next[0]};
    };
    const auto [end, path] = scan(step, x, u);
    const Tensor halved = while_loop([](const Tensor& s) { return s > 0.25; }, [](const Tensor& s) { return s / 2; },
                                     square({x[0]})[0] + 1, 5);
    const Tensor branch = cond(
        x[1] < 0, [&] { return square({x[1]})[0]; }, [&] { return exp(x[1]); });
    const Tensor level = Tensor(std::vector<Scalar>{0.5, -2, 7}).row(points.length());
    return std::tuple{path, halved + branch + level * end[1] + sum(points)};
  };
  return trace_function("constructs",
                        {shared("w", {8, 8}), {"x", {8}}, {"u", {kSteps}}, {"points", {named_size(1), 2}}}, body,
                        {"path", "cost"});
}

/// Tables pass in and out of a function with a rule, whose named size is the caller's second, and then a number.
inline Function table_calls() {
  const auto scaled = [](const Tensor& xs, const Tensor& gain) {
    return scan([&](const Tensor& none, const Tensor& x) { return std::pair{none, gain * x}; }, 0.0, xs).second;
  };
  const Function scale = trace_function("scale", {{"xs", {kSteps, 2}}, shared("gain", {2})}, scaled);
  const auto pull_back = [&](const Tensor&, const Tensor& gain, const Tensor& ys, const Tensor& ys_bar) {
    return std::pair{scale({ys_bar, gain})[0], sum(ys, 0)};
  };
  const Function ruled = scale.with_vjp(trace_function(
      "rule", {{"xs", {kSteps, 2}}, {"gain", {2}}, {"ys", {kSteps, 2}}, {"ys_bar", {kSteps, 2}}}, pull_back));
  const auto body = [&](const Tensor& a, const Tensor& b, const Tensor& c) {
    return std::tuple{ruled({b, c[0]})[0], ruled({c, a[0]})[0], b};
  };
  return trace_function("calls", {{"a", {kSteps, 2}}, {"b", {named_size(1), 2}}, {"c", {3, 2}}}, body);
}

/// Two pendulums on one stand, so that its algorithms have strands.
inline Model twin_pendulums() {
  const auto pendulum = [](const std::string& name, const std::string& axis) {
    return "<link name='" + name + "'><inertial><origin xyz='0 0 -0.5'/><mass value='2'/>" +
           "<inertia ixx='1' iyy='1' izz='1' ixy='0' ixz='0' iyz='0'/></inertial></link><joint name='" + name +
           "_hinge' type='continuous'><parent link='stand'/><child link='" + name + "'/><axis xyz='" + axis +
           "'/></joint>";
  };
  return Model::from_string("<robot name='twins'><link name='stand'/>" + pendulum("left", "1 0 0") +
                            pendulum("right", "0 1 0") + "</robot>");
}

/// A parallel loop whose columns and yields hold copies, signs and invariants.
inline Function parallel_loop() {
  using ir::Traced;
  const std::vector<ArrayInfo> inputs = {{"x", {3}}}, outputs = {{"y", {3, 2}}};
  const auto body = [](const std::vector<ir::Series<Traced>>& in) {
    const std::vector<Traced>& x = in[0].values;
    const auto rows = ir::parallel_for<Traced>(std::vector{2, 0, 1}, [&](const auto& row) {
      const Traced own = row.at(x);
      return std::vector{sin(own) * (x[0] * x[1]), -own};
    });
    std::vector<Traced> y;
    for (const std::vector<Traced>& row : rows) y.insert(y.end(), row.begin(), row.end());
    return std::vector<std::vector<Traced>>{y};
  };
  return make_function({"loop",
                        inputs,
                        outputs,
                        {},
                        std::make_shared<ir::Function>(ir::record(inputs, outputs, ir::kKeepStructure, body))});
}

inline std::string fixture(const std::string& name) { return text_of("tests/saved/format-1/" + name + ".dynjit"); }

/// The message of the error that `work` must throw, with this code.
inline std::string refusal(Code code, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.code() == code ? error.what() : "an error of another kind";
  }
  return "no error";
}

}  // namespace dynjit::testing
