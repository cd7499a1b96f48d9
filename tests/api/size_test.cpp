// Robots far larger than real ones, and the limits past which a kernel is refused.
#include "api/refusal.hpp"
#include "support/small_stack.hpp"

namespace dynjit::testing {
namespace {

std::string chain_urdf(int joints) {
  return random_urdf(1, {.joints = joints, .types = {"revolute"}, .mimic_share = 0, .branching = 0});
}

TEST_CASE("350 joints load, compile and run on a 512 KB stack, branching or in one chain") {
  constexpr Extents kExtents{9};
  const bool is_chain = GENERATE(false, true);
  const Numbers errors = on_512_kb_stack([&] {
    const Model model = Model::from_string(is_chain ? chain_urdf(350) : branching_urdf(350));
    const auto run = [&](const char* algorithm, Executor executor, const Arrays& inputs) {
      return run_guarded(model.compile(algorithm, Dtype::f64, {.executor = executor}), inputs, kExtents)[0];
    };
    const Numbers q = noise(350 * kExtents.batch, 1), v = noise(350 * kExtents.batch, 2),
                  a = noise(350 * kExtents.batch, 3);
    const Numbers tau = run("inverse_dynamics", quickest_executor(), {q, v, a});
    return Numbers{error_of(tau, run("inverse_dynamics", Executor::reference(), {q, v, a})),
                   error_of(run("forward_dynamics", quickest_executor(), {q, v, tau}), a),
                   error_of(run("forward_dynamics", Executor::reference(), {q, v, tau}), a)};
  });
  CHECK(errors[0] < 1e-12);
  CHECK(errors[1] < 1e-6);
  CHECK(errors[2] < 1e-6);
}

TEST_CASE("a kernel with too many values or arrays is refused before it is traced") {
  const Model large = Model::from_string(branching_urdf(350));
  const KernelOptions untraced = {.executor = Executor::reference(), .frames = {"link7"}};
  CHECK_REFUSED(limit_exceeded, "contracted form", large.compile("inverse_dynamics_hessian", Dtype::f32, untraced));
  CHECK_NOTHROW(large.compile("inverse_dynamics_hessian_contracted", Dtype::f32, untraced));

  std::string everything;
  for (const AlgorithmInfo& algorithm : algorithms()) {
    if (algorithm.name != "rollout") everything += (everything.empty() ? "" : "+") + algorithm.name + "_vjp";
  }
  KernelOptions with_parameters = untraced;
  with_parameters.parameters = {"inertia", "armature", "damping", "friction", "gravity"};
  CHECK_REFUSED(limit_exceeded, "fuse fewer algorithms",
                robot_at(kArm).compile(everything, Dtype::f32, with_parameters));
}

TEST_CASE("a program that outgrows the limit is refused while it is traced") {
  const Model chain = Model::from_string(chain_urdf(350));
  const auto compile = [&] {
    return chain.compile("forward_dynamics_gradient_vjp", Dtype::f32, {.executor = quickest_executor()});
  };
  CHECK_REFUSED(limit_exceeded, "limit on program size", on_512_kb_stack(compile));
}

}  // namespace
}  // namespace dynjit::testing
