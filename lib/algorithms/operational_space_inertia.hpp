// The inertia that a wrench on a frame meets (Khatib, 1987): Lambda = (J M^-1 J^T)^-1.
#pragma once

#include "algorithms/forward_dynamics.hpp"
#include "algorithms/frames.hpp"

namespace dynjit::algo {

template <class T>
Vector<T> operational_space_inertia(const Robot<T>& robot, const JointPoses<T>& X_PB) {
  const Factor<T> factor = articulated_factor(robot, X_PB);
  const Matrix<T> J = frame_jacobian(robot, X_PB);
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
    Lambda = concatenated(Lambda, Factor<T>::of(mobility, Sparsity::dense(6)).inverse().values);
  }
  return Lambda;
}

}  // namespace dynjit::algo
