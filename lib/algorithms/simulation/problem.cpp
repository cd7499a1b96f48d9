#include "algorithms/simulation/problem.hpp"

#include "algorithms/dynamics/inverse_dynamics.hpp"
#include "algorithms/dynamics/mass_matrix.hpp"
#include "algorithms/simulation/joint_constraints.hpp"

namespace dynjit::algo::simulation {
namespace {

/// Adds J^T W J to the entries that `above` and the diagonal have.
void add_curvature(Matrix<Traced>& hessian, const std::vector<std::vector<int>>& above, const Constraint& constraint,
                   const Matrix<Traced>& weight) {
  const Matrix<Traced>& J = constraint.jacobian;
  std::vector<int> column_of(above.size(), -1);
  for (int c = 0; c < J.columns; ++c) column_of[constraint.coordinates[c]] = c;
  for (const int i : constraint.coordinates) {
    const Values weighted = add_product(Values(J.rows), weight, J.column(column_of[i]));
    for (const int j : concatenated(above[i], {i})) {
      for (int r = 0; column_of[j] >= 0 && r < J.rows; ++r) hessian(i, j) += weighted[r] * J(r, column_of[j]);
    }
  }
}

/// Moves what has been added to the twist's coordinates onto the robot's.
void pass_on(const Twist& twist, const Values& sums, Values& imbalance) {
  const auto own = sums.begin() + twist.first;
  twist.jacobian.relieve(imbalance, scaled(-1, Values(own, own + Twist::kSize)));
}

Matrix<Traced> block_of(const Twist& twist, const Matrix<Traced>& hessian) {
  Matrix<Traced> block(Twist::kSize, Twist::kSize);
  for (int i = 0; i < Twist::kSize; ++i) {
    for (int j = 0; j <= i; ++j) block(i, j) = block(j, i) = hessian(twist.first + i, twist.first + j);
  }
  return block;
}

}  // namespace

Values transport_acceleration(const Skeleton& skeleton, const Values& v) {
  Values transport(v.size());
  for (const Body& body : skeleton.bodies) {
    if (body.joint.kind != JointKind::free) continue;
    const Motion<Traced> twist = joint_motion(skeleton, body, v);
    write_motion<Traced>(skeleton, body, {{cross(twist.angular, twist.linear), {}}}, transport);
  }
  return transport;
}

Problem::Problem(const Plant& plant, const Values& q, const Values& v, const Values& tau) {
  const Posture posture(plant.robot, q);
  mass = mass_matrix(plant.robot, posture.X_PB);
  const Values coasting = scaled(-1, transport_acceleration(plant.skeleton(), v));
  force = add_scaled(tau, -1, inverse_dynamics(plant.robot, posture.X_PB, v, coasting));

  Contacts contacts = find_contacts(plant, posture, v);
  all_contacts_fit = contacts.all_fit;
  constraints = std::move(contacts.constraints);
  twists_ = std::move(contacts.twists);
  coordinates_ = contacts.coordinates;
  add_joint_constraints(plant, posture, q, v, constraints);
  std::vector<std::vector<int>> couplings;
  constraints.for_each_unrolled({}, [&](const Constraint& each) {
    if (!each.coordinates.empty() && each.coordinates[0] < mass.rows) couplings.push_back(each.coordinates);
  });
  sparse_ = Sparsity::of_mass_matrix(plant.skeleton(), couplings);
  filled_ = Sparsity::of_mass_matrix(plant.skeleton(), concatenated(couplings, contacts.couplings));
}

Values Problem::with_twists(Values x) const {
  x.resize(coordinates_);
  twists_.for_each_unrolled(
      {}, [&](const Twist& twist) { std::ranges::copy(twist.jacobian.rates(x), x.begin() + twist.first); });
  return x;
}

Values Problem::imbalance(const Values& a) const {
  Values total = inertial_imbalance(a);
  total.resize(coordinates_);
  const Values all = with_twists(a);
  constraints.for_each(Variables::of(total), [&](const Constraint& constraint) {
    constraint.relieve(total, constraint.law.at(constraint.deviation(all)).force);
  });
  twists_.for_each_unrolled(Variables::of(total),
                            [&, sums = total](const Twist& twist) { pass_on(twist, sums, total); });
  total.resize(a.size());
  return total;
}

Problem::Step Problem::solve(const Values& a, Values b, bool subtracts_forces) const {
  const Values all = with_twists(a);
  Step step{std::move(b)};
  step.imbalance.resize(coordinates_);
  std::vector<std::vector<int>> above = filled_.above;
  for (int i = mass.rows; i < coordinates_; ++i) {
    const bool starts_twist = (i - mass.rows) % Twist::kSize == 0;
    above.push_back(starts_twist ? std::vector<int>() : concatenated(above.back(), {i - 1}));
  }
  Matrix<Traced> hessian(coordinates_, coordinates_);
  Variables sums = Variables::of(step.imbalance);
  for (int i = 0; i < coordinates_; ++i) {
    for (const int j : concatenated(above[i], {i})) {
      if (i < mass.rows) hessian(i, j) = mass(i, j);
      sums.add(hessian(i, j));
    }
  }
  const auto add = [&](const Constraint& constraint) {
    const Response response = constraint.law.at(constraint.deviation(all));
    if (subtracts_forces) constraint.relieve(step.imbalance, response.force);
    add_curvature(hessian, above, constraint, response.weight);
  };
  const auto solve_as = [&](const Sparsity& sparsity) {
    step.change = Factor<Traced>::of(hessian, sparsity).solve(step.imbalance);
  };
  const auto solve_with_listed = [&] {
    constraints.for_each_listed(sums, add);
    solve_as(filled_);
  };

  constraints.for_each_unrolled(sums, add);
  twists_.for_each_unrolled(sums, [&, forces = step.imbalance, weights = hessian](const Twist& twist) {
    pass_on(twist, forces, step.imbalance);
    add_curvature(hessian, above, twist.jacobian, block_of(twist, weights));
  });
  step.imbalance.resize(a.size());
  if (filled_.entries() == sparse_.entries()) {
    solve_with_listed();
  } else {
    // Contacts between limbs make the factor several times as costly, but only while there are any.
    solve_as(sparse_);
    ir::run_if(Traced(0) < constraints.listed_count(), Variables::of(step.imbalance, step.change), solve_with_listed);
  }
  return step;
}

Values Problem::contact_forces(const Values& a, std::size_t frames) const {
  Values totals(3 * frames);
  const Values all = with_twists(a);
  constraints.for_each(Variables::of(totals), [&](const Constraint& constraint) {
    Values in_rows = constraint.law.at(constraint.deviation(all)).force;
    in_rows.resize(3);
    const Vec3<Traced> in_world = constraint.axes.transposed() * Vec3<Traced>(in_rows[0], in_rows[1], in_rows[2]);
    for (int i = 0; i < 3 * std::ssize(constraint.frame_signs); ++i)
      totals[i] += constraint.frame_signs[i / 3] * in_world[i % 3];
  });
  return totals;
}

}  // namespace dynjit::algo::simulation
