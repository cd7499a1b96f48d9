// The inertia that a wrench on a frame meets (Khatib, 1987): Lambda = (J M^-1 J^T)^-1.
#pragma once

#include "algorithms/dynamics/forward_dynamics.hpp"
#include "algorithms/frames/frames.hpp"

namespace dynjit::algo {

template <class T>
Vector<T> operational_space_inertia(const Robot<T>& robot, const JointPoses<T>& X_PB) {
  const Factor<T> factor = articulated_factor(robot, X_PB);
  // About a distant origin the mobility is too ill-conditioned to invert, so that is done at the frame.
  const auto is_near = [&](const Frame& frame) { return robot.skeleton.stays_near_origin(frame.body); };
  const bool needs_shift = robot.settings.options.reference_frame == ReferenceFrame::world &&
                           !std::ranges::all_of(robot.settings.frames, is_near);
  const Matrix<T> J = frame_jacobian(
      robot, X_PB, needs_shift ? ReferenceFrame::local_world_aligned : robot.settings.options.reference_frame);
  const FramePoses<T> poses = needs_shift ? frame_pose(robot, X_PB) : FramePoses<T>{};
  Vector<T> Lambda;
  for (int first_row = 0; first_row < J.rows; first_row += 6) {
    // With Z = L^-T J^T, which keeps J's zeros, the mobility is Z^T D^-1 Z.
    std::vector<Vector<T>> Z;
    Matrix<T> mobility(6, 6);
    for (int i = 0; i < 6; ++i) {
      const auto row = J.values.begin() + (first_row + i) * J.columns;
      Z.push_back(factor.eliminate({row, row + J.columns}));
      for (int k = 0; k < robot.nv(); ++k) {
        const T weighted = Z[i][k] * factor.inverse_pivot[k];
        for (int j = 0; j <= i; ++j) mobility(i, j) += weighted * Z[j][k];
      }
    }
    const Matrix<T> inverse = Factor<T>::of(mobility, Sparsity::dense(6)).inverse();
    auto inertia = ArticulatedInertia<T>::symmetric([&](int i, int j) { return inverse(i, j); });
    if (needs_shift) inertia = shifted(inertia, poses.at(first_row / 6).position);
    for (int n = 0; n < 36; ++n) Lambda.push_back(inertia.at(n / 6, n % 6));
  }
  return Lambda;
}

}  // namespace dynjit::algo
