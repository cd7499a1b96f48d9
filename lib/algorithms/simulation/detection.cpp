#include "algorithms/simulation/detection.hpp"

#include <map>
#include <set>
#include <utility>

namespace dynjit::algo::simulation {
namespace {

/// Pairs are unrolled while their Jacobians have at most this many columns together. Past that, a list is quicker.
constexpr std::size_t kMostUnrolledColumns = 160;
/// A list that also holds pairs between limbs costs several times as much a turn, so more of the ground's stay out.
constexpr std::size_t kMostUnrolledColumnsBesideList = 1000;

struct ListedTouch {
  Touch<Traced> touch;
  Traced pair;
};

/// What finding the points of a listed pair starts from: indices, and the margin.
struct Candidate {
  Traced pair, first, second, margin;
};

Traced pairwise_sum(std::span<const Traced> terms) {
  if (terms.size() == 1) return terms[0];
  const Traced first = pairwise_sum(terms.first(terms.size() / 2));
  return first + pairwise_sum(terms.subspan(terms.size() / 2));
}

class Detection {
 public:
  Detection(const Plant& plant, const Posture& posture, const Values& v)
      : plant_(plant), scene_(plant.scene()), posture_(posture), v_(v) {
    for (const model::Geom& geom : scene_.geoms) {
      enter_limb_of(geom.body);
      solids_.push_back({posture.pose_of({.body = geom.body, .placement = geom.placement}),
                         {geom.size[0], geom.size[1], geom.size[2]}});
    }
  }

  Contacts run() && {
    std::vector<model::Pair> unrolled;
    for (const model::Pair& pair : scene_.pairs) (kind_of(pair).first == Shape::plane ? unrolled : listed_).push_back(pair);
    if (fit_unrolled(scene_.pairs, kMostUnrolledColumns)) {
      unrolled = scene_.pairs;
      listed_.clear();
    } else if (listed_.empty() || !fit_unrolled(unrolled, kMostUnrolledColumnsBesideList)) {
      unrolled.clear();
      listed_ = scene_.pairs;
    }

    for (const model::Pair& pair : unrolled) {
      enter_limb_of(std::max(scene_.geoms[pair.first].body, scene_.geoms[pair.second].body));
      const PairTerms terms(plant_, pair);
      for (const Touch<Traced>& touch : points_of(pair))
        found_.constraints.add_unrolled(contact_constraint(plant_, posture_, v_, touch, terms, pair.dimension));
    }
    enter_limb_of(kWorld);
    if (!listed_.empty()) list_contacts();
    return std::move(found_);
  }

 private:
  using Kind = std::pair<Shape, Shape>;

  void enter_limb_of(int body) const { ir::enter_strand<Traced>(body == kWorld ? 0 : plant_.skeleton().bodies[body].limb); }

  Kind kind_of(const model::Pair& pair) const {
    return {scene_.geoms[pair.first].shape, scene_.geoms[pair.second].shape};
  }

  std::vector<Touch<Traced>> points_of(const model::Pair& pair) const {
    const auto [first, second] = kind_of(pair);
    return touches<Traced>(first, second, solids_[pair.first], solids_[pair.second], pair.margin);
  }

  std::size_t point_count(const model::Pair& pair) const {
    const auto [first, second] = kind_of(pair);
    const Solid<double> any{.size = {1, 1, 1}};
    return touches<double>(first, second, any, any, 0).size();
  }

  bool fit_unrolled(const std::vector<model::Pair>& pairs, std::size_t most_columns) const {
    std::size_t points = 0, columns = 0;
    for (const model::Pair& pair : pairs) {
      points += point_count(pair);
      columns += point_count(pair) * coordinates_between(plant_.skeleton(), pair).size();
    }
    return columns <= most_columns && std::cmp_less_equal(points, plant_.options().max_contacts);
  }

  void list_contacts() {
    std::map<Kind, std::vector<int>> by_kind;
    std::set<std::vector<int>> couplings;
    std::vector<PairTerms> terms;
    std::int64_t points = 0;
    int dimension = 1;
    for (const model::Pair& pair : listed_) {
      by_kind[kind_of(pair)].push_back(static_cast<int>(terms.size()));
      couplings.insert(coordinates_between(plant_.skeleton(), pair));
      terms.emplace_back(plant_, pair);
      points += static_cast<std::int64_t>(point_count(pair));
      dimension = std::max(dimension, pair.dimension);
    }
    found_.couplings.assign(couplings.begin(), couplings.end());

    ir::Pile<ListedTouch> touching(std::min<std::int64_t>(points, plant_.options().max_contacts));
    for (const auto& [kind, pairs] : by_kind) list_touches(kind, pairs, touching);
    found_.all_fit = less_equal(touching.count, static_cast<double>(touching.capacity));

    const ir::Lookup<PairTerms> terms_of(std::move(terms));
    found_.constraints.tabulate(touching.count, touching.capacity, {}, [&](Traced turn) {
      const auto [touch, pair] = touching[turn];
      return contact_constraint(plant_, posture_, v_, touch, terms_of[pair], dimension);
    });
  }

  /// By pair, how many of the pairs up to it and with it are near enough to touch.
  Values count_near(Kind kind, const std::vector<int>& pairs) const {
    Values counts = parallel_for<Traced>(pairs, [&](const auto& row) {
      const Solid<Traced> a = row.read([&](int p) { return solids_[listed_[p].first]; });
      const Solid<Traced> b = row.read([&](int p) { return solids_[listed_[p].second]; });
      const Traced margin = row.read([&](int p) { return Traced(listed_[p].margin); });
      return less(distance_bound(kind.first, kind.second, a, b), margin);
    });
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    return counts;
  }

  /// Each turn takes the sample's next near pair.
  void list_touches(Kind kind, const std::vector<int>& pairs, ir::Pile<ListedTouch>& touching) const {
    std::array<std::vector<Solid<Traced>>, 2> sides;
    std::array<std::map<int, int>, 2> places;
    const auto place_of = [&](int side, int geom) {
      const auto [entry, is_new] = places[side].try_emplace(geom, sides[side].size());
      if (is_new) sides[side].push_back(solids_[geom]);
      return Traced(entry->second);
    };
    std::vector<Candidate> all;
    all.reserve(pairs.size());
    for (const int p : pairs)
      all.push_back({p, place_of(0, listed_[p].first), place_of(1, listed_[p].second), listed_[p].margin});
    const ir::Lookup<Candidate> candidates(std::move(all));
    const ir::Lookup<Solid<Traced>> firsts(sides[0]), seconds(sides[1]);

    const Values counts = count_near(kind, pairs);
    ir::repeat(counts.back(), std::ssize(pairs), Variables::of(touching.count), [&](Traced turn) {
      Values are_before;
      for (const Traced count : counts) are_before.push_back(less_equal(count, turn));
      const Candidate near = candidates[pairwise_sum(are_before)];
      const Solid<Traced> a = firsts[near.first], b = seconds[near.second];
      for (const Touch<Traced>& touch : touches(kind.first, kind.second, a, b, near.margin))
        touching.add_if(touch.distance < near.margin, {touch, near.pair});
    });
  }

  const Plant& plant_;
  const model::Scene& scene_;
  const Posture& posture_;
  const Values& v_;
  std::vector<Solid<Traced>> solids_;  ///< By geom.
  std::vector<model::Pair> listed_;
  Contacts found_;
};

}  // namespace

Contacts find_contacts(const Plant& plant, const Posture& posture, const Values& v) {
  return Detection(plant, posture, v).run();
}

}  // namespace dynjit::algo::simulation
