// The centre of mass, momentum and energy of the moving bodies, along the world's axes.
#pragma once

#include "algorithms/parts/origins.hpp"
#include "algorithms/parts/sensitivity.hpp"

namespace dynjit::algo {

/// What these algorithms share. A dof's momenta are about its own base until `about_com` moves them. Sums over several
/// bases, which a slide above them has too, are about the heaviest.
template <class T>
class MassDistribution {
 public:
  MassDistribution(const Robot<T>& robot, const JointPoses<T>& X_PB, const Vector<T>& v)
      : robot_(robot),
        s_(sensitivity(robot, robot.inertia, kinematics(robot, X_PB, Axes::of_world), v, Vector<T>(robot.nv()))) {
    const Skeleton& skeleton = robot.skeleton;
    const std::vector<FinePoint<T>> origins = base_origins(robot, X_PB);
    std::vector<Totals> totals(robot.body_count());  // Of each base's subtree.
    std::vector<Vec3<T>> offsets(robot.body_count());
    robot.leaves_to_root([&](int B, const Body& body) {
      if (body.base != B) return;
      const Vec3<T> offset = origins[B] - origins[skeleton.heaviest_base];
      if (body.only_slides) {
        totals[B] = Totals::of(s_.own[B], offset);
        for (const int child : body.children) totals[B] = totals[B] + totals[child];
      } else {
        totals[B] = Totals::of(s_.subtree[B], offsets[B] = offset);
      }
    });
    for (const int root : skeleton.roots) whole_ = whole_ + totals[root];
    com_ = per_mass(whole_.moment);
    for (int d = 0; d < robot.dof_count(); ++d) {
      const int B = skeleton.dofs[d].body;
      const Body& body = skeleton.bodies[B];
      columns_.push_back((body.only_slides ? Inertia<T>{totals[B].mass, totals[B].moment} : load_of(d).I) * s_.k.S[d]);
      levers_.push_back(com_ - offsets[body.base]);
    }
  }

  Vector<T> potential_energy() const { return {-dot(robot_.gravity, whole_.moment + whole_.mass * origin())}; }

  Vector<T> kinetic_energy(const Vector<T>& v) const {
    T twice{};
    for (int B = 0; B < robot_.body_count(); ++B) twice += dot(s_.V[B], s_.own[B].B.momentum);
    for (int i = 0; i < robot_.nv(); ++i) twice += robot_.armature[i] * v[i] * v[i];
    return {0.5 * twice};
  }

  Vector<T> center() const {
    const Vec3<T> com = origin() + com_;
    return {com.xyz.begin(), com.xyz.end()};
  }

  Matrix<T> center_jacobian() const {
    return by_coordinate(3, [&](int d) { return per_mass(columns_[d].linear); });
  }

  Vector<T> momentum() const {
    const Force<T> h = about_com(whole_.momentum, com_);
    return {h[0], h[1], h[2], h[3], h[4], h[5]};
  }

  Matrix<T> momentum_map() const {
    return by_coordinate(6, [&](int d) { return about_com(columns_[d], levers_[d]); });
  }

  /// A column is I S, and dI/dt S = B S - S x* momentum.
  Matrix<T> momentum_map_rate() const {
    return by_coordinate(6, [&](int d) {
      const Load<T>& load = load_of(d);
      const Motion<T>& S = s_.k.S[d];
      const Force<T> rate =
          load.B * S - cross(S, load.B.momentum) + load.I * cross(s_.V[robot_.skeleton.dofs[d].body], S);
      return about_moving_com(rate, columns_[d], levers_[d], whole_.momentum.linear);
    });
  }

  /// Rows of nv * nv values.
  Matrix<T> momentum_map_gradient() const {
    struct Pair {
      int j, k;
    };
    const std::vector<Dof>& dofs = robot_.skeleton.dofs;
    Matrix<T> gradient(6, robot_.nv() * robot_.nv());
    const auto add = [&](const std::vector<Pair>& pairs, auto change) {
      const auto changes = parallel_for<T>(pairs, change);
      for (std::size_t n = 0; n < pairs.size(); ++n) {
        for (int i = 0; i < 6; ++i)
          gradient(i, dofs[pairs[n].j].coordinate * robot_.nv() + dofs[pairs[n].k].coordinate) += changes[n][i];
      }
    };
    std::vector<Pair> carried, bent, apart;  // Whether k is at or above j, below it, or on another branch.
    for (int j = 0; j < robot_.dof_count(); ++j) {
      for (int k = 0; k < robot_.dof_count(); ++k)
        (moves(k, j) ? carried : moves(j, k) ? bent : apart).push_back({j, k});
    }
    const auto of_j = [](const auto& row, const auto& items) { return row.read([&](Pair p) { return items[p.j]; }); };
    const auto of_k = [](const auto& row, const auto& items) { return row.read([&](Pair p) { return items[p.k]; }); };
    const auto finish = [&](const auto& row, const Force<T>& rate) {
      const Vec3<T> lever = of_j(row, levers_);
      return about_moving_com(rate, of_j(row, columns_), lever, of_k(row, columns_).linear);
    };
    add(apart, [&](const auto& row) { return finish(row, {}); });
    add(carried, [&](const auto& row) { return finish(row, cross(of_k(row, s_.k.S), of_j(row, columns_))); });
    add(bent, [&](const auto& row) {
      const Inertia<T> I = row.read([&](Pair p) { return load_of(p.k).I; });
      const Motion<T> S_j = of_j(row, s_.k.S), S_k = of_k(row, s_.k.S);
      return finish(row, cross(S_k, I * S_j) - I * cross(S_k, S_j));
    });
    return gradient;
  }

 private:
  struct Totals {
    T mass{};
    Vec3<T> moment;
    Force<T> momentum;

    /// Of a load whose own origin lies at `offset`.
    static Totals of(const Load<T>& load, const Vec3<T>& offset) {
      return {load.I.mass, load.I.moment + load.I.mass * offset, Pose<T>{.position = offset} * load.B.momentum};
    }
    Totals operator+(const Totals& other) const {
      return {mass + other.mass, moment + other.moment, momentum + other.momentum};
    }
  };

  Vec3<T> origin() const { return of_body(s_.k.X_WA, robot_.skeleton.heaviest_base).position; }
  const Load<T>& load_of(int dof) const { return s_.subtree[robot_.skeleton.dofs[dof].body]; }
  Vec3<T> per_mass(const Vec3<T>& x) const { return (1 / whole_.mass) * x; }

  bool moves(int dof, int other) const {
    const Skeleton& skeleton = robot_.skeleton;
    return skeleton.is_in_subtree(skeleton.dofs[other].body, skeleton.dofs[dof].body);
  }

  static Force<T> about_com(const Force<T>& h, const Vec3<T>& lever) {
    return {{h.linear, h.angular - cross(lever, h.linear)}};
  }

  /// The rate of `about_com(h)`, when h changes at `rate` and the whole robot has this linear momentum.
  Force<T> about_moving_com(const Force<T>& rate, const Force<T>& h, const Vec3<T>& lever,
                            const Vec3<T>& linear_momentum) const {
    return about_com(rate, lever) + Force<T>{{{}, cross(h.linear, per_mass(linear_momentum))}};
  }

  template <class ColumnOf>
  Matrix<T> by_coordinate(int rows, ColumnOf column_of) const {
    Matrix<T> matrix(rows, robot_.nv());
    for (int d = 0; d < robot_.dof_count(); ++d) {
      const auto column = column_of(d);
      for (int i = 0; i < rows; ++i) matrix(i, robot_.skeleton.dofs[d].coordinate) += column[i];
    }
    return matrix;
  }

  const Robot<T>& robot_;
  Sensitivity<T> s_;
  Totals whole_;
  Vec3<T> com_;
  std::vector<Force<T>> columns_;  ///< By dof: the momentum for a unit rate.
  std::vector<Vec3<T>> levers_;    ///< By dof: the centre of mass, from the point that its momenta are about.
};

}  // namespace dynjit::algo
