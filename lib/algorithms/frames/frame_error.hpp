// How far frames are from their target poses, as a residual for inverse kinematics and costs.
#pragma once

#include "algorithms/frames/frames.hpp"
#include "algorithms/parts/origins.hpp"
#include "spatial/lie_jacobians.hpp"

namespace dynjit::algo {

template <class T>
struct FrameError {
  FrameRows<T> error, J;
};

/// error = [p - position, log(E)], with E = R rotation^T. A frame that turns at w in the world turns E^T at -w in its
/// own axes, and log(E) = -log(E^T).
template <class T>
FrameError<T> frame_error(const Robot<T>& robot, const JointPoses<T>& X_PB, const FramePoses<T>& targets) {
  const Kinematics<T> k = kinematics(robot, X_PB, Axes::of_world);
  const std::vector<FinePoint<T>> origins = base_origins(robot, X_PB);
  FrameError<T> result{{robot, 1}, {robot, robot.nv()}};
  for_each_jacobian(robot, X_PB, ReferenceFrame::local_world_aligned, [&](int f, const auto& columns) {
    const Frame& frame = robot.settings.frames[f];
    const Pose<T> X_AF = k.pose_of(frame), X_WT = targets.at(f);
    const Vec3<T> offset = (of_body(origins, frame.body) - FinePoint<T>{X_WT.position}) + X_AF.position;
    const Displacement<T> back{{}, Quaternion<T>::of(X_WT.rotation * X_AF.rotation.transposed())};
    result.error.add(f, 0, {{offset, -logarithm(back).angular}});

    const auto by_turn = [&](const Vec3<T>& w) { return logarithm_rate(back, {{{}, w}}).angular; };
    const Mat3<T> J_log = Mat3<T>{{by_turn({1, 0, 0}), by_turn({0, 1, 0}), by_turn({0, 0, 1})}}.transposed();
    for (const auto& [dof, S] : columns) result.J.add(f, dof.coordinate, {{S.linear, J_log * S.angular}});
  });
  return result;
}

}  // namespace dynjit::algo
