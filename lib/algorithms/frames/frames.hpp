// Poses, Jacobians, velocities and accelerations of frames, all from the columns of the Jacobian.
#pragma once

#include "algorithms/parts/kinematics.hpp"

namespace dynjit::algo {

/// A frame's motion for a unit rate of one dof, in the reference frame.
template <class T>
struct JacobianColumn {
  Dof dof;
  Motion<T> S;
};

/// Calls `visit(frame's number, columns)` for each frame. The columns run from the root down.
template <class T, class Visit>
void for_each_jacobian(const Robot<T>& robot, const JointPoses<T>& X_PB, ReferenceFrame reference, Visit visit) {
  const Kinematics<T> k = kinematics(robot, X_PB, Axes::of_world);
  for (int f = 0; f < std::ssize(robot.settings.frames); ++f) {
    const Frame& frame = robot.settings.frames[f];
    ir::enter_strand<T>(frame.body == kWorld ? 0 : robot.skeleton.bodies[frame.body].limb);
    const Pose<T> X_AF = k.pose_of(frame);
    const Vec3<T> origin = reference == ReferenceFrame::world ? -of_body(k.X_WA, frame.body).position : X_AF.position;
    std::vector<JacobianColumn<T>> columns;
    for (const int d : robot.skeleton.support(frame.body)) {
      const Dof& dof = robot.skeleton.dofs[d];
      const Pose<T>& X_AB = k.X_AB[dof.body];
      Motion<T> S = Pose<T>{X_AB.rotation, X_AB.position - origin} * unit_motion<T>(dof);
      if (reference == ReferenceFrame::local) S = Pose<T>{X_AF.rotation.transposed()} * S;
      columns.push_back({dof, S});
    }
    visit(f, columns);
  }
  ir::enter_strand<T>(0);
}

/// How a column changes when the joints down to its own move with `before`, and those past it with `after`.
template <class T>
Motion<T> column_rate(ReferenceFrame reference, const Motion<T>& S, const Motion<T>& before, const Motion<T>& after) {
  if (reference == ReferenceFrame::world) return cross(before, S);
  if (reference == ReferenceFrame::local) return cross(S, after);
  return {{cross(before.angular, S.linear) + cross(S.angular, after.linear), cross(before.angular, S.angular)}};
}

/// Calls `visit(column, its rate of change)` for each column, while the coordinates move at `v`.
template <class T, class Visit>
void for_each_column_rate(const Robot<T>& robot, const std::vector<JacobianColumn<T>>& columns, const Vector<T>& v,
                          Visit visit) {
  const ReferenceFrame reference = robot.settings.options.reference_frame;
  const int count = static_cast<int>(columns.size());
  std::vector<Motion<T>> head(count + 1), tail(count + 1);  // The motion from the columns before n, and from n on.
  for (int n = 0, m = count - 1; n < count; ++n, --m) {
    head[n + 1] = head[n] + v[columns[n].dof.coordinate] * columns[n].S;
    tail[m] = tail[m + 1] + v[columns[m].dof.coordinate] * columns[m].S;
  }
  for (int n = 0, next_joint = 0; n < count; ++n) {
    while (next_joint < count && columns[next_joint].dof.body <= columns[n].dof.body) ++next_joint;
    // About the world's origin a lone dof does not move its own column, but far away that would not cancel exactly.
    const bool skips_itself =
        reference == ReferenceFrame::world && robot.skeleton.bodies[columns[n].dof.body].joint.nv() == 1;
    visit(columns[n], column_rate(reference, columns[n].S, head[skips_itself ? n : next_joint], tail[next_joint]));
  }
}

/// Six rows for each frame.
template <class T>
struct FrameRows : Matrix<T> {
  FrameRows(const Robot<T>& robot, int width) : Matrix<T>(6 * static_cast<int>(robot.settings.frames.size()), width) {}

  void add(int frame, int column, const Motion<T>& motion) {
    for (int i = 0; i < 6; ++i) (*this)(6 * frame + i, column) += motion[i];
  }
};

template <class T>
struct FramePoses {
  Vector<T> position, rotation;

  Pose<T> at(int frame) const {
    const T *p = &position[3 * frame], *R = &rotation[9 * frame];
    return {{{{{R[0], R[1], R[2]}, {R[3], R[4], R[5]}, {R[6], R[7], R[8]}}}}, {p[0], p[1], p[2]}};
  }
};

template <class T>
FramePoses<T> frame_pose(const Robot<T>& robot, const JointPoses<T>& X_PB) {
  const Kinematics<T> k = kinematics(robot, X_PB, Axes::of_world);
  FramePoses<T> poses;
  for (const Frame& frame : robot.settings.frames) {
    const Pose<T> X_WF = k.world_pose_of(frame);
    for (int i = 0; i < 3; ++i) {
      poses.position.push_back(X_WF.position[i]);
      poses.rotation.insert(poses.rotation.end(), X_WF.rotation[i].xyz.begin(), X_WF.rotation[i].xyz.end());
    }
  }
  return poses;
}

template <class T>
Matrix<T> frame_jacobian(const Robot<T>& robot, const JointPoses<T>& X_PB, ReferenceFrame reference) {
  FrameRows<T> J(robot, robot.nv());
  for_each_jacobian(robot, X_PB, reference, [&](int f, const auto& columns) {
    for (const auto& [dof, S] : columns) J.add(f, dof.coordinate, S);
  });
  return J;
}

template <class T>
Matrix<T> frame_jacobian(const Robot<T>& robot, const JointPoses<T>& X_PB) {
  return frame_jacobian(robot, X_PB, robot.settings.options.reference_frame);
}

template <class T>
Matrix<T> frame_jacobian_dot(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v) {
  FrameRows<T> Jdot(robot, robot.nv());
  for_each_jacobian(robot, X_PB, robot.settings.options.reference_frame, [&](int f, const auto& columns) {
    for_each_column_rate(robot, columns, v,
                         [&](const auto& column, const Motion<T>& rate) { Jdot.add(f, column.dof.coordinate, rate); });
  });
  return Jdot;
}

template <class T>
Matrix<T> frame_hessian(const Robot<T>& robot, const JointPoses<T>& X_PB) {
  FrameRows<T> dJ_dq(robot, robot.nv() * robot.nv());
  for_each_jacobian(robot, X_PB, robot.settings.options.reference_frame, [&](int f, const auto& columns) {
    for (const auto& [j, S_j] : columns) {
      for (const auto& [k, S_k] : columns) {
        const bool is_before = k.body <= j.body;
        dJ_dq.add(f, j.coordinate * robot.nv() + k.coordinate,
                  column_rate(robot.settings.options.reference_frame, S_j, is_before ? S_k : Motion<T>{},
                              is_before ? Motion<T>{} : S_k));
      }
    }
  });
  return dJ_dq;
}

template <class T>
Vector<T> frame_velocity(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v) {
  return add_product(Vector<T>(6 * robot.settings.frames.size()), frame_jacobian(robot, X_PB), v);
}

template <class T>
Vector<T> frame_acceleration(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v, const Vector<T>& a) {
  return add_product(frame_velocity(robot, X_PB, a), frame_jacobian_dot(robot, X_PB, v), v);
}

}  // namespace dynjit::algo
