// Solves M x - J^T f = top and J x = bottom, over the rows that are switched on.
//
// With M = L^T D L, each row of J L^-1 is as sparse as that of J, and they give G = J M^-1 J^T. Redundant rows make G
// singular, so G + R is factorised, with a small diagonal R. Each proximal step (G + R) f' = b + R f then removes most
// of the error that R has made (Carpentier, Budhiraja and Mansard, 2021).
#pragma once

#include "algorithms/parts/factor.hpp"
#include "algorithms/rigid/equations.hpp"

namespace dynjit::algo::rigid {

class Saddle {
 public:
  /// `active` has a value for each constraint.
  Saddle(const Equations& equations, const Vector<Traced>& active);

  struct Solution {
    Vector<Traced> x, force;
    Traced residual;  ///< What J x still misses `bottom` by, relative to what it would without the forces, or to 1.
  };
  Solution solve(const Vector<Traced>& top, const Vector<Traced>& bottom) const;

  struct Columns {
    Matrix<Traced> x, force;
  };
  /// For each pair of matrices with nv columns, in loops. They take one proximal step fewer.
  std::vector<Columns> solve_columns(const std::vector<Columns>& tops_and_bottoms) const;

 private:
  Solution solve(const Vector<Traced>& top, const Vector<Traced>& bottom, int proximal_steps) const;
  Factor<Traced> factorised(const Equations& equations);

  Factor<Traced> mass_;
  Matrix<Traced> jacobian_;
  Matrix<Traced> weighted_;  ///< J L^-1 D^-1.
  Vector<Traced> is_on_, regulariser_;
  Factor<Traced> coupling_;  ///< Of G + R.
};

}  // namespace dynjit::algo::rigid
