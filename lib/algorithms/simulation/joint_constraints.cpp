#include "algorithms/simulation/joint_constraints.hpp"

#include "algorithms/parts/sparsity.hpp"
#include "algorithms/rigid/frame_motion.hpp"

namespace dynjit::algo::simulation {
namespace {

/// A link that only turns about its centre of mass has no linear mobility, and would be held too hard to solve for.
/// It gets that of a point this many metres away.
constexpr double kShortLever = 0.003;

class JointConstraints {
 public:
  JointConstraints(const Plant& plant, const Posture& posture, const Values& q, const Values& v,
                   ir::List<Constraint>& list)
      : plant_(plant), scene_(plant.scene()), posture_(posture), q_(q), v_(v), nv_(plant.robot.nv()), list_(list) {}

  void add_all() {
    const std::vector<int> limbs = Sparsity::of_mass_matrix(plant_.skeleton()).limb;
    const auto enter_limb_of = [&](const model::Tendon& tendon) {
      ir::enter_strand<Traced>(tendon.size() == 1 ? limbs[tendon[0].v_index] : 0);
    };
    for (const model::Limit& limit : scene_.limits) {
      enter_limb_of(limit.length);
      add_limit(limit);
    }
    for (int k = 0; k < std::ssize(scene_.friction_losses); ++k) {
      enter_limb_of(scene_.friction_losses[k].length);
      add_friction_loss(k);
    }
    ir::enter_strand<Traced>(0);
    for (const model::BallLimit& limit : scene_.ball_limits) add_ball_limit(limit);
    for (const model::Coupling& coupling : scene_.couplings) add_coupling(coupling);
    for (const model::Attachment& attachment : scene_.attachments) add_attachment(attachment);
  }

 private:
  /// Rows that a spring and a damper pull toward no error. `size` is that of the whole error.
  Constraint soft(Law::Kind kind, const std::vector<Values>& rows, const Values& errors, Traced size,
                  const model::Softness& softness, const std::vector<double>& mobilities) const {
    const Compliance compliance(softness, scene_);
    const auto [weight, stiffness] = compliance.at(size);
    Constraint constraint(rows);
    constraint.reference = add_scaled(scaled(-compliance.damping, constraint.rates(v_)), -stiffness, errors);
    constraint.law.kind = kind;
    for (const double mobility : mobilities)
      constraint.law.weights.push_back(weight / std::max(mobility, kLeastMobility));
    constraint.mobility = mobilities[0];
    return constraint;
  }

  /// It pushes while the clearance is negative.
  void add_stop(const Values& row, Traced clearance, const model::Softness& softness, double mobility) {
    const Traced error = min(clearance, 0);
    Constraint stop = soft(Law::Kind::one_sided, {row}, {error}, -error, softness, {mobility});
    stop.law.weights[0] = select(clearance < 0, stop.law.weights[0], 0);
    list_.add_unrolled(std::move(stop));
  }

  void add_limit(const model::Limit& limit) {
    const Traced length = length_of(limit.length, q_);
    const Values arms = moment_arms(limit.length, nv_);
    const double lower = limit.range.lower + limit.margin, upper = limit.range.upper - limit.margin;
    const Traced above = length - lower, below = upper - length;
    const auto add_side = [&](Traced sign, Traced clearance) {
      add_stop(scaled(sign, arms), clearance, limit.softness, limit.mobility);
    };
    // Where only one end can be reached at a time, one row serves the nearer.
    if (lower <= upper && std::isfinite(upper - lower))
      return add_side(select(above < below, 1, -1), min(above, below));
    if (std::isfinite(lower)) add_side(1, above);
    if (std::isfinite(upper)) add_side(-1, below);
  }

  void add_ball_limit(const model::BallLimit& limit) {
    const model::Joint& joint = plant_.skeleton().bodies[limit.body].joint;
    const Quaternion<Traced> turn = read_displacement(plant_.skeleton(), joint, q_).turn.normalised();
    const Vec3<Traced> rotation = logarithm<Traced>({{}, turn}).angular;
    const Traced angle = length_from_square(dot(rotation, rotation));
    Values row(nv_);
    for (int i = 0; i < 3; ++i) row[joint.v_index + i] = -rotation[i] * (1 / angle);
    add_stop(row, limit.angle - limit.margin - angle, limit.softness, limit.mobility);
  }

  void add_friction_loss(int index) {
    const model::FrictionLoss& friction = scene_.friction_losses[index];
    const Traced loss = index < nv_ ? plant_.friction_loss[index] : friction.loss;
    if (ir::is_folded_zero(loss)) return;
    const Values arms = moment_arms(friction.length, nv_);
    Constraint constraint = soft(Law::Kind::bounded, {arms}, {0}, 0, friction.softness, {friction.mobility});
    constraint.law.limit = select(loss < 0, 0, loss);
    list_.add_unrolled(std::move(constraint));
  }

  void add_coupling(const model::Coupling& coupling) {
    const Traced lead = length_of(coupling.leader, q_) - coupling.leader_rest;
    Traced wanted, slope;
    for (auto c = coupling.polynomial.rbegin(); c != coupling.polynomial.rend(); ++c) {
      slope = slope * lead + wanted;
      wanted = wanted * lead + *c;
    }
    const Traced error = length_of(coupling.follower, q_) - coupling.follower_rest - wanted;
    const Values row = add_scaled(moment_arms(coupling.follower, nv_), -slope, moment_arms(coupling.leader, nv_));
    list_.add_unrolled(soft(Law::Kind::equality, {row}, {error}, abs(error), coupling.softness, {coupling.mobility}));
  }

  /// A weld's last three errors are the vector part of the quaternion from the second frame to the first.
  void add_attachment(const model::Attachment& attachment) {
    const rigid::MovingFrames coasting(plant_.robot, posture_.X_PB, v_, Values(nv_));
    const rigid::FrameMotion<Traced> first = coasting.of(plant_.skeleton().frame(attachment.first));
    const rigid::FrameMotion<Traced> second = coasting.of(plant_.skeleton().frame(attachment.second));
    const Mat3<Traced> to_second = second.pose.rotation.transposed();
    const auto turn = Quaternion<Traced>::of(to_second * first.pose.rotation);
    const auto error_rate = [&](const Motion<Traced>& relative) {
      const Quaternion<Traced> spin{(0.5 * attachment.torque_scale) * (to_second * relative.angular), 0};
      return Motion<Traced>{{relative.linear, (spin * turn).vector}};
    };
    const Motion<Traced> error{{first.pose.position - second.pose.position, attachment.torque_scale * turn.vector}};
    const Vec3<Traced> turning = first.velocity.angular - second.velocity.angular;
    Motion<Traced> drift = error_rate(first.acceleration - second.acceleration -
                                      Motion<Traced>{{{}, cross(second.velocity.angular, turning)}});
    drift.angular = drift.angular - (0.25 * dot(turning, turning)) * error.angular;

    const int count = attachment.welds ? 6 : 3;
    std::vector<Values> rows(count, Values(nv_));
    const std::vector<Motion<Traced>> of_first = posture_.jacobian(attachment.first.body, first.pose.position);
    const std::vector<Motion<Traced>> of_second = posture_.jacobian(attachment.second.body, second.pose.position);
    for (int j = 0; j < nv_; ++j) {
      const Motion<Traced> column = error_rate(of_first[j] - of_second[j]);
      for (int i = 0; i < count; ++i) rows[i][j] = column[i];
    }
    Values errors(count);
    std::vector<double> mobilities(count);
    const auto [linear, angular] = attachment.mobility;
    const double along = linear > kLeastMobility ? linear : kShortLever * kShortLever * angular;
    for (int i = 0; i < count; ++i) {
      errors[i] = error[i];
      mobilities[i] = i < 3 ? along : angular;
    }
    const Traced size = length_from_square(inner_product(errors, errors));
    Constraint constraint = soft(Law::Kind::equality, rows, errors, size, attachment.softness, mobilities);
    for (int i = 0; i < count; ++i) constraint.reference[i] -= drift[i];
    list_.add_unrolled(std::move(constraint));
  }

  const Plant& plant_;
  const model::Scene& scene_;
  const Posture& posture_;
  const Values &q_, &v_;
  int nv_;
  ir::List<Constraint>& list_;
};

}  // namespace

void add_joint_constraints(const Plant& plant, const Posture& posture, const Values& q, const Values& v,
                           ir::List<Constraint>& constraints) {
  JointConstraints(plant, posture, q, v, constraints).add_all();
}

}  // namespace dynjit::algo::simulation
