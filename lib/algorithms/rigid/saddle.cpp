#include "algorithms/rigid/saddle.hpp"

#include "algorithms/dynamics/forward_dynamics.hpp"
#include "ir/trace/loops.hpp"

namespace dynjit::algo::rigid {
namespace {

/// R over G's diagonal. Much less would be lost in the rounding of G.
constexpr double kProximalInF32 = 2e-6, kProximalInF64 = 1e-11;
/// For three rows that no joint moves, in 1/kg.
constexpr double kLeastDiagonal = 1e-6;
constexpr int kProximalSteps = 3;

Vector<Traced> row_of(const Matrix<Traced>& matrix, int row) {
  const auto first = matrix.values.begin() + std::ptrdiff_t{row} * matrix.columns;
  return {first, first + matrix.columns};
}

Vector<Traced> times(Vector<Traced> x, const Vector<Traced>& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = x[i] * y[i];
  return x;
}

}  // namespace

Saddle::Saddle(const Equations& equations, const Vector<Traced>& active)
    : mass_(articulated_factor(equations.robot, equations.X_PB)),
      jacobian_(equations.jacobian()),
      weighted_(jacobian_.rows, jacobian_.columns),
      is_on_([&] {
        Vector<Traced> by_row;
        for (const int owner : equations.owners) by_row.push_back(choose(active[owner], 1, 0));
        return by_row;
      }()),
      coupling_(factorised(equations)) {}

Factor<Traced> Saddle::factorised(const Equations& equations) {
  const int rows = jacobian_.rows;
  const Robot<Traced>& robot = equations.robot;
  std::vector<Vector<Traced>> eliminated;
  for (int r = 0; r < rows; ++r) {
    ir::enter_strand<Traced>(robot.settings.constraints[equations.owners[r]].limb(robot.skeleton));
    eliminated.push_back(mass_.eliminate(row_of(jacobian_, r)));
    for (int i = 0; i < robot.nv(); ++i) weighted_(r, i) = eliminated[r][i] * mass_.inverse_pivot[i];
  }
  ir::enter_strand<Traced>(0);
  Matrix<Traced> G(rows, rows);
  for (int r = 0; r < rows; ++r) {
    for (int s = 0; s <= r; ++s) G(r, s) = inner_product(row_of(weighted_, r), eliminated[s]);
  }

  const double chosen = robot.settings.options.proximal;
  const Traced share = chosen > 0 ? chosen : ir::Precision().choose(kProximalInF32, kProximalInF64);
  // One value for three rows, since a single one may be zero, as across the plane of a four-bar.
  for (int r = 0; r < rows; r += 3)
    regulariser_.insert(regulariser_.end(), 3,
                        share * ((G(r, r) + G(r + 1, r + 1) + G(r + 2, r + 2)) / 3 + kLeastDiagonal));
  for (int r = 0; r < rows; ++r) {
    for (int s = 0; s < r; ++s) G(r, s) = G(r, s) * (is_on_[r] * is_on_[s]);
    G(r, r) += regulariser_[r];
  }
  return Factor<Traced>::of(std::move(G), Sparsity::dense(rows));
}

Saddle::Solution Saddle::solve(const Vector<Traced>& top, const Vector<Traced>& bottom, int proximal_steps) const {
  Vector<Traced> missed = add_product(bottom, weighted_, scaled(-1, mass_.eliminate(top)));
  for (std::size_t r = 0; r < missed.size(); ++r) missed[r] = choose(is_on_[r], missed[r], 0);
  const Traced at_first = inner_product(missed, missed);
  Vector<Traced> force(missed.size());
  for (int step = 0; step < proximal_steps; ++step) {
    const Vector<Traced> change = coupling_.solve(missed);
    force = add_scaled(std::move(force), 1, change);
    missed = times(change, regulariser_);
  }
  const Traced residual = stop_gradient(sqrt(inner_product(missed, missed) / max(at_first, 1)));
  return {mass_.solve(add_scaled(top, 1, transposed_product(jacobian_, force))), force, residual};
}

Saddle::Solution Saddle::solve(const Vector<Traced>& top, const Vector<Traced>& bottom) const {
  return solve(top, bottom, kProximalSteps);
}

std::vector<Saddle::Columns> Saddle::solve_columns(const std::vector<Columns>& tops_and_bottoms) const {
  const int nv = jacobian_.columns;
  std::vector<Vector<Traced>> columns;
  for (const auto& [top, bottom] : tops_and_bottoms) {
    for (int j = 0; j < nv; ++j) columns.push_back(concatenated(top.column(j), bottom.column(j)));
  }
  columns = parallel_for<Traced>(indices(columns.size()), [&](const auto& row) {
    const Vector<Traced> both = row.at(columns);
    const Solution solution =
        solve({both.begin(), both.begin() + nv}, {both.begin() + nv, both.end()}, kProximalSteps - 1);
    return concatenated(solution.x, solution.force);
  });
  std::vector<Columns> results(tops_and_bottoms.size(), {{nv, nv}, {jacobian_.rows, nv}});
  for (int n = 0; n < std::ssize(columns); ++n) {
    results[n / nv].x.set_column(n % nv, columns[n]);
    results[n / nv].force.set_column(n % nv, {columns[n].begin() + nv, columns[n].end()});
  }
  return results;
}

}  // namespace dynjit::algo::rigid
