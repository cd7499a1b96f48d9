#include "model/random_pose.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace dynjit::model {
namespace {

/// `reach` is half the range to cover where the limits leave it open.
double within_limits(const JointInfo& joint, double reach, Uniform& uniform) {
  constexpr double kWidestRealRange = 1e3;  // Files write 999999 or 1e16 for "no limit".
  double low = std::min(joint.lower, joint.upper), high = std::max(joint.lower, joint.upper);
  if (!(high - low <= kWidestRealRange)) {
    const double middle = low == high ? 0 : std::clamp(0.0, low + reach, high - reach);
    low = middle - reach;
    high = middle + reach;
  }
  return std::min(uniform(low, high), high);
}

/// The direction of a point in the unit ball is uniform, whichever entry is the scalar.
std::vector<double> unit_quaternion(Uniform& uniform) {
  for (;;) {
    std::vector<double> point = uniform(4, -1, 1);
    const double length = std::sqrt(std::inner_product(point.begin(), point.end(), point.begin(), 0.0));
    if (length > 1 || length < 0.1) continue;
    for (double& entry : point) entry /= length;
    return point;
  }
}

}  // namespace

std::vector<double> random_pose(const Tree& tree, Uniform& uniform) {
  std::vector<double> q;
  q.reserve(tree.nq);
  for (const JointInfo& joint : tree.joints) {
    const int quaternion_size = joint.nq > joint.nv ? 4 : 0;
    const std::string_view type = joint.type;
    for (int k = 0; k < joint.nq - quaternion_size; ++k) {
      const bool turns =
          type == "revolute" || type == "continuous" || type == "helical" || (type == "planar" && k == 2);
      q.push_back(within_limits(joint, turns ? std::numbers::pi : 1, uniform));
    }
    if (quaternion_size > 0) std::ranges::copy(unit_quaternion(uniform), std::back_inserter(q));
  }
  return q;
}

}  // namespace dynjit::model
