// Two kernels of a controller that call dynjit's device functions. They need no dynjit at run time.
//   dynjit emit examples/robots/arm.urdf inverse_dynamics forward_dynamics_gradient --header > arm.cuh
#include "arm.cuh"

using robot::real;
namespace inverse = robot::inverse_dynamics;
namespace gradient = robot::forward_dynamics_gradient;

constexpr int kJoints = inverse::v_size;
static_assert(inverse::q_size == kJoints, "the errors below are plain differences, which a quaternion rules out");

// Computed-torque control, one thread for each robot: every joint closes on its target as a critically damped spring.
// A row of `states` holds q, then v.
extern "C" __global__ void computed_torque(const real* states, const real* target, real frequency, real* torques,
                                           int robots) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= robots) return;
  const real* q = states + index * 2 * kJoints;
  const real* v = q + kJoints;

  real a[kJoints];
  for (int i = 0; i < kJoints; ++i) a[i] = frequency * (frequency * (target[i] - q[i]) - 2 * v[i]);
  inverse::thread(q, v, a, torques + index * kJoints);
}

// The matrices of x' = A x + B tau for an Euler step, as a trajectory optimiser wants them: one block for each knot.
extern "C" __global__ void linearise(const real* states, const real* torques, real dt, real* A, real* B) {
  __shared__ real a[gradient::a_size], da_dq[gradient::da_dq_size], da_dv[gradient::da_dv_size],
      da_dtau[gradient::da_dtau_size], scratch[gradient::scratch_size];
  const real* q = states + blockIdx.x * 2 * kJoints;
  gradient::block(q, q + kJoints, torques + blockIdx.x * kJoints, a, da_dq, da_dv, da_dtau, scratch);

  A += blockIdx.x * 4 * kJoints * kJoints;
  B += blockIdx.x * 2 * kJoints * kJoints;
  for (int entry = threadIdx.x; entry < kJoints * kJoints; entry += blockDim.x) {
    const int row = entry / kJoints, column = entry % kJoints;
    const real diagonal = row == column ? 1 : 0;
    real* of_q = A + row * 2 * kJoints + column;
    real* of_v = of_q + 2 * kJoints * kJoints;
    of_q[0] = diagonal;
    of_q[kJoints] = dt * diagonal;
    of_v[0] = dt * da_dq[entry];
    of_v[kJoints] = diagonal + dt * da_dv[entry];
    B[entry] = 0;
    B[kJoints * kJoints + entry] = dt * da_dtau[entry];
  }
}
