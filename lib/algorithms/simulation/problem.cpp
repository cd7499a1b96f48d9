#include "algorithms/simulation/problem.hpp"

#include "algorithms/dynamics/inverse_dynamics.hpp"
#include "algorithms/dynamics/mass_matrix.hpp"
#include "algorithms/simulation/joint_constraints.hpp"

namespace dynjit::algo::simulation {
namespace {

/// Adds J^T W J to the entries that the factor reads.
void add_curvature(Matrix<Traced>& hessian, const Sparsity& sparsity, const Constraint& constraint,
                   const Matrix<Traced>& weight) {
  const Matrix<Traced>& J = constraint.jacobian;
  std::vector<int> column_of(sparsity.size(), -1);
  for (int c = 0; c < J.columns; ++c) column_of[constraint.coordinates[c]] = c;
  for (const int i : constraint.coordinates) {
    const Values weighted = add_product(Values(J.rows), weight, J.column(column_of[i]));
    for (const int j : concatenated(sparsity.above[i], {i})) {
      for (int r = 0; column_of[j] >= 0 && r < J.rows; ++r) hessian(i, j) += weighted[r] * J(r, column_of[j]);
    }
  }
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
  add_joint_constraints(plant, posture, q, v, constraints);
  constraints.for_each_unrolled({}, [&](const Constraint& each) { contacts.couplings.push_back(each.coordinates); });
  sparsity = Sparsity::of_mass_matrix(plant.skeleton(), contacts.couplings);
}

Problem::Linearisation Problem::linearised(const Values& a, Values inertial) const {
  Matrix<Traced> hessian = mass;
  Variables sums = Variables::of(inertial);
  for (const int i : sparsity.order) {
    for (const int j : concatenated(sparsity.above[i], {i})) sums.add(hessian(i, j));
  }
  constraints.for_each(sums, [&](const Constraint& constraint) {
    const Response response = constraint.law.at(constraint.deviation(a));
    constraint.relieve(inertial, response.force);
    add_curvature(hessian, sparsity, constraint, response.weight);
  });
  return {std::move(inertial), Factor<Traced>::of(std::move(hessian), sparsity)};
}

Values Problem::contact_forces(const Values& a, std::size_t frames) const {
  Values totals(3 * frames);
  constraints.for_each(Variables::of(totals), [&](const Constraint& constraint) {
    Values in_rows = constraint.law.at(constraint.deviation(a)).force;
    in_rows.resize(3);
    const Vec3<Traced> in_world = constraint.axes.transposed() * Vec3<Traced>(in_rows[0], in_rows[1], in_rows[2]);
    for (int i = 0; i < 3 * std::ssize(constraint.frame_signs); ++i)
      totals[i] += constraint.frame_signs[i / 3] * in_world[i % 3];
  });
  return totals;
}

}  // namespace dynjit::algo::simulation
