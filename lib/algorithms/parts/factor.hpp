// Featherstone's sparse L^T D L (2005), and the solves and the inverse that it gives.
#pragma once

#include <algorithm>

#include "algorithms/parts/matrix.hpp"
#include "algorithms/parts/sparsity.hpp"
#include "ir/parallel_for.hpp"

namespace dynjit::algo {

template <class T>
struct Factor {
  Sparsity sparsity;
  Matrix<T> L;  ///< Its diagonal of ones is not stored.
  Vector<T> inverse_pivot;

  /// Of a symmetric matrix with this sparsity. Each row gathers from those below it, so limbs stay independent.
  static Factor of(Matrix<T> M, Sparsity sparsity) {
    const int n = sparsity.size();
    Factor f{std::move(sparsity), Matrix<T>(n, n), Vector<T>(n)};
    std::vector<std::vector<int>> below(n);
    for (int rank = n; rank-- > 0;) {
      const int i = f.sparsity.order[rank];
      ir::enter_strand<T>(f.sparsity.limb[i]);
      for (const int k : below[i]) M(i, i) -= M(k, i) * f.L(k, i);
      f.inverse_pivot[i] = 1 / M(i, i);
      for (const int j : f.sparsity.above[i]) {
        for (const int k : below[i]) M(i, j) -= f.L(k, i) * M(k, j);
        f.L(i, j) = M(i, j) * f.inverse_pivot[i];
        below[j].push_back(i);
      }
    }
    ir::enter_strand<T>(0);
    return f;
  }

  /// L^-T x.
  Vector<T> eliminate(Vector<T> x) const {
    for (auto i = sparsity.order.rbegin(); i != sparsity.order.rend(); ++i) {
      for (auto j = sparsity.above[*i].rbegin(); j != sparsity.above[*i].rend(); ++j) x[*j] -= L(*i, *j) * x[*i];
    }
    return x;
  }

  /// M^-1 b.
  Vector<T> solve(const Vector<T>& b) const {
    Vector<T> x = eliminate(b);
    for (const int i : sparsity.order) {
      x[i] = x[i] * inverse_pivot[i];
      for (const int j : sparsity.above[i]) x[i] -= L(i, j) * x[j];
    }
    return x;
  }

  /// Replaces each column with M^-1 times it, in one loop.
  void solve_in_place(std::vector<Vector<T>>& columns) const {
    std::vector<int> wanted = ir::indices(columns.size());
    std::erase_if(wanted, [&](int j) { return is_folded_zero(columns[j]); });
    const auto solved = ir::parallel_for<T>(wanted, [&](const auto& row) { return solve(row.at(columns)); });
    for (std::size_t n = 0; n < wanted.size(); ++n) columns[wanted[n]] = solved[n];
  }

  /// M^-1, exactly symmetric.
  Matrix<T> inverse() const {
    constexpr std::size_t kMostStraightProducts = 40'000;
    std::size_t entries = 0;
    for (const std::vector<int>& row : sparsity.above) entries += row.size();
    return entries * sparsity.size() / 2 <= kMostStraightProducts ? inverse_by_recurrence() : inverse_by_solves();
  }

 private:
  /// Takahashi's recurrence, which does a quarter of the work of solving, but as straight-line code.
  /// A column needs only those of the coordinates above it, so limbs stay independent.
  Matrix<T> inverse_by_recurrence() const {
    Matrix<T> inverse(sparsity.size(), sparsity.size());
    for (auto j = sparsity.order.begin(); j != sparsity.order.end(); ++j) {
      ir::enter_strand<T>(sparsity.limb[*j]);
      for (auto i = j; i != sparsity.order.end(); ++i) {
        T entry = i == j ? inverse_pivot[*i] : T{};
        for (const int k : sparsity.above[*i]) entry -= L(*i, k) * inverse(k, *j);
        inverse(*i, *j) = inverse(*j, *i) = entry;
      }
    }
    ir::enter_strand<T>(0);
    return inverse;
  }

  Matrix<T> inverse_by_solves() const {
    const int n = sparsity.size();
    std::vector<Vector<T>> columns(n);
    for (int j = 0; j < n; ++j) columns[j] = unit_vector<T>(n, j);
    solve_in_place(columns);
    Matrix<T> inverse(n, n);
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i <= j; ++i) inverse(i, j) = inverse(j, i) = columns[j][i];
    }
    return inverse;
  }
};

}  // namespace dynjit::algo
