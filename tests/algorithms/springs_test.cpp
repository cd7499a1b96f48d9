// Springs and tendon damping, in every algorithm that they enter.
#include <numbers>

#include "algorithms/robots.hpp"
#include "api/model_state.hpp"
#include "support/catch.hpp"

namespace dynjit::testing {
namespace {

/// A URDF has no springs, so tests add them to its tree before anything is compiled from it.
model::Tree& tree_of(const Model& model) { return const_cast<model::Tree&>(model.state().tree()); }

/// A spring on each joint, and tendons that tie the first hinge or slide to the last: one taut, and one slack.
Model with_springs(Model model) {
  model::Tree& tree = tree_of(model);
  model::Tendon terms;
  for (int B = 0; B < std::ssize(tree.bodies); ++B) {
    model::Joint& joint = tree.bodies[B].joint;
    if (joint.nv() > 1) tree.ball_springs.push_back({B, 1.5, {0.7, 0.1, -0.5, 0.5}});
    if (joint.nv() > 1 || joint.is_mimic) continue;
    terms.push_back({joint.q_index, joint.v_index, 1});
    tree.springs.push_back({{terms.back()}, 2 + 0.1 * B, {0.2, 0.2}});
  }
  model::Tendon tie = {terms.front(), terms.back()};
  tie[1].coefficient = -0.6;
  tree.springs.push_back({tie, 0.8, {-9, -8}, 0.7});
  tree.springs.push_back({tie, 5, {-9, 9}});
  return model;
}

/// Three limbs on a fixed base, which only the tendons couple.
std::string separate_limbs() {
  RandomRobotWriter writer(1);
  writer.add_joint("a2", "spherical", writer.add_joint("a1", "revolute", 0, false), false);
  writer.add_joint("b2", "revolute", writer.add_joint("b1", "prismatic", 0, false), false);
  writer.add_joint("c2", "revolute", writer.add_joint("c1", "revolute", 0, false), false);
  return writer.urdf("limbs");
}

Model sprung_robot(int which) {
  if (which == 0) return with_springs(Model::from_string(separate_limbs()));
  // Without losses a free base would be in free fall, but for its spring.
  const ModelOptions options = {.floating_base = true,
                                .convention = which == 2 ? Convention::mujoco : Convention::pinocchio};
  const std::string urdf =
      random_urdf(which, {.joints = 4, .types = {"revolute", "prismatic"}, .mimic_share = which == 3 ? 0.7 : 0});
  return with_springs(Model::from_string(urdf, which == 3 ? with_losses(options) : options));
}

void check_forward_gradient(const Subject& run, const Named& x) {
  Named gradient = run("forward_dynamics_gradient", x);
  CHECK(error_of(gradient["da_dq"], run.differenced("forward_dynamics", "a", x, "q")) < 2e-7);
  CHECK(error_of(gradient["da_dv"], run.differenced("forward_dynamics", "a", x, "v")) < 2e-7);
}

TEST_CASE("a spring pulls toward its slack range, and a ball spring along the shortest turn") {
  RandomRobotWriter writer(1);
  writer.add_joint("ball", "spherical", 0, false);
  writer.add_joint("hinge", "continuous", 0, false);
  const Model model = Model::from_string(writer.urdf("sprung"), {.gravity = {0, 0, 0}});
  const Hash plain = fingerprint(tree_of(model));
  tree_of(model).springs = {{{{4, 3, 2}}, 10, {-1, 3}, 0.5}};
  CHECK(fingerprint(tree_of(model)) != plain);
  const Hash with_tendon = fingerprint(tree_of(model));
  tree_of(model).ball_springs = {{0, 2, {std::cos(0.25), 0, 0, std::sin(0.25)}}};
  CHECK(fingerprint(tree_of(model)) != with_tendon);

  const Subject run(model);
  const auto bias = [&](double turn, double angle, double rate) {
    const Numbers q = {0, 0, 3 * std::sin(turn / 2), 3 * std::cos(turn / 2), angle};
    return run("bias_torque", {{"q", q}, {"v", {0, 0, 0, rate}}})["b"];
  };
  CHECK(error_of(bias(0.5, 1, 0), {0, 0, 0, 0}) < 1e-12);
  CHECK(error_of(bias(1.5, 10, 0), {0, 0, 2, 2 * 10 * (20 - 3)}) < 1e-12);
  CHECK(error_of(bias(4.5, -1, 3), {0, 0, 2 * (4 - 2 * std::numbers::pi), 2 * (10 * -1 + 0.5 * 6)}) < 1e-12);
}

TEST_CASE("springs enter the dynamics, the energy and all their derivatives") {
  const int which = GENERATE(range(0, 4));
  CAPTURE(which);
  const Subject run(sprung_robot(which), {.integrator = Integrator::midpoint});
  Named x = run.sample(which);
  const int nv = run.model.nv();
  const Numbers tau = run("inverse_dynamics", x)["tau"];
  CHECK(error_of(run("forward_dynamics", with(x, "tau", tau))["a"], x["a"]) < 1e-10);
  CHECK(error_of(run("gravity_torque", x)["g"], run.differenced("energy", "potential", x, "q")) < 2e-7);

  Named inverse = run("inverse_dynamics_gradient", x);
  CHECK(error_of(inverse["dtau_dq"], run.differenced("inverse_dynamics", "tau", x, "q")) < 2e-7);
  CHECK(error_of(inverse["dtau_dv"], run.differenced("inverse_dynamics", "tau", x, "v")) < 2e-7);
  check_forward_gradient(run, x);
  Named precise = Subject(run.model, {.precise = true})("forward_dynamics_gradient", x);
  for (const auto& usual : run("forward_dynamics_gradient", x))
    CHECK(error_of(precise[usual.first], usual.second) < 1e-10);

  for (const auto& [dynamics, y] : {std::pair<std::string, std::string>{"inverse_dynamics", "tau"},
                                    std::pair<std::string, std::string>{"forward_dynamics", "a"}}) {
    Named full = run(dynamics + "_hessian", x), contracted = run(dynamics + "_hessian_contracted", x);
    for (const std::string first : {"q", "v"}) {
      const std::string name = fmt::format("d2{}_d{}dq", y, first);
      CAPTURE(name);
      CHECK(error_of(full[name], run.differenced(dynamics + "_gradient", fmt::format("d{}_d{}", y, first), x, "q")) <
            2e-7);
      CHECK(error_of(contracted[name], product(x["weights"], full[name], nv)) < 1e-10);
    }
  }

  const Numbers q_next = run("step", x)["q_next"];
  const auto state = [&](const Named& at) {
    Named moved = run("step", at);
    return joined(run.between(q_next, moved["q_next"]), moved["v_next"]);
  };
  const auto by = [&](const char* input) { return transposed(run.differenced(state, x, input), nv); };
  Named linearised = run("step_gradient", x);
  CHECK(error_of(transposed(linearised["A"], 2 * nv), joined(by("q"), by("v"))) < 2e-7);
  CHECK(error_of(transposed(linearised["B"], nv), by("tau")) < 2e-7);
}

TEST_CASE("a tendon between the two ends of a long chain is in its gradient") {
  const std::string urdf = random_urdf(1, {.joints = 48, .types = {"revolute"}, .mimic_share = 0, .branching = 0});
  const Subject run(with_springs(Model::from_string(urdf)));
  check_forward_gradient(run, run.sample(1));
}

TEST_CASE("an offset on a joint with a coordinate of its own only shifts that coordinate") {
  const std::string urdf = random_urdf(5, {.joints = 4, .types = {"prismatic", "revolute"}, .mimic_share = 0});
  const Model model = Model::from_string(urdf);
  model::Tree tree = tree_of(model);
  for (model::Body& body : tree.bodies) body.joint.offset = -0.3;
  const KernelOptions options = {.frames = {"link4"}};
  const Subject plain(model, options);
  const Named x = plain.sample(1), shifted = with(x, "q", plus(x.at("q"), Numbers(4, 0.3)));
  const Model with_offsets = Model::from_string(urdf);
  const_cast<algo::Skeleton&>(*with_offsets.state().skeleton) = algo::Skeleton(tree);
  for (const char* algorithm : {"forward_dynamics_gradient", "frame_pose", "center_of_mass", "energy"}) {
    Named got = Subject(with_offsets, options)(algorithm, shifted);
    for (const auto& wanted : plain(algorithm, x)) CHECK(error_of(got[wanted.first], wanted.second) < 1e-12);
  }
}

}  // namespace
}  // namespace dynjit::testing
