#include "algorithms/families.hpp"
#include "algorithms/gradients/forward_dynamics_gradient.hpp"

namespace dynjit::algo {

std::vector<Algorithm> gradient_rows() {
  const auto [q, v, a, tau] = JointArguments();
  return {
      {.name = "inverse_dynamics_gradient",
       .summary = "First derivatives of inverse dynamics",
       .inputs = {q, v, a},
       .outputs = {{"dtau_dq", {kNv, kNv}}, {"dtau_dv", {kNv, kNv}}, only_with_f_ext({"dtau_df", {kNv, kFrames, 6}})},
       .traits = kTakesWrenches,
       .body =
           [](auto& c) {
             const auto gradient = inverse_dynamics_gradient(c.robot, c.poses(), c["v"], c["a"]);
             c.give(gradient.dq, gradient.dv, gradient.df);
           }},
      {.name = "forward_dynamics_gradient",
       .summary = "Forward dynamics and its first derivatives",
       .inputs = {q, v, tau},
       .outputs = {a,
                   {"da_dq", {kNv, kNv}},
                   {"da_dv", {kNv, kNv}},
                   {"da_dtau", {kNv, kNv}},
                   only_with_f_ext({"da_df", {kNv, kFrames, 6}})},
       .traits = kTakesWrenches | kInvertsMass | kHasPreciseForm,
       .body =
           [](auto& c) {
             const auto gradient =
                 forward_dynamics_gradient(c.robot, c["q"], c["v"], c["tau"], touched_only_by_f_ext(c.robot));
             c.give(gradient.a, gradient.dq, gradient.dv, gradient.dtau, gradient.df);
           }},
  };
}

}  // namespace dynjit::algo
