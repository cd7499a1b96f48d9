// The configuration space: q (+) dq, q1 (-) q0, and their rates.
#pragma once

#include "algorithms/parts/joints.hpp"
#include "ir/trace/dual.hpp"

namespace dynjit::algo {

using ir::Dual;

template <class T>
Vector<T> integrate(const Skeleton& skeleton, const Vector<T>& q, const Vector<T>& dq) {
  Vector<T> next(q.size());
  for (const Body& body : skeleton.bodies) {
    const model::Joint& joint = body.joint;
    if (joint.nv() > 1) {
      const Displacement<T> from = read_displacement(skeleton, joint, q);
      const Displacement<T> by = exponential(joint_motion(skeleton, body, dq));
      write_displacement(skeleton, joint,
                         {from.translation + from.turn.rotation() * by.translation, from.turn.normalised() * by.turn},
                         next);
    } else if (!joint.is_mimic) {
      next[joint.q_index] = q[joint.q_index] + dq[joint.v_index];
    }
  }
  return next;
}

/// Where a ball or free joint is in q1, seen from where it is in q0.
template <class T>
Displacement<T> displacement_between(const Skeleton& skeleton, const model::Joint& joint, const Vector<T>& q0,
                                     const Vector<T>& q1) {
  const Displacement<T> from = read_displacement(skeleton, joint, q0), to = read_displacement(skeleton, joint, q1);
  const Vec3<T> travel = from.turn.rotation().transposed() * (to.translation - from.translation);
  return {travel, (from.turn.conjugate() * to.turn).normalised()};
}

template <class T>
Vector<T> difference(const Skeleton& skeleton, const Vector<T>& q0, const Vector<T>& q1) {
  Vector<T> dq(skeleton.tree.nv);
  for (const Body& body : skeleton.bodies) {
    const model::Joint& joint = body.joint;
    if (joint.nv() > 1) {
      write_motion(skeleton, body, logarithm(displacement_between(skeleton, joint, q0, q1)), dq);
    } else if (!joint.is_mimic) {
      dq[joint.v_index] = q1[joint.q_index] - q0[joint.q_index];
    }
  }
  return dq;
}

template <class T>
Vector<Dual<T>> moving(const Vector<T>& values, const Vector<T>& rates) {
  Vector<Dual<T>> result(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) result[i] = {values[i], rates[i]};
  return result;
}

template <class T>
Vector<T> part_of(const Vector<Dual<T>>& duals, T Dual<T>::*part) {
  Vector<T> result(duals.size());
  for (std::size_t i = 0; i < duals.size(); ++i) result[i] = duals[i].*part;
  return result;
}

/// q, moving along the tangent dq.
template <class T>
Vector<Dual<T>> moving_along(const Skeleton& skeleton, const Vector<T>& q, const Vector<T>& dq) {
  Vector<T> rates(q.size());
  for (const Body& body : skeleton.bodies) {
    const model::Joint& joint = body.joint;
    if (joint.nv() > 1) {
      const Quaternion<T> turn = read_displacement(skeleton, joint, q).turn;
      const Motion<T> twist = joint_motion(skeleton, body, dq);
      write_displacement(skeleton, joint,
                         {turn.rotation() * twist.linear, turn * Quaternion<T>{0.5 * twist.angular, 0}}, rates);
    } else if (!joint.is_mimic) {
      rates[joint.q_index] = dq[joint.v_index];
    }
  }
  return moving(q, rates);
}

/// The reverse of `moving_along`, for unit quaternions.
template <class T>
Vector<T> tangent_of(const Skeleton& skeleton, const Vector<Dual<T>>& q) {
  const Vector<T> values = part_of(q, &Dual<T>::value), rates = part_of(q, &Dual<T>::rate);
  Vector<T> dq(skeleton.tree.nv);
  for (const Body& body : skeleton.bodies) {
    const model::Joint& joint = body.joint;
    if (joint.nv() > 1) {
      const Quaternion<T> turn = read_displacement(skeleton, joint, values).turn;
      const Displacement<T> rate = read_displacement(skeleton, joint, rates);
      write_motion<T>(skeleton, body,
                      {{turn.rotation().transposed() * rate.translation, 2 * (turn.conjugate() * rate.turn).vector}},
                      dq);
    } else if (!joint.is_mimic) {
      dq[joint.v_index] = rates[joint.q_index];
    }
  }
  return dq;
}

/// How fast dq changes while q (+) dq moves at v: the inverse of the exponential's Jacobian, to second order.
template <class T>
Vector<T> offset_rate(const Skeleton& skeleton, const Vector<T>& dq, Vector<T> v) {
  for (const Body& body : skeleton.bodies) {
    if (body.joint.nv() == 1) continue;
    const Motion<T> offset = joint_motion(skeleton, body, dq), twist = joint_motion(skeleton, body, v);
    const Motion<T> bracket = cross(offset, twist);
    write_motion(skeleton, body, twist + 0.5 * bracket + (1. / 12) * cross(offset, bracket), v);
  }
  return v;
}

}  // namespace dynjit::algo
