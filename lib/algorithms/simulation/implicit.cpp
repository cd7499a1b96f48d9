#include "algorithms/simulation/implicit.hpp"

#include "algorithms/dynamics/mass_matrix.hpp"

namespace dynjit::algo::simulation {
namespace {

/// M's factor has no room for a damper that joins two limbs, so MuJoCo leaves such a one explicit.
void add_damper(Matrix<Traced>& D, const Sparsity& sparsity, const Damper& damper) {
  std::vector<int> moved = sparsity.order;
  std::erase_if(moved, [&](int i) { return ir::is_folded_zero(damper.arms[i]); });
  const auto is_in_chain = [&](int i) {
    return i == moved.back() || std::ranges::count(sparsity.above[moved.back()], i) > 0;
  };
  if (!std::ranges::all_of(moved, is_in_chain)) return;
  for (const int i : moved) {
    for (const int j : moved) D(i, j) += (damper.damping * damper.arms[i]) * damper.arms[j];
  }
}

/// Whether it hangs from the world by a free joint, with no other joint below it.
bool is_lone_free_body(const Skeleton& skeleton, int B) {
  const std::vector<int> dofs = skeleton.support(B);
  const int first = skeleton.dofs[dofs[0]].coordinate;
  const auto is_its_joint = [&](const JointInfo& joint) { return joint.v_index == first && joint.nv == 6; };
  return skeleton.bodies[B].children.empty() && dofs.size() == 6 &&
         std::ranges::any_of(skeleton.tree.joints, is_its_joint);
}

/// Adds the derivative of a lone body's gyroscopic force by its angular velocity.
void add_gyroscopic(Matrix<Traced>& D, const Plant& plant, const Posture& posture, int B, const Values& v) {
  const Skeleton& skeleton = plant.skeleton();
  const Inertia<Traced>& I = plant.robot.inertia[B];
  const Motion<Traced> spin{{{}, joint_motion(skeleton, skeleton.bodies[B], v).angular}};
  for (int d = skeleton.bodies[B].end_dof - 3; d < skeleton.bodies[B].end_dof; ++d) {
    const Motion<Traced> nudge = unit_motion<Traced>(skeleton.dofs[d]);
    const Force<Traced> carried = cross(nudge, I * spin);
    const Force<Traced> change = posture.kinematics.X_AB[B] * (carried + cross(spin, I * nudge));
    for (const int e : skeleton.support(B))
      D(skeleton.dofs[e].coordinate, skeleton.dofs[d].coordinate) += dot(posture.kinematics.S[e], change);
  }
}

/// Solves the block of these coordinates into x. It is close to M's, so Gaussian elimination needs no pivoting.
void solve_block(Matrix<Traced> A, Values b, const std::vector<int>& block, Values& x) {
  for (auto k = block.begin(); k != block.end(); ++k) {
    A(*k, *k) = 1 / A(*k, *k);
    for (auto i = k + 1; i != block.end(); ++i) {
      const Traced factor = A(*i, *k) * A(*k, *k);
      for (auto j = k + 1; j != block.end(); ++j) A(*i, *j) -= factor * A(*k, *j);
      b[*i] -= factor * b[*k];
    }
  }
  for (auto i = block.rbegin(); i != block.rend(); ++i) {
    for (auto j = block.rbegin(); j != i; ++j) b[*i] -= A(*i, *j) * x[*j];
    x[*i] = b[*i] * A(*i, *i);
  }
}

}  // namespace

Values with_implicit_damping(const Plant& plant, const Posture& posture, const Values& v, const Values& a,
                             std::vector<Damper> actuators) {
  const model::Scene& scene = plant.scene();
  const Skeleton& skeleton = plant.skeleton();
  const bool is_fast = scene.stepper == model::Stepper::implicit_fast;
  if (!is_fast && !(scene.stepper == model::Stepper::euler && scene.damps_implicitly)) return a;

  const int nv = plant.robot.nv();
  const Sparsity sparsity = Sparsity::of_mass_matrix(skeleton);
  Matrix<Traced> D(nv, nv);
  for (int i = 0; i < nv; ++i) D(i, i) = plant.robot.damping[i];
  std::vector<int> lone_bodies;
  if (is_fast) {
    for (const model::Spring& spring : skeleton.tree.springs)
      actuators.push_back({moment_arms(spring.length, nv), spring.damping});
    for (const Damper& damper : actuators) add_damper(D, sparsity, damper);
    lone_bodies = indices(skeleton.bodies.size());
    std::erase_if(lone_bodies, [&](int B) { return !is_lone_free_body(skeleton, B); });
    for (const int B : lone_bodies) add_gyroscopic(D, plant, posture, B, v);
  }

  // Solving for the small change, and not for a' itself, keeps more digits.
  Matrix<Traced> A = mass_matrix(plant.robot, posture.X_PB);
  A.values = add_scaled(std::move(A.values), scene.timestep, D.values);
  const Values resistance = add_product(Values(nv), D, a);
  Values change = Factor<Traced>::of(A, sparsity).solve(resistance);
  for (const int B : lone_bodies) {
    std::vector<int> block = skeleton.support(B);
    for (int& entry : block) entry = skeleton.dofs[entry].coordinate;
    solve_block(A, resistance, block, change);
  }
  return add_scaled(a, -scene.timestep, change);
}

}  // namespace dynjit::algo::simulation
