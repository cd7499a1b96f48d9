// The numbers in a Tree, and the options that shape it.
#include <numbers>
#include <set>

#include "loading.hpp"
#include "model/random_pose.hpp"
#include "posture.hpp"
#include "support/random_robot.hpp"

namespace dynjit::testing {
namespace {

using Names = std::vector<std::string>;
using Numbers = std::vector<double>;

constexpr int kRandomTrees = 40;

std::string gadget() { return source_file("tests/fixtures/gadget.urdf"); }
std::string random_tree(int seed) { return random_urdf(seed, {.joints = 4 + seed, .mimic_share = 0.4}); }

Names joint_names_of(const model::Tree& tree) {
  Names names;
  for (const JointInfo& joint : tree.joints) names.push_back(joint.name);
  return names;
}

const JointInfo& joint_named(const model::Tree& tree, const std::string& name) {
  const Names names = joint_names_of(tree);
  return tree.joints.at(std::find(names.begin(), names.end(), name) - names.begin());
}

/// The coordinates that `to` needs for the posture that `q` gives `from`, matched by joint name.
Numbers carried_over(const Numbers& q, const model::Tree& from, const model::Tree& to) {
  Numbers result;
  for (const JointInfo& joint : to.joints) {
    std::copy_n(q.begin() + joint_named(from, joint.name).q_index, joint.nq, std::back_inserter(result));
  }
  return result;
}

void check_same_links(const Posture& a, const Posture& b) {
  REQUIRE(a.links.size() == b.links.size());
  double error = 0;
  for (const auto& [name, pose] : a.links) {
    error += largest_difference(pose.rotation, b.links.at(name).rotation);
    error += largest_difference(pose.position, b.links.at(name).position);
  }
  CHECK(error < 1e-11);
}

void check_same_posture(const Posture& a, const Posture& b) {
  check_same_links(a, b);
  CHECK(largest_difference(a.inertia, b.inertia) < 1e-10);
}

model::Joint only_joint(const std::string& type, const std::string& content) {
  return tree_of(R"(<robot><link name="a"/><link name="b"/><joint name="j" type=")" + type +
                 R"("><parent link="a"/><child link="b"/>)" + content + "</joint></robot>")
      .bodies.at(0)
      .joint;
}

TEST_CASE("an inertia is turned, shifted and merged into its moving body") {
  const model::Tree tree = tree_of(R"(<robot>
    <link name="base"/><link name="arm"/>
    <link name="load"><inertial>
      <origin xyz="1 0 0" rpy="1.5707963267948966 0 0"/><mass value="2"/><inertia ixx="3" iyy="4" izz="5"/>
    </inertial></link>
    <joint name="turn" type="continuous"><parent link="base"/><child link="arm"/></joint>
    <joint name="weld" type="fixed">
      <parent link="arm"/><child link="load"/><origin xyz="0 0 3" rpy="0 0 1.5707963267948966"/>
    </joint></robot>)");
  // The centre is at (0, 1, 3), and the moments about it are 5, 3, 4.
  REQUIRE(tree.bodies.size() == 1);
  CHECK(tree.bodies[0].inertia == model::InertialParameters{2, 0, 2, 6, 5 + 20, 0, 3 + 18, 0, -6, 4 + 2});
  REQUIRE(tree.frames.size() == 3);
  CHECK(tree.frames[0].body == model::kWorld);
  CHECK(tree.frames[2].name == "load");
  CHECK(tree.frames[2].placement.rotation == std::array<double, 9>{0, -1, 0, 1, 0, 0, 0, 0, 1});
}

TEST_CASE("only right angles that are exact to 1e-12 fold") {
  CHECK(only_joint("revolute", R"(<origin rpy="0 1.5707963267949 0"/>)").placement.rotation[0] == 0);
  const double kept = only_joint("revolute", R"(<origin rpy="0 1.57079632679 0"/>)").placement.rotation[0];
  CHECK(kept == Approx(std::cos(1.57079632679)).epsilon(1e-3));
}

TEST_CASE("a quaternion origin is exact at any length, also near a pitch of 90 degrees") {
  for (const double off_vertical : {1.0, 1e-3, 1e-6, 1e-9, 0.0}) {
    for (const double sign : {1.0, -1.0}) {
      const double half_pitch = sign * (std::numbers::pi / 2 - off_vertical) / 2;
      const double s = std::sin(half_pitch);
      const double c = std::cos(half_pitch);
      const model::Quaternion unit = {0.6 * c, 0.8 * s, -0.6 * s, 0.8 * c};
      std::ostringstream origin;
      origin.precision(17);
      origin << "<origin quat_xyzw='";
      for (const double entry : unit) origin << -3 * entry << ' ';
      origin << "'/>";
      CAPTURE(off_vertical, sign);
      CHECK(largest_difference(only_joint("revolute", origin.str()).placement.rotation,
                               model::placement_from(unit, {}).rotation) < 1e-14);
    }
  }
}

TEST_CASE("a planar joint slides along two axes that make a right-handed frame with its normal") {
  using Axes = std::array<model::Point, 2>;
  CHECK(model::plane_axes({1, 0, 0}) == Axes{{{0, 1, 0}, {0, 0, 1}}});
  CHECK(model::plane_axes({0, 1, 0}) == Axes{{{0, 0, 1}, {1, 0, 0}}});
  CHECK(model::plane_axes({0, 0, 1}) == Axes{{{1, 0, 0}, {0, 1, 0}}});
  CHECK(model::plane_axes({0, 0, -1}) == Axes{{{1, 0, 0}, {0, -1, 0}}});
  const model::Point n = model::unit_vector({2, -1, 3});
  const auto [u, v] = model::plane_axes(n);
  CHECK(is_rigid({.rotation = {u[0], v[0], n[0], u[1], v[1], n[1], u[2], v[2], n[2]}}));
}

TEST_CASE("joints are ordered depth first, with siblings bytewise by name") {
  CHECK(joint_names_of(tree_of(case_text("order_siblings.urdf"))) == Names{"J3", "j10", "j2"});
  CHECK(joint_names_of(tree_of(replaced(case_text("order_siblings.urdf"), "J3", "é"))) == Names{"j10", "j2", "é"});
}

TEST_CASE("the drawing shows the tree with masses, limits and indices") {
  CHECK(draw(tree_of(gadget())) == R"(world, with stand
`-turret (revolute, -2 to 2) q[0] v[0] -> hub, 2.9 kg, with bracket
  |-a_flap (revolute) = -0.56 * wheel - 0.01 -> flap, 0.8 kg
  | `-skid (planar) q[1:4] v[1:4] -> sled, 0.9 kg
  |-tether (floating) q[4:11] v[4:10] -> drone, 1.1 kg
  | `-rotor (revolute, -2 to 2) q[11] v[10] -> blade, 0.7 kg
  `-rail (prismatic, -0.5 to 0.5) q[12] v[11] -> carriage, 1.5 kg
    `-wheel (continuous) q[13] v[12] -> disc, 1.2 kg
      `-plunger (prismatic) = 0.08 * wheel + 0.03 -> piston, 0.9 kg, with tip
)");
  CHECK_THAT(draw(tree_of(replaced(gadget(), "sled", "&#27;[2J"))), ContainsSubstring(R"(-> \x1b[2J,)"));
}

TEST_CASE("floating_base adds one free joint, unless the file starts with one") {
  const ModelOptions floating = {.floating_base = true};
  const model::Tree tree = tree_of(case_text("clean.urdf"), floating);
  CHECK(joint_names_of(tree) == Names{"root_joint", "shoulder", "elbow"});
  CHECK(tree.bodies[0].link == "pedestal");
  CHECK(tree.bodies[0].inertia[0] == 3);
  CHECK(tree_of(case_text("joint_named_root_joint.urdf"), floating).joints[0].name == "root_joint_");
  const std::string has_one = case_text("joint_floating_from_world.urdf");
  CHECK(fingerprint(tree_of(has_one, floating)) == fingerprint(tree_of(has_one)));
  CHECK(tree_of(gadget(), floating).nv == tree_of(gadget()).nv + 6);
}

TEST_CASE("drives are zero unless asked for, and a leader carries its followers'") {
  const model::Tree plain = tree_of(gadget());
  CHECK(plain.armature == Numbers(13));
  CHECK(plain.damping == Numbers(13));
  CHECK(plain.friction == Numbers(13));
  CHECK(tree_of(gadget(), {.damping = true}).friction == Numbers(13));

  const model::Tree tree = tree_of(gadget(), {.armature = {0.5}, .damping = true, .friction = true});
  CHECK(tree.armature == Numbers{0.5, 0.5, 0.5, 0.5, 0, 0, 0, 0, 0, 0, 0.5, 0.5, 0.5});
  CHECK(tree.damping[0] == 0.3);
  CHECK(tree.friction[11] == 0.4);
  CHECK(tree.damping[12] == Approx(0.2 + 0.08 * 0.08 * 2 + 0.56 * 0.56 * 0.1));
  CHECK(tree.friction[12] == Approx(0.05 + 0.08 * 0.6 + 0.56 * 0.2));

  const Numbers each = {1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 5, 6, 7};
  CHECK(tree_of(gadget(), {.armature = each}).armature == each);
  CHECK(tree_of(gadget(), {.armature = {1, 2, 3, 4, 5, 6, 7}}).armature == each);
}

TEST_CASE("a bad <dynamics> or <mimic> blocks only the loads that use it") {
  for (const char* bad : {R"(damping="-1")", R"(damping="${d}")", R"(dampin="1")"}) {
    const std::string urdf = replaced(gadget(), R"(damping="0.3")", bad);
    CHECK(tree_of(urdf, {.friction = true}).friction[0] == 0.1);
    CHECK_THAT(refusal_of(urdf, Code::invalid_model, {.damping = true}), ContainsSubstring("joint 'turret'"));
  }
  CHECK(tree_of(case_text("mimic_cycle.urdf"), {.uncouple_mimic = true}).nv == 2);
}

TEST_CASE("a follower can be locked together with its leader") {
  const double following = -0.56 * 0.5 - 0.01;
  const model::Tree implied = tree_of(gadget(), {.locked_joints = {{"wheel", 0.5}}});
  for (const double position : {following, 0.3}) {
    const model::Tree tree = tree_of(gadget(), {.locked_joints = {{"wheel", 0.5}, {"a_flap", position}}});
    CHECK_THAT(tree.warnings.at(0), ContainsSubstring("in place of following joint 'wheel'"));
    CHECK((largest_difference(tree.bodies[0].inertia, implied.bodies[0].inertia) < 1e-12) == (position == following));
  }
}

TEST_CASE("an extra frame is where a link on a fixed joint would be") {
  const std::string fixed =
      "<link name='probe'/><joint name='weld' type='fixed'><parent link='tip'/><child link='probe'/>"
      "<origin xyz='0.1 0.2 0.3' rpy='0.4 -0.5 0.6'/></joint></robot>";
  const model::Tree twin = tree_of(replaced(gadget(), "</robot>", fixed));
  const model::Frame& wanted = *std::ranges::find(twin.frames, "probe", &model::Frame::name);
  const model::Tree tree = tree_of(gadget(), {.extra_frames = {{"probe", "tip", {0.1, 0.2, 0.3}, {0.4, -0.5, 0.6}}}});
  CHECK(tree.frames.back().body == wanted.body);
  CHECK(largest_difference(tree.frames.back().placement.position, wanted.placement.position) < 1e-15);
  CHECK(largest_difference(tree.frames.back().placement.rotation, wanted.placement.rotation) < 1e-15);
  CHECK(fingerprint(tree) == fingerprint(tree_of(gadget())));
}

TEST_CASE("joints report their links and the joint above, whatever their order") {
  const model::Tree tree = tree_of(gadget(), {.joint_order = {"wheel", "rotor", "skid", "tether", "rail", "turret"}});
  std::vector<int> parents;
  for (const JointInfo& joint : tree.joints) parents.push_back(joint.parent_joint);
  CHECK(parents == std::vector{4, 3, 5, 5, 5, -1});
  CHECK(tree.joints[0].parent == "carriage");
  CHECK(tree.joints[0].link == "disc");
}

TEST_CASE("random poses fill the limits, and have unit quaternions") {
  const auto range_under = [](const std::string& limit) {
    const model::Tree tree = tree_of(replaced(case_text("clean.urdf"), R"(lower="-2" upper="2")", limit));
    Uniform uniform(1);
    Numbers drawn(500);
    for (double& q : drawn) q = random_pose(tree, uniform)[1];
    return Numbers{std::ranges::min(drawn), std::ranges::max(drawn)};
  };
  const double pi = std::acos(-1.0);
  const std::map<std::string, Numbers> ranges = {
      {"lower='1' upper='3'", {1, 3}},           {"lower='2' upper='2'", {2, 2}}, {"", {-pi, pi}},
      {"lower='-1e16' upper='1e16'", {-pi, pi}}, {"lower='5'", {5, 5 + 2 * pi}},  {"upper='0'", {-2 * pi, 0}}};
  for (const auto& [limit, wanted] : ranges) {
    CAPTURE(limit);
    const Numbers range = range_under(limit);
    CHECK((range[0] >= wanted[0] && range[1] <= wanted[1]));
    CHECK(largest_difference(range, wanted) < 0.1);
  }
  Uniform uniform(2);
  const Numbers q = random_pose(tree_of(gadget()), uniform);
  REQUIRE(q.size() == 14);
  CHECK(std::hypot(std::hypot(q[7], q[8]), std::hypot(q[9], q[10])) == Approx(1));
}

TEST_CASE("bad options are refused by name") {
  const std::vector<std::pair<ModelOptions, std::string>> cases = {
      {{.gravity = {0, 0, NAN}}, "gravity"},
      {{.armature = {1, 2}}, "Give 13"},
      {{.armature = {-1}}, "armature[0]"},
      {{.friction_velocity = 0}, "friction_velocity"},
      {{.friction_velocity = 1e-30}, "friction_velocity"},
      {{.joint_order = {"turret", "skid", "tether", "rail"}}, "leaves out 'rotor', 'wheel'"},
      {{.joint_order = {"turret", "turret"}}, "'turret' is repeated"},
      {{.joint_order = {"plunger"}}, "mimic"},
      {{.joint_order = {"rail"}, .locked_joints = {{"rail", 0}}}, "fixed or locked"},
      {{.locked_joints = {{"a_flap", 0}}}, "mimics joint 'wheel'"},
      {{.locked_joints = {{"tether", 1}}}, "only be locked at 0"},
      {{.locked_joints = {{"rail", INFINITY}}}, "finite position"},
      {{.extra_frames = {{"tip", "hub"}}}, "'tip' is taken"},
      {{.extra_frames = {{"probe", "hub", {0, NAN, 0}}}}, "finite numbers"},
  };
  for (const auto& [options, message] : cases) {
    CHECK_THAT(refusal_of(gadget(), Code::invalid_argument, options), ContainsSubstring(message));
  }
  for (const auto& options : {ModelOptions{.joint_order = {"turet"}}, ModelOptions{.locked_joints = {{"Turret", 0}}}}) {
    CHECK_THAT(refusal_of(gadget(), Code::unknown_name, options), ContainsSubstring("the nearest are 'turret'"));
  }
  CHECK_THAT(tree_of(gadget(), {.locked_joints = {{"rail", 1}}}).warnings.at(0),
             ContainsSubstring("outside its limits"));
}

TEST_CASE("the fingerprint changes with every option and every number of the dynamics, and not with names") {
  const std::vector<ModelOptions> options = {
      {},
      {.floating_base = true},
      {.gravity = {0, 0, -1.62}},
      {.joint_order = {"wheel", "skid", "tether", "rotor", "rail", "turret"}},
      {.locked_joints = {{"rail", 0}}},
      {.locked_joints = {{"rail", 0.1}}},
      {.armature = {0.1}},
      {.damping = true},
      {.friction = true},
      {.friction = true, .friction_velocity = 0.1},
      {.uncouple_mimic = true},
      {.convention = Convention::mujoco},
  };
  std::set<std::string> seen;
  for (const ModelOptions& chosen : options) CHECK(seen.insert(fingerprint(tree_of(gadget(), chosen)).hex()).second);
  for (const std::string number :
       {"value=\"2.5", "ixy=\"0.006042", "xyz=\"0.06 0.02", "rpy=\"0.4 -0.9", "xyz=\"0.2 0.04", "rpy=\"0.5 0.25",
        "xyz=\"0 0.6", "multiplier=\"0.08", "offset=\"0.2"}) {
    INFO(number);
    CHECK(seen.insert(fingerprint(tree_of(replaced(gadget(), number, number + "0000001"))).hex()).second);
  }
  CHECK(fingerprint(tree_of(replaced(gadget(), "\"wheel\"", "\"pulley\""))) == fingerprint(tree_of(gadget())));
}

TEST_CASE("joint_order permutes the coordinates and nothing else") {
  for (int seed = 0; seed < kRandomTrees; ++seed) {
    CAPTURE(seed);
    const model::Tree tree = tree_of(random_tree(seed), {.damping = true});
    Names order = joint_names_of(tree);
    RandomRobotWriter(seed).shuffle(order);
    const model::Tree reordered = tree_of(random_tree(seed), {.joint_order = order, .damping = true});
    CHECK(joint_names_of(reordered) == order);
    CHECK(reordered.damping[0] == tree.damping[joint_named(tree, order[0]).v_index]);
    const Numbers q = generic_coordinates(tree.nq);
    check_same_posture(posture_of(tree, q), posture_of(reordered, carried_over(q, tree, reordered)));
  }
  const ModelOptions without_root = {.floating_base = true, .joint_order = {"elbow", "shoulder"}};
  CHECK(joint_names_of(tree_of(case_text("clean.urdf"), without_root)) == Names{"root_joint", "elbow", "shoulder"});
}

TEST_CASE("a locked joint, with its followers, stays where it would have been") {
  for (int seed = 0; seed < kRandomTrees; ++seed) {
    CAPTURE(seed);
    ModelOptions options = {.floating_base = true};
    const model::Tree tree = tree_of(random_tree(seed), options);
    Numbers q = generic_coordinates(tree.nq);
    int locked_nv = 0;
    for (std::size_t j = 1; j < tree.joints.size(); j += 2) {
      const JointInfo& joint = tree.joints[j];
      if (joint.nv > 1) std::fill_n(q.begin() + joint.q_index, joint.nq, 0);
      if (joint.nq > joint.nv) q[joint.q_index + joint.nv] = 1;
      options.locked_joints[joint.name] = q[joint.q_index];
      locked_nv += joint.nv;
    }
    const model::Tree locked = tree_of(random_tree(seed), options);
    CHECK(locked.nv == tree.nv - locked_nv);
    const Posture posture = posture_of(locked, carried_over(q, tree, locked));
    const bool all_moves = tree.bodies[0].joint.name == "root_joint";  // Else locking can fix mass to the world.
    (all_moves ? check_same_posture : check_same_links)(posture_of(tree, q), posture);
  }
}

TEST_CASE("a coupled robot is the uncoupled one with each <mimic> obeyed") {
  int followers_of_followers = 0;
  for (int seed = 0; seed < kRandomTrees; ++seed) {
    CAPTURE(seed);
    const std::string urdf = random_tree(seed);
    const model::Tree coupled = tree_of(urdf);
    const model::Tree uncoupled = tree_of(urdf, {.uncouple_mimic = true});
    const auto attribute = [&](const std::string& name, std::size_t from) {
      const std::size_t at = urdf.find(' ' + name + "=\"", from) + name.size() + 3;
      return urdf.substr(at, urdf.find('"', at) - at);
    };
    Numbers q = generic_coordinates(uncoupled.nq);
    for (Numbers before; before != q;) {
      before = q;
      for (std::size_t at = 0; (at = urdf.find("<mimic", at + 1)) != std::string::npos;) {
        q[joint_named(uncoupled, attribute("name", urdf.rfind("<joint", at))).q_index] =
            std::stod(attribute("multiplier", at)) * before[joint_named(uncoupled, attribute("joint", at)).q_index] +
            std::stod(attribute("offset", at));
      }
    }
    check_same_posture(posture_of(uncoupled, q), posture_of(coupled, carried_over(q, uncoupled, coupled)));
    const Names leaders = joint_names_of(coupled);
    for (std::size_t at = 0; (at = urdf.find("<mimic", at + 1)) != std::string::npos;) {
      followers_of_followers += std::count(leaders.begin(), leaders.end(), attribute("joint", at)) == 0 ? 1 : 0;
    }
  }
  CHECK(followers_of_followers > 10);
}

TEST_CASE("the mujoco convention reaches the same postures, with quaternions stored scalar first") {
  for (int seed = 0; seed < kRandomTrees; ++seed) {
    CAPTURE(seed);
    const model::Tree tree = tree_of(random_tree(seed), {.floating_base = true});
    const model::Tree mujoco = tree_of(random_tree(seed), {.floating_base = true, .convention = Convention::mujoco});
    const Numbers q = generic_coordinates(tree.nq);
    Numbers scalar_first = q;
    for (const JointInfo& joint : tree.joints) {
      const auto end = scalar_first.begin() + joint.q_index + joint.nq;
      if (joint.nq > joint.nv) std::rotate(end - 4, end - 1, end);
    }
    check_same_posture(posture_of(tree, q), posture_of(mujoco, scalar_first));
    for (const model::Body& body : mujoco.bodies) CHECK(body.joint.kind != model::JointKind::free);
  }
}

TEST_CASE("the order of a file's links and joints does not matter") {
  for (int seed = 0; seed < kRandomTrees; ++seed) {
    const std::string urdf = random_tree(seed);
    Names elements(1);
    std::istringstream lines(urdf.substr(0, urdf.rfind("</robot>")).substr(urdf.find('\n') + 1));
    for (std::string line; std::getline(lines, line);) {
      elements.back() += line;
      if (line.ends_with("</link>") || line.ends_with("</joint>")) elements.emplace_back();
    }
    RandomRobotWriter(seed).shuffle(elements);
    std::string shuffled = "<robot>";
    for (const std::string& element : elements) shuffled += element;
    CAPTURE(seed);
    CHECK(fingerprint(tree_of(shuffled + "</robot>")) == fingerprint(tree_of(urdf)));
  }
}

}  // namespace
}  // namespace dynjit::testing
