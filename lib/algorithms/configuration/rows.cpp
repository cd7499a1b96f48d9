#include "algorithms/configuration/configuration_gradient.hpp"
#include "algorithms/families.hpp"

namespace dynjit::algo {

std::vector<Algorithm> configuration_rows() {
  const auto [q, v, a, tau] = JointArguments();
  const Argument dq{"dq", {kNv}}, q0{"q0", {kNq}, Domain::configuration}, q1{"q1", {kNq}, Domain::configuration},
      q_next{"q_next", {kNq}};
  return {
      {.name = "integrate",
       .summary = "The configuration reached by moving from q along dq",
       .inputs = {q, dq},
       .outputs = {q_next},
       .body = [](auto& c) { c.give(integrate(c.robot.skeleton, c["q"], c["dq"])); }},
      {.name = "difference",
       .summary = "The shortest motion from q0 to q1",
       .inputs = {q0, q1},
       .outputs = {dq},
       .body = [](auto& c) { c.give(difference(c.robot.skeleton, c["q0"], c["q1"])); }},
      {.name = "integrate_gradient",
       .summary = "Derivatives of integrate by q and by dq",
       .inputs = {q, dq},
       .outputs = {{"dq_next_dq", {kNv, kNv}}, {"dq_next_ddq", {kNv, kNv}}},
       .body =
           [](auto& c) {
             const auto gradient = integrate_gradient(c.robot.skeleton, c["dq"]);
             c.give(gradient.by_first, gradient.by_second);
           }},
      {.name = "difference_gradient",
       .summary = "Derivatives of difference by q0 and by q1",
       .inputs = {q0, q1},
       .outputs = {{"ddq_dq0", {kNv, kNv}}, {"ddq_dq1", {kNv, kNv}}},
       .body =
           [](auto& c) {
             const auto gradient = difference_gradient(c.robot.skeleton, c["q0"], c["q1"]);
             c.give(gradient.by_first, gradient.by_second);
           }},
  };
}

}  // namespace dynjit::algo
