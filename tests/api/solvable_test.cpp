// Mass matrices that are singular, and those that are too nearly so for f32.
#include "refusal.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"
#include "support/random_robot.hpp"
#include "support/uniform.hpp"

namespace dynjit::testing {
namespace {

/// A seeded tree with links of very different sizes, onto which a test grafts massless ones.
class Graft {
 public:
  explicit Graft(std::uint64_t seed) : uniform_(seed) {
    const int joints = 1 + below(8);
    text_ = random_urdf(seed, {.joints = joints, .mimic_share = seed % 4 == 0 ? 0.5 : 0});
    text_.erase(text_.rfind("</robot>"));
    tip_ = fmt::format("link{}", below(joints + 1));
    length_ = std::pow(10, uniform_(-2, 1));
  }

  int below(int count) { return static_cast<int>(uniform_(0, count)); }
  std::string vector(double size) { return dynjit::joined(uniform_(3, -size, size), " "); }
  std::string any_origin() {
    const std::string position = vector(length_);
    return fmt::format("<origin xyz='{}' rpy='{}'/>", position, vector(3));
  }

  /// `spread` is the moment of inertia for each kilogram; 0 is a point mass.
  std::string inertial(double spread) {
    const double mass = std::pow(10, uniform_(-3, 3));
    return fmt::format("<inertial>{0}<mass value='{1}'/><inertia ixx='{2}' iyy='{2}' izz='{2}'/></inertial>",
                       any_origin(), mass, mass * spread * length_ * length_);
  }

  void add(const std::string& type, const std::string& origin, const std::string& axis,
           const std::string& inertial = "") {
    const std::string link = fmt::format("graft{}", links_++);
    text_ += fmt::format(
        "<link name='{0}'>{1}</link><joint name='{0}' type='{2}'><parent link='{3}'/><child link='{0}'/>"
        "{4}<axis xyz='{5}'/></joint>",
        link, inertial, type, tip_, origin, axis);
    tip_ = link;
  }

  /// A chain of joints in general position. Only its last link has mass. At most two slide, so none is redundant.
  void add_chain(int joints, double spread) {
    for (int j = 0, slides = 0; j < joints; ++j) {
      const bool slides_here = below(4) == 0 && ++slides <= 2;
      const std::string origin = any_origin(), axis = vector(1);
      add(slides_here ? "prismatic" : "continuous", origin, axis, j + 1 == joints ? inertial(spread) : "");
    }
  }

  Model model() const { return Model::from_string(text_ + "</robot>", {.executor = Executor::reference()}); }

 private:
  Uniform uniform_;
  std::string text_, tip_;
  double length_ = 1;
  int links_ = 0;
};

bool is_refused_as_singular(const Model& model) {
  try {
    model.compile("forward_dynamics", Dtype::f64);
    return false;
  } catch (const Error& error) {
    CHECK_THAT(error.what(), ContainsSubstring("singular: the joint 'graft"));
    return true;
  }
}

TEST_CASE("every singular tree is refused, naming a joint of the part at fault") {
  std::vector<int> missed;
  for (int seed = 0; seed < 1000; ++seed) {
    Graft tree(seed);
    const std::string origin = tree.any_origin(), axis = tree.vector(1);
    if (seed % 5 == 0) {  // More than six joints move one body.
      tree.add_chain(7 + tree.below(3), 0.1);
    } else if (seed % 5 == 1) {  // More than three move a point.
      tree.add_chain(4 + tree.below(3), 0);
    } else if (seed % 5 == 2) {  // A massless free base.
      tree.add("floating", origin, axis);
      tree.add_chain(1 + tree.below(5), 0.1);
    } else if (seed % 5 == 3) {  // Two joints on one axis.
      const std::string type = tree.below(2) == 0 ? "continuous" : "prismatic";
      tree.add(type, origin, axis);
      tree.add(type, "", axis, tree.inertial(0.1));
      tree.add_chain(tree.below(4), 0.1);
    } else {  // A point on a ball joint, which can spin about the line to it.
      tree.add("spherical", origin, axis, tree.inertial(0));
    }
    if (!is_refused_as_singular(tree.model())) missed.push_back(seed);
  }
  CAPTURE(missed);
  CHECK(missed.empty());
}

TEST_CASE("no sound tree is refused for its massless links") {
  std::vector<int> refused;
  for (int seed = 0; seed < 1000; ++seed) {
    Graft tree(seed);
    for (int chains = 1 + seed % 2; chains > 0; --chains) tree.add_chain(2 + tree.below(5), 0.1);
    if (seed % 3 == 0) tree.add_chain(2 + tree.below(2), 0);
    if (is_refused_as_singular(tree.model())) refused.push_back(seed);
  }
  CAPTURE(refused);
  CHECK(refused.empty());
}

std::string neck(const std::string& ring, const std::string& head_moment, const std::string& turn_limits) {
  return fmt::format(R"(<robot><link name="base"/><link name="ring">{0}</link>
    <link name="head"><inertial><origin xyz="0.01 0 0.1"/><mass value="1"/><inertia ixx="{1}" iyy="{1}" izz="{1}"/></inertial></link>
    <joint name="lean" type="continuous"><parent link="base"/><child link="ring"/><axis xyz="1 0 0"/></joint>
    <joint name="turn" type="revolute"><parent link="ring"/><child link="head"/><axis xyz="0 0 1"/><limit {2}/></joint>
    </robot>)",
                     ring, head_moment, turn_limits);
}

TEST_CASE("the f32 warning follows the error that is made within the limits") {
  // With the turn at 0, both joints move the point mass the same way.
  const Model model = Model::from_string(neck("", "0", "lower='-1' upper='2'"), {.executor = Executor::cpu()});
  CHECK_THAT(model.warnings().at(0), ContainsSubstring("unreliable in f32"));
  const double exact =
      model.forward_dynamics(std::vector{0.0, 0x1p-13}, std::vector{0.0, 0.0}, std::vector{1.0, 1.0})[1];
  const float rounded =
      model.forward_dynamics(std::vector{0.F, 0x1p-13F}, std::vector{0.F, 0.F}, std::vector{1.F, 1.F})[1];
  CHECK_FALSE(std::abs(rounded / exact - 1) < 1e-2);

  CHECK(Model::from_string(neck("", "0", "lower='0.5' upper='2'")).warnings().empty());
  CHECK(Model::from_string(neck("", "0", ""), {.armature = {0.01}}).warnings().empty());
  // A condition number of 1e12 does no harm when it comes only from scale.
  const std::string heavy = "<inertial><mass value='1'/><inertia ixx='1e8' iyy='1e8' izz='1e8'/></inertial>";
  CHECK(Model::from_string(neck(heavy, "1e-6", "")).warnings().empty());
}

}  // namespace
}  // namespace dynjit::testing
