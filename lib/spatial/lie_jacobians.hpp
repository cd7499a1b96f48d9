// The right Jacobians of the exponential and the logarithm, each times a motion. They differentiate those functions
// themselves, so they are as smooth at zero.
#pragma once

#include "ir/trace/dual.hpp"
#include "spatial/lie.hpp"

namespace dynjit::spatial {

template <class T>
Vec3<ir::Dual<T>> changing(const Vec3<T>& value, const Vec3<T>& rate) {
  return {{value[0], rate[0]}, {value[1], rate[1]}, {value[2], rate[2]}};
}

template <class T>
Vec3<T> rate_of(const Vec3<ir::Dual<T>>& x) {
  return {x[0].rate, x[1].rate, x[2].rate};
}

/// The velocity of exp(twist) in its own frame, while the twist changes at `rate`.
template <class T>
Motion<T> exponential_rate(const Motion<T>& twist, const Motion<T>& rate) {
  const auto moving =
      exponential<ir::Dual<T>>({{changing(twist.linear, rate.linear), changing(twist.angular, rate.angular)}});
  const Quaternion<T> back = exponential(twist).turn.conjugate();
  const Quaternion<T> turning{rate_of(moving.turn.vector), moving.turn.scalar.rate};
  return {{back.rotation() * rate_of(moving.translation), 2 * (back * turning).vector}};
}

/// The rate of the logarithm, while the displacement moves at `velocity` in its own frame.
template <class T>
Motion<T> logarithm_rate(const Displacement<T>& displacement, const Motion<T>& velocity) {
  const Quaternion<T>& turn = displacement.turn;
  const Quaternion<T> turning = turn * Quaternion<T>{0.5 * velocity.angular, 0};
  const auto moving = logarithm<ir::Dual<T>>({changing(displacement.translation, turn.rotation() * velocity.linear),
                                              {changing(turn.vector, turning.vector), {turn.scalar, turning.scalar}}});
  return {{rate_of(moving.linear), rate_of(moving.angular)}};
}

}  // namespace dynjit::spatial
