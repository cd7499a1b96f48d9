// Solving with the factor L of a deep tree's mass matrix, in time that grows with the joints and not with their square.
//
// The articulated bodies give L(i, j) = gain_i . S_j for each coordinate j above i. So all the coordinates below j act
// on it through one force, the sum of gain_i x_i, and all those above i through one motion, the sum of S_j x_j. A solve
// carries that force up the tree and that motion down, as `articulated_accelerations` does, but in one frame.
//
// The tree is cut into short pieces, and each piece is a loop over the columns. Its code and its constants then stay in
// a processor's nearest caches, and it skips the columns that are zero there or not wanted.
#pragma once

#include "algorithms/parts/sparsity.hpp"
#include "algorithms/robot.hpp"

namespace dynjit::algo {

template <class T>
class Sweeps {
 public:
  using Columns = std::vector<Vector<T>>;

  /// A right-hand side whose entries outside one piece follow from a few numbers, and so need never be written out.
  struct CompactColumn {
    Vector<T> entries;  ///< Added to what follows.
    int coordinate;     ///< One of that piece.
    Force<T> above;     ///< Each coordinate i in a piece above has S_i . above.
    Vector<T> below;    ///< Those in the pieces below have the columns of a basis, times these weights.
  };

  /// Sweeps take about 30 operations a coordinate, and L's own entries two each. The entries win for a little longer
  /// than that suggests, since they also give M^-1 by a recurrence. They also win where many branches cut the pieces
  /// short.
  static bool suit(const Sparsity& sparsity) {
    constexpr std::size_t kLeastMeanDepth = 20;
    constexpr std::size_t kLeastMeanChain = 8;
    const std::size_t size = sparsity.size();
    return sparsity.entries() > kLeastMeanDepth * size && size >= kLeastMeanChain * sparsity.chains().size();
  }

  /// The axes and gains are by coordinate, so the skeleton must have no mimic joint.
  Sweeps(const Skeleton& skeleton, std::vector<Motion<T>> axes, std::vector<Force<T>> gains)
      : S_(std::move(axes)), gain_(std::move(gains)), piece_of_(skeleton.tree.nv) {
    for (const Body& body : skeleton.bodies) {
      const int parent = body.parent == kWorld ? kNoPiece : piece_of_[skeleton.bodies[body.parent].joint.v_index];
      const bool continues = parent != kNoPiece && skeleton.bodies[body.parent].limb == body.limb &&
                             std::ssize(pieces_[parent].members) + body.joint.nv() <= kPieceLength;
      if (!continues) begin_piece(parent);
      for (int d = body.first_dof; d < body.end_dof; ++d) {
        piece_of_[skeleton.dofs[d].coordinate] = piece_count() - 1;
        pieces_.back().members.push_back(skeleton.dofs[d].coordinate);
      }
    }
  }

  /// No joint's coordinates lie in two pieces.
  bool share_piece(int i, int j) const { return piece_of_[i] == piece_of_[j]; }

  /// L^-T times each column.
  Columns eliminate(Columns columns) const {
    Passed<Force<T>> forces = nothing_passed<Force<T>>(columns.size());
    go_up(columns, forces);
    return columns;
  }

  /// M^-1 times each column.
  Columns solve(Columns columns, const Vector<T>& inverse_pivot) const {
    columns = eliminate(std::move(columns));
    Passed<Motion<T>> motions = nothing_passed<Motion<T>>(columns.size());
    for (int p = 0; p < piece_count(); ++p) go_down(p, indices(columns.size()), inverse_pivot, columns, motions);
    return columns;
  }

  /// The same for compact columns. The way up is linear, so below its own piece a column takes the basis' result.
  Columns solve(const std::vector<CompactColumn>& given, Columns basis, const Vector<T>& inverse_pivot) const {
    Passed<Force<T>> basis_forces = nothing_passed<Force<T>>(basis.size());
    go_up(basis, basis_forces);
    Columns columns;
    for (const CompactColumn& column : given) columns.push_back(column.entries);
    Passed<Force<T>> forces = forces_at_own_pieces(given, basis_forces);
    go_up(columns, forces);

    Passed<Motion<T>> motions = nothing_passed<Motion<T>>(columns.size());
    for (int p = 0; p < piece_count(); ++p) {
      std::vector<int> from_above, others;
      for (const int c : indices(given.size()))
        (is_below(p, piece_of_[given[c].coordinate]) ? from_above : others).push_back(c);
      go_down(p, others, inverse_pivot, columns, motions);
      const auto add_basis = [&](const Row& row, Part& x) {
        const Vector<T> weights = row.read([&](int c) { return given[c].below; });
        for (std::size_t n = 0; n < pieces_[p].members.size(); ++n) {
          for (std::size_t k = 0; k < basis.size(); ++k) x[n] += weights[k] * basis[k][pieces_[p].members[n]];
        }
      };
      go_down(p, from_above, inverse_pivot, columns, motions, add_basis);
    }
    return columns;
  }

  /// M^-1, exactly symmetric. A column goes down only as far as its diagonal, and mirroring gives the rest.
  Matrix<T> inverse(const Vector<T>& inverse_pivot) const {
    const int n = static_cast<int>(piece_of_.size());
    Columns columns(n);
    for (int j = 0; j < n; ++j) columns[j] = unit_vector<T>(n, j);
    columns = eliminate(std::move(columns));
    Passed<Motion<T>> motions = nothing_passed<Motion<T>>(n);
    for (int p = 0; p < piece_count(); ++p) {
      std::vector<int> wanted = indices(n);
      std::erase_if(wanted, [&](int j) { return piece_of_[j] < p; });
      go_down(p, wanted, inverse_pivot, columns, motions);
    }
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
  using Row = ir::Iteration<T, int>;
  /// What leaves each piece, by piece and column.
  template <class Carried>
  using Passed = std::vector<std::vector<Carried>>;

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

  int piece_count() const { return static_cast<int>(pieces_.size()); }

  void begin_piece(int parent) {
    if (parent != kNoPiece) pieces_[parent].children.push_back(piece_count());
    pieces_.push_back({.parent = parent});
  }

  bool is_below(int piece, int other) const {
    int above = pieces_[piece].parent;
    while (above > other) above = pieces_[above].parent;
    return above == other;
  }

  template <class Carried>
  Passed<Carried> nothing_passed(std::size_t columns) const {
    return Passed<Carried>(pieces_.size(), std::vector<Carried>(columns));
  }

  /// What each column's `below` passes into its own piece, and what stands for its `above` on the way out.
  Passed<Force<T>> forces_at_own_pieces(const std::vector<CompactColumn>& given,
                                        const Passed<Force<T>>& of_basis) const {
    struct Inflow {
      int child, column;
    };
    Passed<Force<T>> forces = nothing_passed<Force<T>>(given.size());
    std::vector<Inflow> table;
    for (const int c : indices(given.size())) {
      const int own = piece_of_[given[c].coordinate];
      forces[own][c] = -given[c].above;
      for (const int child : pieces_[own].children) table.push_back({child, c});
    }
    const auto inflows = parallel_for<T>(table, [&](const auto& row) {
      const Vector<T> weights = row.read([&](Inflow in) { return given[in.column].below; });
      const std::vector<Force<T>> terms = row.read([&](Inflow in) { return of_basis[in.child]; });
      Force<T> total;
      for (std::size_t k = 0; k < terms.size(); ++k) total += weights[k] * terms[k];
      return total;
    });
    for (std::size_t n = 0; n < table.size(); ++n) forces[table[n].child][table[n].column] = inflows[n];
    return forces;
  }

  /// Replaces each column with L^-T times it. What leaves a piece is added to `forces`.
  void go_up(Columns& columns, Passed<Force<T>>& forces) const {
    for (int p = piece_count(); p-- > 0;) {
      const Piece& piece = pieces_[p];
      std::vector<int> table = indices(columns.size());
      std::erase_if(table, [&](int c) {
        const auto is_silent = [&](int child) { return is_zero(forces[child][c]); };
        return is_zero(piece.part_of(columns[c])) && std::ranges::all_of(piece.children, is_silent);
      });
      // A loop skips reading a part only if all of its rows have none.
      const auto has_part = [&](int c) { return !is_zero(piece.part_of(columns[c])); };
      const auto without_part = std::stable_partition(table.begin(), table.end(), has_part);
      for (const auto& rows : {std::vector(table.begin(), without_part), std::vector(without_part, table.end())}) {
        const auto results = parallel_for<T>(rows, [&](const Row& row) {
          Swept<Force<T>> swept{row.read([&](int c) { return piece.part_of(columns[c]); })};
          for (const int child : piece.children) swept.carried += row.at(forces[child]);
          return sweep_up(piece.members, swept);
        });
        keep(piece, rows, results, columns, forces[p]);
      }
    }
  }

  /// One piece of L^-1 D^-1 times the columns in the table. `complete(row, part)` may first add to each.
  template <class Complete = std::nullptr_t>
  void go_down(int p, std::vector<int> table, const Vector<T>& inverse_pivot, Columns& columns,
               Passed<Motion<T>>& motions, Complete complete = nullptr) const {
    const Piece& piece = pieces_[p];
    const auto start = [&](int c) {
      return Swept<Motion<T>>{piece.part_of(columns[c]),
                              piece.parent == kNoPiece ? Motion<T>{} : motions[piece.parent][c]};
    };
    if constexpr (std::is_null_pointer_v<Complete>) std::erase_if(table, [&](int c) { return is_zero(start(c)); });
    const auto results = parallel_for<T>(table, [&](const Row& row) {
      Swept<Motion<T>> swept = row.read(start);
      if constexpr (!std::is_null_pointer_v<Complete>) complete(row, swept.x);
      return sweep_down(piece.members, inverse_pivot, swept);
    });
    keep(piece, table, results, columns, motions[p]);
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
      passed_on[table[row]] += results[row].carried;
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
