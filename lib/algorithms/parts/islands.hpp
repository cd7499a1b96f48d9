// Islands are sets of coordinates that nothing couples, such as the limbs of a fixed base.
//
// A product with a matrix that is block diagonal on the islands is zero on each island where its operand is.
// Straight-line code folds those zeros, but a loop folds only what is zero in all of its rows, so a NaN would spread to
// them. A loop for each island would fold them too, in far more code. So one loop serves all, and `confine` then drops
// from each row what tracing has shown that row cannot reach. On double nothing is known to be zero, and nothing is
// dropped.
#pragma once

#include <set>

#include "algorithms/parts/matrix.hpp"
#include "algorithms/parts/sparsity.hpp"

namespace dynjit::algo {

class Islands {
 public:
  using Set = std::set<int>;

  /// Those of a matrix with this sparsity, and so of its inverse.
  explicit Islands(const Sparsity& sparsity) : island_(sparsity.size()) {
    for (const int i : sparsity.order) island_[i] = sparsity.above[i].empty() ? i : island_[sparsity.above[i][0]];
  }

  /// Joins any two islands between which this square matrix has an entry.
  template <class T>
  void join_by(const Matrix<T>& matrix) {
    for (int i = 0; i < matrix.rows; ++i) {
      for (int j = 0; j < matrix.columns; ++j) {
        const int own = island_[i], other = island_[j];
        if (own != other && !ir::is_folded_zero(matrix(i, j))) std::ranges::replace(island_, own, other);
      }
    }
  }

  int of(int coordinate) const { return island_[coordinate]; }

  /// Those on which x can be non-zero, together with `found`.
  template <class T>
  Set touched_by(const Vector<T>& x, Set found = {}) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!ir::is_folded_zero(x[i])) found.insert(island_[i]);
    }
    return found;
  }

  /// x, with zeros outside these islands. It may be several vectors in a row.
  template <class T>
  Vector<T> confine(Vector<T> x, const Set& reached) const {
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (!reached.contains(island_[i % island_.size()])) x[i] = 0;
    }
    return x;
  }

 private:
  std::vector<int> island_;  ///< By coordinate.
};

}  // namespace dynjit::algo
