// A URDF's scene. python/tests/test_simulation_options.py holds the motion that it gives to MuJoCo's.
#include "model/scene.hpp"

#include "model/limits.hpp"
#include "model/loading.hpp"
#include "support/fail.hpp"

namespace dynjit::testing {
namespace {

using model::Scene, model::Shape;

/// A chain of three hinges, with a sphere on each link but for `last`, which is on the tip.
std::string chain_with(const std::string& last, const std::string& in_joints = "") {
  const std::string ball = R"(<collision><geometry><sphere radius="0.1"/></geometry></collision>)";
  std::string urdf = R"(<robot name="chain"><link name="l0">)" + ball + "</link>";
  for (int n = 1; n <= 3; ++n) {
    urdf += fmt::format(R"(<link name="l{0}"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>
        {2}</link><joint name="j{0}" type="revolute"><parent link="l{1}"/><child link="l{0}"/>{3}</joint>)",
                        n, n - 1, n == 3 ? last : ball, in_joints);
  }
  return urdf + "</robot>";
}

std::string collision_of(const std::string& shape) {
  return "<collision><geometry>" + shape + "</geometry></collision>";
}

std::string pairs_of(const std::string& urdf, const ModelOptions& options) {
  const Scene scene = *tree_of(urdf, options).scene;
  std::string names;
  for (const model::Pair& pair : scene.pairs)
    names += scene.geoms[pair.first].name + "-" + scene.geoms[pair.second].name + " ";
  return names;
}

bool mentions(const std::vector<std::string>& messages, const std::string& part) {
  return std::ranges::any_of(messages, [&](const std::string& text) { return text.find(part) != std::string::npos; });
}

TEST_CASE("collision shapes become geoms, with half sizes, in their body's frame") {
  const std::string shapes =
      collision_of(R"(<box size="2 4 6"/>)") + collision_of(R"(<capsule radius="1" length="3"/>)") +
      R"(<collision name="can"><origin xyz="0 1 0"/><geometry><cylinder radius="2" length="5"/></geometry></collision>)";
  const Scene scene = *tree_of(chain_with(shapes), {.locked_joints = {{"j3", M_PI / 2}}}).scene;
  REQUIRE(scene.geoms.size() == 6);
  CHECK(scene.pairs.empty());
  const model::Geom &box = scene.geoms[3], &capsule = scene.geoms[4], &can = scene.geoms[5];
  CHECK((box.name == "l3_0" && box.shape == Shape::box && box.size == model::Point{1, 2, 3}));
  CHECK((capsule.name == "l3_1" && capsule.shape == Shape::capsule && capsule.size == model::Point{1, 1.5, 0}));
  CHECK((can.name == "can" && can.shape == Shape::cylinder && can.size == model::Point{2, 2.5, 0}));
  CHECK((can.link == 3 && can.body == 1));
  CHECK(largest_difference(can.placement.position, model::Point{0, 0, 1}) < 1e-15);
  CHECK(tree_of(chain_with(collision_of(R"(<sphere radius="0"/>)")), {.ground = true}).scene->pairs.size() == 3);
}

TEST_CASE("the ground touches what moves, and a link touches neither its parent nor the fixed base that it is on") {
  const std::string urdf = chain_with(collision_of(R"(<sphere radius="1"/>)"));
  CHECK(pairs_of(urdf, {.ground = true}) == "ground-l1 ground-l2 ground-l3 ");
  CHECK(pairs_of(urdf, {.self_collision = true}) == "l0-l2 l0-l3 l1-l3 ");
  const std::string loose = replaced(urdf, R"("j1" type="revolute")", R"("j1" type="floating")");
  for (const Convention convention : {Convention::pinocchio, Convention::mujoco})
    CHECK(pairs_of(loose, {.convention = convention, .self_collision = true}) == "l0-l1 l0-l2 l0-l3 l1-l3 ");
}

TEST_CASE("a mesh stops a simulation only if it could touch something") {
  const std::string urdf = chain_with(collision_of(R"(<mesh filename="tip.stl"/>)"));
  CHECK(tree_of(urdf).scene->unmodelled.empty());
  CHECK(mentions(tree_of(urdf, {.ground = true}).scene->unmodelled, "plane-mesh contact is not modelled"));
  const model::Tree skipping = tree_of(urdf, {.skip_unsupported_pairs = true, .ground = true});
  CHECK(skipping.scene->unmodelled.empty());
  CHECK(skipping.scene->pairs.size() == 2);
  CHECK(mentions(skipping.warnings, "'l3'"));
}

TEST_CASE("a flawed collision loads, and stops only a simulation with contact") {
  std::string too_many;
  for (int n = 0; n < model::kMaxCollisions; ++n) too_many += collision_of("<mesh/>");
  const std::vector<std::pair<std::string, std::string>> flaws = {
      {"<collision/>", "has no <geometry>"},
      {"<colision/>", "Write <collision>"},
      {collision_of(""), "is empty"},
      {collision_of("<sphere/>"), "no radius"},
      {collision_of(R"(<sphere radius="-1"/>)"), "above 0"},
      {collision_of(R"(<sphere radius="${r}"/>)"), "xacro"},
      {collision_of(R"(<sphere radius="1e40"/>)"), "past the limit"},
      {collision_of(R"(<box size="1 0 1"/>)"), "above 0"},
      {collision_of(R"(<sphere radius="1"/><box size="1 1 1"/>)"), "second element"},
      {R"(<collision><origin xyz="1,2"/><geometry><sphere radius="1"/></geometry></collision>)", "commas"},
      {too_many, "limit of 8192 collision shapes"}};
  for (const auto& flaw : flaws) {
    INFO(flaw.second);
    const std::string urdf = chain_with(flaw.first);
    const model::Tree plain = tree_of(urdf);
    CHECK((plain.warnings.empty() && plain.scene->unmodelled.empty()));
    CHECK(mentions(tree_of(urdf, {.ground = true}).scene->unmodelled, flaw.second));
    const model::Tree lenient = tree_of(urdf, {.lenient = true, .skip_unsupported_pairs = true, .ground = true});
    CHECK(lenient.scene->unmodelled.empty());
    CHECK(mentions(lenient.warnings, flaw.second));
  }
}

TEST_CASE("the file's damping and friction reach the scene, whatever the options say") {
  const std::string urdf = chain_with("", R"(<dynamics damping="2" friction="3"/>)");
  for (const bool is_asked : {false, true}) {
    const model::Tree tree = tree_of(urdf, {.damping = is_asked, .friction = is_asked});
    CHECK(tree.damping[1] == (is_asked ? 2 : 0));
    CHECK(tree.friction[1] == (is_asked ? 3 : 0));
    CHECK(tree.scene->unfinished->damping == std::vector<double>{2, 2, 2});
    CHECK(tree.scene->friction_losses[1].loss == 3);
  }
  const model::Tree flawed = tree_of(replaced(urdf, "\"3\"", "\"-3\""), {.damping = true});
  CHECK(flawed.warnings.empty());
  CHECK(mentions(flawed.scene->unmodelled, "the friction is negative"));
  CHECK(mentions(tree_of(replaced(urdf, "damping=", "viscosity="), {.timestep = 0.01}).warnings, "viscosity"));
}

TEST_CASE("limits that were never filled in do not hold a joint") {
  const model::Tree tree = tree_of(chain_with("", R"(<limit lower="0" upper="0" effort="0"/>)"), {.servo = {5, 1}});
  CHECK(tree.scene->limits.empty());
  CHECK(tree.scene->actuators.at(2).force.upper == HUGE_VAL);
  CHECK((mentions(tree.warnings, "leave no range") && mentions(tree.warnings, "effort limit is 0")));
  const Scene one_sided = *tree_of(chain_with("", R"(<limit lower="-1" upper="1e300"/>)")).scene;
  CHECK((one_sided.limits.at(0).range.lower == -1 && one_sided.limits.at(0).range.upper == HUGE_VAL));
}

TEST_CASE("bad options of a simulation are refused") {
  const std::string urdf = chain_with("");
  const auto refuses = [&](const std::string& text, const ModelOptions& options, const std::string& part) {
    return mentions({refusal_of(text, Code::invalid_argument, options)}, part);
  };
  CHECK(refuses(urdf, {.timestep = 0}, "timestep is 0"));
  CHECK(refuses(urdf, {.timestep = NAN}, "timestep is nan"));
  CHECK(refuses(urdf, {.servo = {1}}, "kp, then kd"));
  CHECK(refuses(urdf, {.servo = {1, -1}}, "kp, then kd"));
  CHECK(refuses(case_text("clean.urdf"), {.ground = true}, "no moving link"));
}

}  // namespace
}  // namespace dynjit::testing
