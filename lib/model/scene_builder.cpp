#include "model/scene_builder.hpp"

#include <algorithm>
#include <cmath>

#include "model/geometry.hpp"
#include "model/limits.hpp"
#include "model/pairs.hpp"
#include "model/srdf.hpp"
#include "support/names.hpp"

namespace dynjit::model {
namespace {

void check_simulation_options(const ModelOptions& options) {
  if (options.timestep && !(*options.timestep > 0 && *options.timestep <= kMaxMagnitude))
    fail(Code::invalid_argument, "timestep is {}. Give a finite time above 0, in seconds", *options.timestep);
  const auto is_gain = [](double gain) { return gain >= 0 && gain <= kMaxMagnitude; };
  if (!options.servo.empty() && (options.servo.size() != 2 || !std::ranges::all_of(options.servo, is_gain)))
    fail(Code::invalid_argument, "servo is [{}]. Give two finite gains from 0 up: kp, then kd", joined(options.servo));
}

/// Some files write a huge number for no limit, and f32 could not compute with it.
Range range_between(double lower, double upper) {
  constexpr double kNoLimit = 1e12;
  Range range;
  if (lower > -kNoLimit) range.lower = lower;
  if (upper < kNoLimit) range.upper = upper;
  return range;
}

class SceneBuilder {
 public:
  SceneBuilder(const Description& robot, const Tree& tree, const ModelOptions& options, Report& report)
      : robot_(robot), tree_(tree), options_(options), report_(report) {}

  Scene build() && {
    scene_.timestep = options_.timestep.value_or(scene_.timestep);
    scene_.stepper = Stepper::implicit_fast;
    scene_.unmodelled = robot_.unmodelled;
    scene_.unfinished = {tree_.damping};
    scene_.actuator_totals.resize(tree_.nv);
    for (const JointInfo& joint : tree_.joints) add_joint(joint);

    if (options_.ground) {
      scene_.geoms.push_back({.name = "ground", .shape = Shape::plane});
      surfaces_.push_back({.type = kFree, .affinity = kAll, .robot = Surface::kScenery});
    }
    auto frame = tree_.frames.begin();
    if (!robot_.links[robot_.root].name.empty()) add_geoms(robot_.links[robot_.root], *frame++);
    for (const int j : robot_.walk) add_geoms(robot_.links[robot_.joints[j].child], *frame++);
    if (options_.ground) check_can_touch_ground();
    PairRules rules = {.self_collision = options_.self_collision.value_or(true),
                       .skips_unsupported = options_.skip_unsupported_pairs};
    apply_srdf(options_, tree_, rules, report_);
    scene_.pairing = std::make_shared<Pairing>(Pairing{surfaces_, rules, robot_.flaw_of_shapes});
    rules.self_collision = options_.self_collision.value_or(false);  // Unlike a query, a simulation must ask for it.
    if (has_contact(options_)) find_pairs(scene_, tree_, surfaces_, rules, report_);
    return std::move(scene_);
  }

 private:
  /// Types of surface. A fixed base overlaps the first link as any parent does its child, so those two must not touch.
  enum : std::uint32_t { kFixedBase = 1, kOnFixedBase = 2, kFree = 4, kAll = 7 };

  void add_joint(const JointInfo& joint) {
    for (int k = 0; k < joint.nv; ++k) {
      const Term term = {joint.nq == joint.nv ? joint.q_index + k : Term::kNoPosition, joint.v_index + k};
      scene_.friction_losses.push_back({.length = {term}, .loss = tree_.friction[term.v_index]});
    }
    if (joint.nv != 1) return;
    const Tendon position = {{joint.q_index, joint.v_index}};
    add_limit(joint, position);
    add_actuator(joint, position);
  }

  /// Exporters write zeros for limits that nobody has filled in. MuJoCo too takes those for none.
  void add_limit(const JointInfo& joint, const Tendon& position) {
    if (joint.lower >= joint.upper) return warn_of(joint, "its limits leave no range, so a simulation has none");
    const Range range = range_between(joint.lower, joint.upper);
    if (std::isfinite(range.lower) || std::isfinite(range.upper))
      scene_.limits.push_back({.length = position, .range = range});
  }

  void add_actuator(const JointInfo& joint, const Tendon& position) {
    Actuator actuator{.name = joint.name, .transmission = position};
    if (joint.effort > 0) {
      actuator.force = range_between(-joint.effort, joint.effort);
    } else {
      warn_of(joint, "its effort limit is 0, which a simulation takes for no limit");
    }
    if (!options_.servo.empty()) {
      const double kp = options_.servo[0], kd = options_.servo[1];
      actuator.gain = {kp, 0, 0};
      actuator.bias = {0, -kp, -kd};
    }
    scene_.actuators.push_back(std::move(actuator));
  }

  void warn_of(const JointInfo& joint, std::string_view what) {
    if (has_simulation_option(options_)) report_.warn({0, "joint " + in_quotes(joint.name)}, "{}", what);
  }

  void add_geoms(const LinkEntry& link, const Frame& frame) {
    if (link.collisions.empty()) return;
    Surface surface = surface_of(frame.body);
    for (std::size_t n = 0; n < link.collisions.size(); ++n) {
      const CollisionEntry& entry = link.collisions[n];
      const bool is_alone = link.collisions.size() == 1;
      scene_.geoms.push_back({.name = !entry.name.empty() ? entry.name
                                      : is_alone          ? link.name
                                                          : fmt::format("{}_{}", link.name, n),
                              .shape = entry.shape,
                              .size = entry.size,
                              .link = frame.link,
                              .body = frame.body,
                              .placement = compose(frame.placement, entry.origin)});
      surface.other_shape = entry.is_mesh ? "mesh" : "unknown shape";
      surfaces_.push_back(surface);
    }
  }

  Surface surface_of(int body) const {
    if (body == kWorld) return {.type = kFixedBase, .affinity = kFree};
    int dofs = tree_.bodies[body].joint.nv(), above = tree_.bodies[body].parent;
    for (; above != kWorld && tree_.bodies[above].link.empty(); above = tree_.bodies[above].parent) ++dofs;
    if (above == kWorld && dofs < 6) return {.type = kOnFixedBase, .affinity = kOnFixedBase | kFree};
    return {.type = kFree, .affinity = kAll};
  }

  /// A flaw may be why there is no shape. It is named when the robot is simulated.
  void check_can_touch_ground() const {
    const auto moves = [](const Geom& geom) { return geom.body != kWorld; };
    if (std::ranges::any_of(scene_.geoms, moves) || !scene_.unmodelled.empty()) return;
    fail(Code::invalid_argument,
         "ground is set, but no moving link of {} has a collision shape, so nothing could touch it. Give the links a "
         "<collision> with a sphere, capsule, cylinder or box{}",
         in_quotes(tree_.name), scene_.geoms.size() > 1 ? ", or set floating_base" : "");
  }

  const Description& robot_;
  const Tree& tree_;
  const ModelOptions& options_;
  Report& report_;
  Scene scene_;
  std::vector<Surface> surfaces_;  ///< By geom.
};

}  // namespace

bool has_contact(const ModelOptions& options) { return options.ground || options.self_collision.value_or(false); }

bool has_simulation_option(const ModelOptions& options) {
  return has_contact(options) || options.timestep || !options.servo.empty();
}

Scene build_scene(const Description& robot, const Tree& tree, const ModelOptions& options, Report& report) {
  check_simulation_options(options);
  return SceneBuilder(robot, tree, options, report).build();
}

}  // namespace dynjit::model
