#include "algorithms/simulation/law.hpp"

namespace dynjit::algo::simulation {
namespace {

void respond_by_row(const Law& law, const Values& x, Response& response) {
  for (int i = 0; i < std::ssize(x); ++i) {
    Traced& weight = response.weight(i, i);
    weight = law.kind == Law::Kind::one_sided ? select(x[i] < 0, law.weights[i], 0) : law.weights[i];
    response.force[i] = -weight * x[i];
    if (law.kind != Law::Kind::bounded) continue;
    // One test for both, since a minimum and a maximum would tie where the limit is zero, and halve the derivatives.
    const ir::Condition holds = abs(response.force[i]) < law.limit;
    weight = select(holds, weight, 0);
    response.force[i] = select(holds, response.force[i], select(x[i] < 0, law.limit, -law.limit));
  }
}

/// Each edge, the normal plus or minus another row, is a one-sided row.
void respond_as_pyramid(const Law& law, const Values& x, Response& response) {
  auto& [force, weight] = response;
  for (int k = 1; k < std::ssize(x); ++k) {
    for (const double sign : {1, -1}) {
      const Traced edge = x[0] + sign * x[k];
      const Traced on = select(edge < 0, law.weights[k - 1], 0);
      force[0] -= on * edge;
      force[k] -= sign * on * edge;
      weight(k, k) += on;
      weight(k, 0) = weight(0, k) += sign * on;
    }
    weight(0, 0) += weight(k, k);
  }
}

/// The contact is open, sticks, or slides. Sliding costs the squared distance from the cone of open contacts.
void respond_as_ellipse(const Law& law, const Values& x, Response& response) {
  auto& [force, weight] = response;
  const Traced mu = law.limit, normal = mu * x[0];
  const Values slip(x.begin() + 1, x.end());
  const Traced sideways = length_from_square(inner_product(slip, slip)), per_sideways = 1 / sideways;
  const Traced depth = mu * sideways - normal;
  const ir::Condition sticks = mu * normal + sideways < 0;
  const Traced sliding = select(Traced(0) < depth, law.weights[0] / (1 + mu * mu), 0);
  const Traced per_mu = 1 / mu, sticking = law.weights[0] * per_mu * per_mu;

  const Traced push = sliding * depth * per_mu;
  const Traced drag = select(sticks, sticking, push * per_sideways);
  const Traced coupling = select(sticks, 0, sliding), along_slip = select(sticks, 0, sliding - drag);
  force[0] = select(sticks, -law.weights[0] * x[0], push);
  weight(0, 0) = select(sticks, law.weights[0], sliding);
  for (int k = 1; k < std::ssize(x); ++k) {
    const Traced direction = x[k] * per_sideways;
    force[k] = -drag * x[k];
    weight(k, 0) = weight(0, k) = -coupling * direction;
    for (int j = 1; j <= k; ++j) weight(k, j) = weight(j, k) = (along_slip * direction) * (x[j] * per_sideways);
    weight(k, k) += drag;
  }
}

}  // namespace

Response Law::at(const Values& x) const {
  const int rows = static_cast<int>(x.size());
  Response response{Values(rows), Matrix<Traced>(rows, rows)};
  (kind == Kind::pyramid   ? respond_as_pyramid
   : kind == Kind::ellipse ? respond_as_ellipse
                           : respond_by_row)(*this, x, response);
  return response;
}

}  // namespace dynjit::algo::simulation
