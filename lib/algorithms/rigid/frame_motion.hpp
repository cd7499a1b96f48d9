// How a frame moves, in the world's axes at its own origin, and how that changes with each dof.
#pragma once

#include "algorithms/parts/sensitivity.hpp"
#include "spatial/lie_jacobians.hpp"

namespace dynjit::algo::rigid {

using ir::Traced;
using Changing = ir::Dual<Traced>;

/// `S` is `Traced`, or `Changing` for a derivative.
template <class S>
struct FrameMotion {
  Pose<S> pose;
  Motion<S> velocity;
  Motion<S> acceleration;  ///< Classical.
};

enum class By { q, v };

/// The frames of a robot at one q, v and a. Positions are measured from its heaviest base.
class MovingFrames {
 public:
  MovingFrames(const Robot<Traced>& robot, const JointPoses<Traced>& X_PB, Vector<Traced> v, Vector<Traced> a);

  FrameMotion<Traced> of(const Frame& frame) const;
  /// With its derivative by a dof's position or velocity, which is zero unless that dof moves the frame.
  FrameMotion<Changing> of(const Frame& frame, int dof, By by) const;
  /// Of a pose in the world.
  FrameMotion<Traced> at_rest(Pose<Traced> pose) const;

 private:
  Motion<Traced> spatial_acceleration(int body) const;

  const Skeleton& skeleton_;
  Vector<Traced> v_, a_;
  Sensitivity<Traced> sensitivity_;
};

/// The same robot where nothing falls.
Robot<Traced> weightless(Robot<Traced> robot);

}  // namespace dynjit::algo::rigid
