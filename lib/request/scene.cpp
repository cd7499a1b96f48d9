#include "request/scene.hpp"

#include <set>

#include "algorithms/dynamics/mass_matrix.hpp"
#include "algorithms/frames/frames.hpp"
#include "model/scene.hpp"
#include "request/parameters.hpp"
#include "request/pivots.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace dynjit::request {

using namespace algo;

namespace {

void check_all_is_modelled(const model::Tree& tree) {
  constexpr std::size_t kMostListed = 10;
  const std::vector<std::string>& unmodelled = tree.scene->unmodelled;
  if (unmodelled.empty()) return;
  std::string list;
  for (std::size_t n = 0; n < std::min(unmodelled.size(), kMostListed); ++n) list += "\n  " + unmodelled[n];
  if (unmodelled.size() > kMostListed) list += fmt::format("\n  and {} more", unmodelled.size() - kMostListed);
  fail(Code::unsupported, "{} cannot be simulated:{}", in_quotes(tree.name), list);
}

void check_parameters_suit_simulation(const model::Tree& tree, const std::vector<std::string>& parameters) {
  if (std::ranges::count(parameters, "friction") > 0) {
    fail(Code::invalid_argument,
         "a simulation has no smoothed friction, so it cannot take the parameter friction. Use friction_loss for the "
         "joints, or geom_friction for the contacts");
  }
  const auto& unfinished = tree.scene->unfinished;
  if (std::ranges::count(parameters, "damping") > 0 && unfinished && unfinished->damping != tree.damping) {
    fail(Code::invalid_argument,
         "the parameter damping would replace the file's damping, which a simulation of {} applies but which the "
         "model's own values leave out. Load it with the option damping",
         in_quotes(tree.name));
  }
}

/// How readily the robot gives way in its neutral pose.
class Mobilities {
 public:
  explicit Mobilities(const Skeleton& skeleton)
      : robot_(make_robot<double>(skeleton, settings_, {}, {})),
        X_PB_(joint_poses(robot_, neutral_pose(skeleton))),
        factor_(mass_factor(robot_, X_PB_)) {
    const auto is_unsound = [](double inverse) { return !(std::isfinite(inverse) && inverse > 0); };
    const std::vector<int>& order = factor_.sparsity.order;  // All that is eliminated after a bad pivot is bad too.
    const auto bad =
        std::find_if(order.rbegin(), order.rend(), [&](int i) { return is_unsound(factor_.inverse_pivot[i]); });
    if (bad == order.rend()) return;
    const JointInfo& joint = joint_of_coordinate(skeleton.tree, *bad);
    fail(
        Code::unsupported,
        "{} cannot be simulated: in the neutral pose the joint {} moves no inertia of its own. Give the link {} a mass "
        "and moments of inertia, lock the joint, or load the model with an armature",
        in_quotes(skeleton.tree.name), in_quotes(joint.name), in_quotes(joint.link));
  }

  /// The diagonal of M^-1. The three directions of a translation or a rotation share their mean.
  std::vector<double> of_coordinates() const {
    std::vector<double> mobilities(robot_.nv());
    for (const JointInfo& joint : robot_.skeleton.tree.joints) {
      const int group = joint.nq == joint.nv ? 1 : 3;
      for (int first = joint.v_index; first < joint.v_index + joint.nv; first += group) {
        double total = 0;
        for (int i = first; i < first + group; ++i) total += along(unit_vector<double>(robot_.nv(), i));
        std::fill_n(mobilities.begin() + first, group, total / group);
      }
    }
    return mobilities;
  }

  /// The means of the diagonal of J M^-1 J^T, at each body's centre of mass.
  std::map<int, model::Mobility> of_bodies(const std::set<int>& bodies) {
    for (const int B : bodies) {
      const Body& body = robot_.skeleton.bodies[B];
      const double mass = body.inertia.mass;
      settings_.frames.push_back(
          {.body = B, .X_BF = {.position = mass > 0 ? (1 / mass) * body.inertia.moment : body.X_BL.position}});
    }
    std::map<int, model::Mobility> mobilities;
    for_each_jacobian(robot_, X_PB_, ReferenceFrame::local_world_aligned, [&](int f, const auto& columns) {
      model::Mobility& mobility = mobilities[settings_.frames[f].body];
      for (int r = 0; r < 6; ++r) {
        Vector<double> row(robot_.nv());
        for (const auto& [dof, S] : columns) row[dof.coordinate] += S[r];
        (r < 3 ? mobility.linear : mobility.angular) += along(std::move(row)) / 3;
      }
    });
    settings_.frames.clear();
    return mobilities;
  }

 private:
  static Vector<double> neutral_pose(const Skeleton& skeleton) {
    Vector<double> q(skeleton.tree.nq);
    for (const Body& body : skeleton.bodies) {
      if (body.joint.nv() > 1) write_displacement<double>(skeleton, body.joint, {}, q);
    }
    return q;
  }

  /// x^T M^-1 x.
  double along(Vector<double> x) const {
    x = factor_.eliminate(std::move(x));
    double total = 0;
    for (int i = 0; i < robot_.nv(); ++i) total += x[i] * x[i] * factor_.inverse_pivot[i];
    return total;
  }

  Settings settings_;
  Robot<double> robot_;
  JointPoses<double> X_PB_;
  Factor<double> factor_;
};

/// Each limit and friction loss of a URDF is on one coordinate.
void add_mobilities(const Skeleton& skeleton, model::Scene& scene) {
  Mobilities mobilities(skeleton);
  const std::vector<double> by_coordinate = mobilities.of_coordinates();
  for (model::Limit& limit : scene.limits) limit.mobility = by_coordinate[limit.length[0].v_index];
  for (model::FrictionLoss& loss : scene.friction_losses) loss.mobility = by_coordinate[loss.length[0].v_index];

  std::set<int> bodies;
  for (const model::Geom& geom : scene.geoms) bodies.insert(geom.body);
  bodies.erase(kWorld);
  std::map<int, model::Mobility> by_body = mobilities.of_bodies(bodies);
  for (model::Geom& geom : scene.geoms) geom.mobility = by_body[geom.body];
}

}  // namespace

std::shared_ptr<const Skeleton> simulated(std::shared_ptr<const Skeleton> skeleton,
                                          const std::vector<std::string>& parameters) {
  check_all_is_modelled(skeleton->tree);
  check_parameters_suit_simulation(skeleton->tree, parameters);
  const auto& unfinished = skeleton->tree.scene->unfinished;
  const bool has_friction = std::ranges::any_of(skeleton->tree.friction, [](double loss) { return loss != 0; });
  if (!unfinished && !has_friction) return skeleton;

  const auto finished = std::make_shared<Skeleton>(*skeleton);
  finished->tree.friction.assign(skeleton->tree.nv, 0);  // It acts as friction loss.
  finished->tree.friction_velocity = model::Tree().friction_velocity;
  if (!unfinished) return finished;

  const auto scene = std::make_shared<model::Scene>(*skeleton->tree.scene);
  scene->unfinished.reset();
  add_mobilities(*skeleton, *scene);
  finished->tree.damping = unfinished->damping;
  finished->tree.scene = scene;
  return finished;
}

}  // namespace dynjit::request
