// Instantiates four of GRiD's kernels at each of its tiers. grid.cuh is the header that GRiD generates for a robot.
#include "grid.cuh"

using Model = const grid::robotModel<float>*;
using Workspace = unsigned char*;

// The types choose among overloads. The parameters are the result, a workspace, rows of q, v and the third input,
// their stride, the accelerations of the inverse algorithms, external forces, the model, gravity and the batch.
using Inverse = void (*)(float*, const float*, int, const float*, float*, Model, float, int);
using InverseGradient = void (*)(float*, Workspace, const float*, int, const float*, float*, Model, float, int);
using Forward = void (*)(float*, Workspace, const float*, int, float*, Model, float, int);

template <int Tier>
struct Kernels {
  Inverse inverse = grid::inverse_dynamics_kernel<float, Tier>;
  Forward forward = grid::forward_dynamics_kernel<float, Tier>;
  InverseGradient inverse_gradient = grid::inverse_dynamics_gradient_kernel<float, Tier>;
  Forward forward_gradient = grid::forward_dynamics_gradient_kernel<float, Tier>;
};

Kernels<grid::TIER_SHARED> shared_tier;
Kernels<grid::TIER_LITE> lite_tier;
Kernels<grid::TIER_MINIMAL> minimal_tier;
