// Solving with the factor L of a deep tree's mass matrix, in time that grows with the joints and not with their square.
//
// The articulated bodies give L(i, j) = gain_i . S_j for each coordinate j above i. So all the coordinates below j act
// on it through one force, the sum of gain_i x_i, and all those above i through one motion, the sum of S_j x_j. A solve
// carries that force up the tree and that motion down, as `articulated_accelerations` does, but in one frame.
//
// The tree is cut into short pieces, and each piece is a loop over the columns. Its code and its constants then stay in
// a processor's nearest caches, and it skips the columns that are zero there or not wanted.
#pragma once

#include "algorithms/parts/matrix.hpp"
#include "algorithms/parts/sparsity.hpp"
#include "ir/trace/parallel_for.hpp"

namespace dynjit::algo {

template <class T>
class Sweeps {
 public:
  using Columns = std::vector<Vector<T>>;

  /// Sweeps take 28 operations a coordinate, and L's own entries two each. The entries win for twice as long as that
  /// suggests, since they also give M^-1 by a recurrence.
  static bool suit(const Sparsity& sparsity) {
    constexpr std::size_t kLeastMeanDepth = 28;
    return sparsity.entries() > kLeastMeanDepth * sparsity.size();
  }

  /// The axes and gains are by coordinate.
  Sweeps(const Sparsity& sparsity, std::vector<Motion<T>> axes, std::vector<Force<T>> gains)
      : S_(std::move(axes)), gain_(std::move(gains)), piece_of_(sparsity.size()) {
    for (const Chain& chain : sparsity.chains()) {
      for (std::size_t n = 0; n < chain.members.size(); ++n) {
        const int i = chain.members[n];
        if (n % kPieceLength == 0)
          begin_piece(sparsity.above[i].empty() ? kNoPiece : piece_of_[sparsity.above[i].back()]);
        piece_of_[i] = static_cast<int>(pieces_.size()) - 1;
        pieces_.back().members.push_back(i);
      }
    }
  }

  /// L^-T times each column.
  Columns eliminate(Columns columns) const {
    std::vector<std::vector<Force<T>>> passed_up(pieces_.size(), std::vector<Force<T>>(columns.size()));
    for (int p = static_cast<int>(pieces_.size()); p-- > 0;) {
      const Piece& piece = pieces_[p];
      std::vector<int> table = ir::indices(columns.size());
      std::erase_if(table, [&](int c) {
        const auto is_silent = [&](int child) { return is_zero(passed_up[child][c]); };
        return is_zero(piece.part_of(columns[c])) && std::ranges::all_of(piece.children, is_silent);
      });
      const auto results = ir::parallel_for<T>(table, [&](const auto& row) {
        Swept<Force<T>> swept{row.read([&](int c) { return piece.part_of(columns[c]); })};
        for (const int child : piece.children) swept.carried += row.at(passed_up[child]);
        return sweep_up(piece.members, swept);
      });
      keep(piece, table, results, columns, passed_up[p]);
    }
    return columns;
  }

  /// M^-1 times each column.
  Columns solve(Columns columns, const Vector<T>& inverse_pivot) const {
    return substitute(eliminate(std::move(columns)), inverse_pivot, [](int, int) { return true; });
  }

  /// M^-1, exactly symmetric. A column is swept down only as far as its diagonal, and mirroring gives the rest.
  Matrix<T> inverse(const Vector<T>& inverse_pivot) const {
    const int n = static_cast<int>(piece_of_.size());
    Columns columns(n);
    for (int j = 0; j < n; ++j) columns[j] = unit_vector<T>(n, j);
    columns = substitute(eliminate(std::move(columns)), inverse_pivot,
                         [&](int piece, int j) { return piece <= piece_of_[j]; });
    Matrix<T> result(n, n);
    for (int j = 0; j < n; ++j) {
      for (int i = 0; i < n; ++i) {
        if (std::pair(piece_of_[i], i) <= std::pair(piece_of_[j], j)) result(i, j) = result(j, i) = columns[j][i];
      }
    }
    return result;
  }

 private:
  static constexpr int kPieceLength = 32;
  /// Taken one by one, each coordinate would wait for the six products of the one before. Those of a run meet the same
  /// force or motion, so a processor overlaps them, and L's own entries then tie them to each other.
  static constexpr int kRunLength = 4;
  static constexpr int kNoPiece = -1;

  using Part = std::array<T, kPieceLength>;

  /// Coordinates with no branch between them, from the top down.
  struct Piece {
    int parent = kNoPiece;
    std::vector<int> children, members;

    Part part_of(const Vector<T>& column) const {
      Part part{};
      for (std::size_t n = 0; n < members.size(); ++n) part[n] = column[members[n]];
      return part;
    }
  };

  /// A piece's part of a column, and the force or motion that passes through it.
  template <class Carried>
  struct Swept {
    Part x;
    Carried carried;
  };

  void begin_piece(int parent) {
    if (parent != kNoPiece) pieces_[parent].children.push_back(static_cast<int>(pieces_.size()));
    pieces_.push_back({.parent = parent});
  }

  /// L^-1 D^-1 times each column, in the pieces for which `is_wanted(piece, column)`.
  template <class IsWanted>
  Columns substitute(Columns columns, const Vector<T>& inverse_pivot, IsWanted is_wanted) const {
    const std::vector<Motion<T>> still(columns.size());
    std::vector<std::vector<Motion<T>>> passed_down(pieces_.size(), still);
    for (int p = 0; p < std::ssize(pieces_); ++p) {
      const Piece& piece = pieces_[p];
      const std::vector<Motion<T>>& from_above = piece.parent == kNoPiece ? still : passed_down[piece.parent];
      std::vector<int> table = ir::indices(columns.size());
      std::erase_if(table, [&](int c) {
        return !is_wanted(p, c) || (is_zero(piece.part_of(columns[c])) && is_zero(from_above[c]));
      });
      const auto results = ir::parallel_for<T>(table, [&](const auto& row) {
        const auto swept = row.read([&](int c) { return Swept<Motion<T>>{piece.part_of(columns[c]), from_above[c]}; });
        return sweep_down(piece.members, inverse_pivot, swept);
      });
      keep(piece, table, results, columns, passed_down[p]);
    }
    return columns;
  }

  Swept<Force<T>> sweep_up(const std::vector<int>& members, Swept<Force<T>> swept) const {
    auto& [x, force] = swept;
    for (int end = static_cast<int>(members.size()); end > 0; end -= kRunLength) {
      const int begin = std::max(end - kRunLength, 0);
      for (int j = end; j-- > begin;) subtract_power(x[j], S_[members[j]], force);
      for (int i = end; i-- > begin;) {
        for (int j = i; j-- > begin;) x[j] -= L(members[i], members[j]) * x[i];
        force += x[i] * gain_[members[i]];
      }
    }
    return swept;
  }

  Swept<Motion<T>> sweep_down(const std::vector<int>& members, const Vector<T>& inverse_pivot,
                              Swept<Motion<T>> swept) const {
    auto& [x, motion] = swept;
    const int count = static_cast<int>(members.size());
    for (int begin = 0; begin < count; begin += kRunLength) {
      const int end = std::min(begin + kRunLength, count);
      for (int i = begin; i < end; ++i) {
        x[i] = x[i] * inverse_pivot[members[i]];
        subtract_power(x[i], motion, gain_[members[i]]);
      }
      for (int j = begin; j < end; ++j) {
        for (int i = j + 1; i < end; ++i) x[i] -= L(members[i], members[j]) * x[j];
        motion += x[j] * S_[members[j]];
      }
    }
    return swept;
  }

  template <class Carried>
  static void keep(const Piece& piece, const std::vector<int>& table, const std::vector<Swept<Carried>>& results,
                   Columns& columns, std::vector<Carried>& passed_on) {
    for (std::size_t row = 0; row < table.size(); ++row) {
      for (std::size_t n = 0; n < piece.members.size(); ++n) columns[table[row]][piece.members[n]] = results[row].x[n];
      passed_on[table[row]] = results[row].carried;
    }
  }

  T L(int i, int j) const { return dot(S_[j], gain_[i]); }

  static void subtract_power(T& total, const Motion<T>& motion, const Force<T>& force) {
    for (int k = 0; k < 6; ++k) total -= motion[k] * force[k];
  }

  template <class Record>
  static bool is_zero(const Record& record) {
    return std::ranges::all_of(std::bit_cast<std::array<T, sizeof record / sizeof(T)>>(record), ir::is_folded_zero<T>);
  }

  std::vector<Motion<T>> S_;
  std::vector<Force<T>> gain_;
  std::vector<int> piece_of_;  ///< By coordinate.
  std::vector<Piece> pieces_;  ///< Each comes after its parent.
};

}  // namespace dynjit::algo
