// What holds for the contact points of every pair. python/tests compares them with MuJoCo's, and rests shapes on them.
#include "algorithms/collision/touch.hpp"

#include <algorithm>

#include "backends/cpu/executor.hpp"
#include "ir/passes/differentiate.hpp"
#include "ir/passes/optimise.hpp"
#include "ir/trace/record.hpp"
#include "support/catch.hpp"
#include "support/kernel_runs.hpp"
#include "support/uniform.hpp"

namespace dynjit::testing::touching {
namespace {

using algo::Solid, algo::Touch, ir::Traced, model::Shape, spatial::Vec3;
using enum model::Shape;
using Mode = ir::Derivative::Mode;
using ShapePair = std::pair<Shape, Shape>;

constexpr std::array<ShapePair, 12> kPairs = {{{plane, sphere},
                                               {plane, capsule},
                                               {plane, ellipsoid},
                                               {plane, cylinder},
                                               {plane, box},
                                               {sphere, sphere},
                                               {sphere, capsule},
                                               {sphere, cylinder},
                                               {sphere, box},
                                               {capsule, capsule},
                                               {capsule, box},
                                               {box, box}}};

/// A placing is two solids, each a quaternion of any length with its scalar last, a position and a size.
constexpr int kPlacing = 20;

template <class T>
Solid<T> solid_at(const T* x) {
  return {{spatial::Quaternion<T>{{x[0], x[1], x[2]}, x[3]}.rotation(), {x[4], x[5], x[6]}}, {x[7], x[8], x[9]}};
}

template <class T>
std::vector<Touch<T>> points_at(ShapePair pair, const T* placing) {
  return algo::touches<T>(pair.first, pair.second, solid_at(placing), solid_at(placing + 10), 0);
}

/// The bound, and then each point's distance, position, normal and tangent.
template <class T>
std::vector<T> all_results(ShapePair pair, const T* placing) {
  std::vector<T> results = {algo::distance_bound(pair.first, pair.second, solid_at(placing), solid_at(placing + 10))};
  for (const Touch<T>& point : points_at(pair, placing)) {
    results.push_back(point.distance);
    for (const Vec3<T>& v : {point.position, point.normal, point.tangent})
      results.insert(results.end(), v.xyz.begin(), v.xyz.end());
  }
  return results;
}

/// The force and torque of a unit spring at each point. Unlike the points, they do not depend on which slot each has.
template <class T>
std::vector<T> spring_wrench(ShapePair pair, const T* placing) {
  Vec3<T> force, torque;
  for (const Touch<T>& point : points_at(pair, placing)) {
    const Vec3<T> push = ir::max(-point.distance, T(0)) * point.normal;
    force = force + push;
    torque = torque + cross(point.position, push);
  }
  return {force[0], force[1], force[2], torque[0], torque[1], torque[2]};
}

ir::Program program_of(ShapePair pair, std::vector<Traced> (*body)(ShapePair, const Traced*), std::int64_t width) {
  return ir::record({{"", {kPlacing}}}, {{"", {width}}}, {}, [&](const std::vector<ir::Series<Traced>>& in) {
    return std::vector<std::vector<Traced>>{body(pair, in[0].values.data())};
  });
}

Numbers run_in_f32(ir::Program program, const Arrays& inputs) {
  ir::optimise(program);
  Signature signature{"none", "touch", Dtype::f32};
  for (const ir::Array& array : program.arrays)
    (array.role == ir::Array::Role::input ? signature.inputs : signature.outputs).push_back({"", {array.width}});
  const AnyKernel kernel(cpu::prepare(signature, program, Executor::cpu()));
  return run_guarded(kernel, inputs, {.batch = std::ssize(inputs[0]) / kPlacing})[0];
}

ir::Program derivative_of(const ir::Program& program, Mode mode) {
  return ir::differentiate(program, {mode, {0}, {0}}, {});
}

Numbers random_placings(int count) {
  Uniform uniform(1);
  Numbers placings;
  for (int solid = 0; solid < 2 * count; ++solid) {
    for (const Numbers& part : {uniform(4, -1, 1), uniform(3, -0.2, 0.2), uniform(3, 0.03, 0.2)})
      placings.insert(placings.end(), part.begin(), part.end());
  }
  return rounded_to_float(placings);
}

/// Axes that are parallel, nearly parallel or at right angles, and centres, faces and edges that meet exactly.
Numbers degenerate_placings() {
  const Arrays turns = {{0, 0, 0, 1}, {1, 0, 0, 0}, {1, 1, 1, 1}, {0, 1, 0, 1}, {1e-7, 0, 0, 1}, {1e-18, 0, 1e-9, 1}};
  const Numbers steps = {0, 0.125, 0.25, -0.375};
  Numbers placings;
  for (const Numbers& turn : turns) {
    for (int place = 0; place < 64; ++place) {
      const Numbers first = {0, 0, 0, 1, 0, 0, 0, 0.125, 0.125, 0.125};
      const Numbers rest = {steps[place % 4], steps[place / 4 % 4], steps[place / 16], 0.125, 0.125, 0.125};
      for (const Numbers& part : {first, turn, rest}) placings.insert(placings.end(), part.begin(), part.end());
    }
  }
  return rounded_to_float(placings);
}

double least_distance(ShapePair pair, const double* placing) {
  return std::ranges::min(points_at(pair, placing), {}, &Touch<double>::distance).distance;
}

double distance_from_box(const Solid<double>& solid, const Vec3<double>& point) {
  return algo::touches<double>(sphere, box, {{.position = point}, {}}, solid, 0)[0].distance;
}

/// The widest gap between two boxes along one of their 15 axes, and that axis, from the first to the second.
std::pair<double, Vec3<double>> widest_gap(const Solid<double>& a, const Solid<double>& b) {
  std::vector<Vec3<double>> axes;
  for (int i = 0; i < 3; ++i) {
    axes.insert(axes.end(), {a.pose.rotation.column(i), b.pose.rotation.column(i)});
    for (int j = 0; j < 3; ++j) axes.push_back(cross(a.pose.rotation.column(i), b.pose.rotation.column(j)));
  }
  std::pair<double, Vec3<double>> widest{-algo::kFarAway, {}};
  for (Vec3<double> axis : axes) {
    axis = std::copysign(1 / std::sqrt(dot(axis, axis)), dot(axis, b.pose.position - a.pose.position)) * axis;
    double gap = dot(axis, b.pose.position - a.pose.position);
    for (const Solid<double>& solid : {a, b}) {
      for (int i = 0; i < 3; ++i) gap -= solid.size[i] * std::abs(dot(axis, solid.pose.rotation.column(i)));
    }
    if (gap > widest.first) widest = {gap, axis};
  }
  return widest;
}

TEST_CASE("in f32, every pair keeps its bound, its unit frames and finite derivatives", "[touch]") {
  Numbers placings = degenerate_placings();
  std::ranges::copy(random_placings(200), std::back_inserter(placings));
  const std::int64_t count = std::ssize(placings) / kPlacing;
  for (const ShapePair& pair : kPairs) {
    CAPTURE(pair.first, pair.second);
    const std::int64_t width = std::ssize(all_results(pair, placings.data()));
    const ir::Program program = program_of(pair, all_results, width);
    const Numbers results = run_in_f32(program, {placings});
    double bound_excess = -1, frame_error = 0;
    for (const double* row = results.data(); row != results.data() + results.size(); row += width) {
      for (const double* point = row + 1; point != row + width; point += 10) {
        const Vec3<double> normal{point[4], point[5], point[6]}, tangent{point[7], point[8], point[9]};
        bound_excess = std::max(bound_excess, row[0] - point[0]);
        frame_error = std::max({frame_error, std::abs(dot(normal, normal) - 1), std::abs(dot(tangent, tangent) - 1),
                                std::abs(dot(normal, tangent))});
      }
    }
    CHECK(bound_excess <= 0);
    CHECK(frame_error < 1e-5);

    const Numbers tangents = run_in_f32(derivative_of(program, Mode::forward), {placings, noise(count * kPlacing, 2)});
    const Numbers cotangents = run_in_f32(derivative_of(program, Mode::reverse), {placings, noise(count * width, 3)});
    for (const Numbers& values : {results, tangents, cotangents})
      CHECK(std::ranges::all_of(values, [](double x) { return std::isfinite(x); }));
  }
}

TEST_CASE("the bound is the least distance, but for a box with a capsule or a box", "[touch]") {
  const Numbers placings = random_placings(50);
  for (const ShapePair& pair : std::span(kPairs).first(10)) {
    CAPTURE(pair.first, pair.second);
    double error = 0;
    for (std::size_t at = 0; at < placings.size(); at += kPlacing) {
      const double bound = all_results(pair, &placings[at])[0];
      error = std::max(error, std::abs(least_distance(pair, &placings[at]) - bound - algo::kBoundSlack));
    }
    CHECK(error < 1e-9);
  }
}

TEST_CASE("derivatives are right where a shape lies flat or stands upright", "[touch]") {
  const std::vector<std::pair<ShapePair, Numbers>> cases = {
      {{plane, box}, {0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0.29, 0.1, 0.2, 0.3}},
      {{plane, cylinder}, {0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0.19, 0.1, 0.2, 0}},
      {{plane, cylinder}, {0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1e-7, 2e-7, 0, 1, 0, 0, 0.19, 0.1, 0.2, 0}},
      {{plane, cylinder}, {0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0.09, 0.1, 0.2, 0}},
      {{plane, capsule}, {0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0.09, 0.1, 0.2, 0}},
      {{plane, capsule}, {0, 0, 0, 1, 0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 0.29, 0.1, 0.2, 0}},
      {{sphere, cylinder}, {0, 0, 0, 1, 0, 0, 0.29, 0.1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0.1, 0.2, 0}},
      {{sphere, box}, {0, 0, 0, 1, 0, 0, 0.39, 0.1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0.1, 0.2, 0.3}},
      {{capsule, capsule}, {0, 0, 0, 1, 0, 0, 0, 0.1, 0.3, 0, 0, 0, 0, 1, 0.19, 0, 0, 0.1, 0.2, 0}},
      {{capsule, capsule}, {0, 0, 0, 1, 0, 0, 0, 0.1, 0.3, 0, 1, 1, 1, 1, 0, 0.19, 0, 0.1, 0.2, 0}},
      {{capsule, box}, {1, 1, 1, 1, 0, 0, 0.39, 0.1, 0.2, 0, 0, 0, 0, 1, 0, 0, 0, 0.4, 0.2, 0.3}},
      {{capsule, box}, {0, 0, 0, 1, 0, 0, 0.59, 0.1, 0.2, 0, 0, 0, 0, 1, 0, 0, 0, 0.4, 0.2, 0.3}},
      {{box, box}, {0, 0, 0, 1, 0, 0, 0, 0.4, 0.4, 0.1, 0, 0, 0, 1, 0, 0, 0.19, 0.1, 0.2, 0.1}},
      {{box, box}, {0, 0, 0, 1, 0, 0, 0, 0.1, 0.2, 0.1, 0, 0, 0, 1, 0, 0, 0.19, 0.4, 0.4, 0.1}}};
  const Numbers direction = noise(kPlacing, 4);
  for (const auto& [shapes, numbers] : cases) {
    const ShapePair pair = shapes;
    const Numbers placing = numbers;
    CAPTURE(pair.first, pair.second, placing);
    const Numbers ahead = spring_wrench(pair, plus(placing, direction, 1e-6).data());
    const Numbers change = plus(ahead, spring_wrench(pair, plus(placing, direction, -1e-6).data()), -1);
    const Numbers got =
        run_in_f32(derivative_of(program_of(pair, spring_wrench, 6), Mode::forward), {placing, direction});
    REQUIRE(dot(ahead, ahead) > 1e-5);
    CHECK(error_of(got, plus(Numbers(6), change, 0.5e6)) < 1e-4);
  }
}

TEST_CASE("boxes that overlap a little touch at that depth, at points on both", "[touch]") {
  constexpr double kDepth = 1e-3;
  const Numbers placings = random_placings(200);
  for (std::size_t at = 0; at < placings.size(); at += kPlacing) {
    const Solid<double> a = solid_at(&placings[at]);
    Solid<double> b = solid_at(&placings[at + 10]);
    b.pose.position = a.pose.position + 0.1 * (b.pose.position - a.pose.position);
    const auto [gap, axis] = widest_gap(a, b);
    b.pose.position = b.pose.position - (gap + kDepth) * axis;
    const std::vector<Touch<double>> points = algo::touches<double>(box, box, a, b, 0);
    const Touch<double> deepest = std::ranges::min(points, {}, &Touch<double>::distance);
    CHECK(std::abs(deepest.distance - widest_gap(a, b).first) < 1e-5);
    for (const Touch<double>& point : points) {
      if (point.distance > 0) continue;
      const Vec3<double> half = (point.distance / 2) * point.normal;
      CHECK(std::abs(distance_from_box(a, point.position - half)) < 1e-5);
      CHECK(std::abs(distance_from_box(b, point.position + half)) < 1e-5);
    }
  }
}

TEST_CASE("a capsule touches a box with its nearest ball, and leaves it by the shortest way", "[touch]") {
  const Numbers placings = random_placings(100);
  int outside = 0, inside = 0;
  for (std::size_t at = 0; at < placings.size(); at += kPlacing) {
    const Solid<double> a = solid_at(&placings[at]), b = solid_at(&placings[at + 10]);
    const double radius = a.size[0], got = least_distance({capsule, box}, &placings[at]);
    const double gap = widest_gap({a.pose, {0, 0, a.size[1]}}, b).first;
    if (gap < 0) {
      ++inside;
      CHECK(std::abs(got - (gap - radius)) < 1e-3);
    } else if (gap > radius / 4) {
      ++outside;
      const auto distance_at = [&](double place) {
        return distance_from_box(b, a.pose.position + place * a.pose.rotation.column(2));
      };
      double low = -a.size[1], high = a.size[1];
      while (high - low > 1e-8) {
        const double third = (high - low) / 3;
        if (distance_at(low + third) < distance_at(high - third)) {
          high -= third;
        } else {
          low += third;
        }
      }
      CHECK(std::abs(got - (distance_at(low) - radius)) < 1e-7);
    }
  }
  CHECK(std::min(inside, outside) > 10);
}

TEST_CASE("on level ground, normals and tangents are constants", "[touch]") {
  ir::Graph graph;
  const ir::Recording recording(graph);
  std::vector<Traced> numbers(10);
  for (int i = 0; i < 10; ++i) numbers[i] = Traced(graph.input(0, i));
  for (const Shape shape : {sphere, ellipsoid, cylinder, box}) {
    for (const Touch<Traced>& point : algo::touches<Traced>(plane, shape, {}, solid_at(numbers.data()), 0)) {
      for (int i = 0; i < 3; ++i) {
        CHECK(graph.is_constant(point.normal[i].value));
        CHECK(graph.is_constant(point.tangent[i].value));
      }
    }
  }
}

}  // namespace
}  // namespace dynjit::testing::touching
