// The springs of joints and tendons, and the damping of tendons. Like `joint_drag`, these give what is taken from a
// coordinate, which inverse dynamics must supply: the negative of MuJoCo's passive force.
#pragma once

#include "algorithms/parts/joints.hpp"
#include "spatial/lie_jacobians.hpp"

namespace dynjit::algo {

/// How far a spring is outside its slack range, with the derivative of that by its length.
template <class T>
struct Stretch {
  T amount, slope;

  static Stretch of(const model::Spring& spring, const Vector<T>& q) {
    T length{};
    for (const model::Term& term : spring.length) {
      if (term.q_index != model::Term::kNoPosition) length += T(term.coefficient) * q[term.q_index];
    }
    const T shortest = spring.rest[0], longest = spring.rest[1];
    if (spring.rest[0] == spring.rest[1]) return {length - shortest, 1};
    const auto is_short = length < shortest, is_long = longest < length;
    const T rest = select(is_long, longest, select(is_short, shortest, length));
    const T slope = select(is_long, T(1), select(is_short, T(1), T(0)));
    return {length - rest, slope};
  }
};

/// The first of the three coordinates that a ball spring turns.
inline int first_coordinate(const Skeleton& skeleton, const model::BallSpring& spring) {
  const model::Joint& joint = skeleton.bodies[spring.body].joint;
  return joint.v_index + joint.nv() - 3;
}

/// The joint's orientation, seen from the spring's rest.
template <class T>
Quaternion<T> turn_from_rest(const Skeleton& skeleton, const model::BallSpring& spring, const Vector<T>& q) {
  const auto& [w, x, y, z] = spring.rest;
  const Quaternion<T> rest{{T(x), T(y), T(z)}, T(w)};
  return (rest.conjugate() * read_displacement(skeleton, skeleton.bodies[spring.body].joint, q).turn).normalised();
}

template <class T>
Vec3<T> rotation_vector(const Quaternion<T>& turn) {
  return logarithm<T>({{}, turn}).angular;
}

/// Its derivative by a turn about the joint's own axis j. That is a column of the inverse right Jacobian, which is the
/// matrix that the logarithm of the opposite turn applies to a translation.
template <class T>
Vec3<T> rotation_vector_slope(const Quaternion<T>& turn, int j) {
  Vec3<T> axis;
  axis[j] = 1;
  return logarithm<T>({axis, turn.conjugate()}).linear;
}

/// Whether a spring or a tendon's damping acts on the coordinate.
inline bool has_spring(const Skeleton& skeleton, int coordinate) {
  const auto pulls = [&](const model::Spring& spring) {
    return std::ranges::count(spring.length, coordinate, &model::Term::v_index) > 0;
  };
  const auto turns = [&](const model::BallSpring& spring) {
    const int axis = coordinate - first_coordinate(skeleton, spring);
    return 0 <= axis && axis < 3;
  };
  return std::ranges::any_of(skeleton.tree.springs, pulls) || std::ranges::any_of(skeleton.tree.ball_springs, turns);
}

/// All that drag and springs take from one coordinate. It is asked for one at a time, so that a limb's springs are
/// traced in that limb's strand.
template <class T>
T passive_resistance(const Robot<T>& robot, int coordinate, const Vector<T>& q, const Vector<T>& v) {
  const Skeleton& skeleton = robot.skeleton;
  T force = joint_drag(robot, coordinate, v[coordinate]).force;
  for (const model::Spring& spring : skeleton.tree.springs) {
    for (const model::Term& share : spring.length) {
      if (share.v_index != coordinate) continue;
      T rate{};
      for (const model::Term& term : spring.length) rate += T(term.coefficient) * v[term.v_index];
      const T elastic = T(spring.stiffness) * Stretch<T>::of(spring, q).amount;
      force += T(share.coefficient) * (elastic + T(spring.damping) * rate);
    }
  }
  for (const model::BallSpring& spring : skeleton.tree.ball_springs) {
    const int axis = coordinate - first_coordinate(skeleton, spring);
    if (0 <= axis && axis < 3)
      force += T(spring.stiffness) * rotation_vector(turn_from_rest(skeleton, spring, q))[axis];
  }
  return force;
}

template <class T>
T spring_energy(const Skeleton& skeleton, const Vector<T>& q) {
  T energy{};
  for (const model::Spring& spring : skeleton.tree.springs) {
    const T stretch = Stretch<T>::of(spring, q).amount;
    energy += 0.5 * spring.stiffness * stretch * stretch;
  }
  for (const model::BallSpring& spring : skeleton.tree.ball_springs) {
    const Vec3<T> turn = rotation_vector(turn_from_rest(skeleton, spring, q));
    energy += 0.5 * spring.stiffness * dot(turn, turn);
  }
  return energy;
}

/// Adds the derivatives of what the springs take. A tendon can fill entries between any two limbs or roots.
template <class T>
void add_spring_gradient(const Skeleton& skeleton, const Vector<T>& q, Matrix<T>& by_q, Matrix<T>& by_v) {
  for (const model::Spring& spring : skeleton.tree.springs) {
    const T slope = Stretch<T>::of(spring, q).slope;
    for (const model::Term& i : spring.length) {
      for (const model::Term& j : spring.length) {
        const double share = i.coefficient * j.coefficient;
        if (j.q_index != model::Term::kNoPosition) by_q(i.v_index, j.v_index) += share * spring.stiffness * slope;
        by_v(i.v_index, j.v_index) += share * spring.damping;
      }
    }
  }
  for (const model::BallSpring& spring : skeleton.tree.ball_springs) {
    const int first = first_coordinate(skeleton, spring);
    const Quaternion<T> turn = turn_from_rest(skeleton, spring, q);
    for (int j = 0; j < 3; ++j) {
      const Vec3<T> slope = rotation_vector_slope(turn, j);
      for (int i = 0; i < 3; ++i) by_q(first + i, first + j) += spring.stiffness * slope[i];
    }
  }
}

/// Calls `visit(i, j, k, value)` with the derivative by q_k of that gradient's entry (i, j). Only ball springs have
/// one.
template <class T, class Visit>
void for_each_spring_curvature(const Skeleton& skeleton, const Vector<T>& q, Visit visit) {
  for (const model::BallSpring& spring : skeleton.tree.ball_springs) {
    const int first = first_coordinate(skeleton, spring);
    const Quaternion<T> turn = turn_from_rest(skeleton, spring, q);
    for (int k = 0; k < 3; ++k) {
      Quaternion<T> nudge{{}, 0};
      nudge.vector[k] = 0.5;
      const Quaternion<T> rate = turn * nudge;
      const Quaternion<ir::Dual<T>> turning{changing(turn.vector, rate.vector), {turn.scalar, rate.scalar}};
      for (int j = 0; j < 3; ++j) {
        const Vec3<T> curvature = rate_of(rotation_vector_slope(turning, j));
        for (int i = 0; i < 3; ++i) visit(first + i, first + j, first + k, spring.stiffness * curvature[i]);
      }
    }
  }
}

}  // namespace dynjit::algo
