// Which geoms make pairs. python/tests compares the parameters of the pairs with MuJoCo's.
#include "model/pairs.hpp"

#include "loading.hpp"

namespace dynjit::testing {
namespace {

using GeomPairs = std::set<std::pair<int, int>>;

/// A chain of three links. The second has two joints, and so a massless body above it.
struct PairedChain {
  PairedChain() {
    tree.bodies = {{.link = "a"}, {.parent = 0}, {.link = "b", .parent = 1}, {.link = "c", .parent = 2}};
    add(model::Shape::plane, model::kWorld);
    surfaces[0].robot = model::Surface::kScenery;
    for (const int body : {0, 2, 3}) add(model::Shape::sphere, body);
  }

  void add(model::Shape shape, int body) {
    const int index = static_cast<int>(scene.geoms.size());
    scene.geoms.push_back({.name = "g" + std::to_string(index), .shape = shape, .link = index, .body = body});
    surfaces.emplace_back();
  }

  GeomPairs pairs(const model::PairRules& rules = {}) {
    scene.pairs.clear();
    scene.unmodelled.clear();
    model::find_pairs(scene, tree, surfaces, rules, report);
    GeomPairs found;
    for (const model::Pair& pair : scene.pairs) CHECK(found.emplace(pair.first, pair.second).second);
    return found;
  }

  model::Tree tree;
  model::Scene scene;
  std::vector<model::Surface> surfaces;
  model::Report report{"chain"};
};

TEST_CASE_METHOD(PairedChain, "each filter removes its pairs, and a listed pair passes all but self_collision") {
  CHECK(pairs() == GeomPairs{{0, 1}, {0, 2}, {0, 3}, {1, 3}});
  CHECK(pairs({.filters_parents = false}) == GeomPairs{{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}});
  CHECK(pairs({.excluded_links = {{3, 1}}}) == GeomPairs{{0, 1}, {0, 2}, {0, 3}});
  surfaces[1].type = surfaces[1].affinity = 2;
  const std::vector<model::Pair> listed = {{.first = 1, .second = 2}, {.first = 3, .second = 0}};
  CHECK(pairs({.listed = listed}) == GeomPairs{{0, 2}, {0, 3}, {1, 2}});
  CHECK(pairs({.self_collision = false, .listed = listed}) == GeomPairs{{0, 2}, {0, 3}});
}

TEST_CASE_METHOD(PairedChain, "a pair of shapes that is not modelled is named, or skipped with a warning") {
  scene.geoms[1].shape = model::Shape::ellipsoid;
  pairs();
  REQUIRE(scene.unmodelled.size() == 1);
  CHECK_THAT(scene.unmodelled[0], ContainsSubstring("sphere-ellipsoid contact is not modelled ('g3' with 'g1')"));
  CHECK(pairs({.skips_unsupported = true}) == GeomPairs{{0, 1}, {0, 2}, {0, 3}});
  CHECK(scene.unmodelled.empty());
  CHECK(report.warnings().size() == 1);
}

TEST_CASE_METHOD(PairedChain, "pairs are refused just past their limit") {
  for (int n = 4; n < model::kMaxPairs; ++n) add(model::Shape::sphere, 2);
  const auto count = [&] {
    scene.pairs.clear();
    model::find_pairs(scene, tree, surfaces, {}, report);
    return std::ssize(scene.pairs);
  };
  CHECK(count() == model::kMaxPairs);
  add(model::Shape::sphere, 2);
  CHECK(count() == 0);
  REQUIRE(scene.unmodelled.size() == 1);
  CHECK_THAT(scene.unmodelled[0], ContainsSubstring("limit of 4096 pairs"));
}

}  // namespace
}  // namespace dynjit::testing
