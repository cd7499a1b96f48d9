// Seeded robots for property tests and benchmarks. A seed gives the same text on every machine.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace dynjit::testing {

struct RandomRobotOptions {
  int joints = 8;  ///< Fixed and mimic ones included. The first always moves.
  /// Dealt out in shuffled rounds, so that every entry appears once there are enough joints.
  std::vector<std::string> types = {"revolute", "revolute", "continuous", "prismatic",
                                    "fixed",    "planar",   "spherical",  "floating"};
  double mimic_share = 0.25;  ///< The chance that a one-coordinate joint follows another.
  double branching = 0.3;     ///< The chance that a link hangs from a random earlier one, not from the last.
};

/// Writes links "link0" (the root) to "linkN", each compact and of about 1 kg so that M is well conditioned.
class RandomRobotWriter {
 public:
  explicit RandomRobotWriter(std::uint64_t seed) : engine_(seed) { add_link(); }

  // The standard distributions differ between libraries; the engine does not.
  double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(engine_() >> 11) * 0x1p-53;
  }
  bool chance(double probability) { return uniform(0, 1) < probability; }
  int below(int count) { return static_cast<int>(engine_() % static_cast<std::uint64_t>(count)); }

  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (int i = static_cast<int>(items.size()); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

  /// Adds a link below link number `parent`, and returns its number. `leader` is the name of a joint to mimic.
  int add_joint(const std::string& name, const std::string& type, int parent, bool is_aligned,
                const std::string& leader = "") {
    text_ += "  <joint name=\"" + name + "\" type=\"" + type + "\">\n    <parent link=\"link" + std::to_string(parent) +
             "\"/><child link=\"link" + std::to_string(links_) + "\"/>\n    ";
    add_origin(0.2, is_aligned);
    std::array<double, 3> axis = {};
    if (!is_aligned) axis = {uniform(-1, 1), uniform(-1, 1), uniform(-1, 1)};
    const double sign = chance(0.25) ? -1 : 1;
    axis[below(3)] = sign;
    text_ += "<axis" + attribute("xyz", {axis[0], axis[1], axis[2]}) + "/>\n    ";
    text_ += R"(<limit lower="-3" upper="3" effort="50" velocity="5"/><dynamics)";
    text_ += attribute("damping", {uniform(0, 0.5)});
    text_ += attribute("friction", {uniform(0, 0.3)}) + "/>\n";
    if (!leader.empty()) {
      const double size = uniform(0.4, 1.2);
      text_ += "    <mimic joint=\"" + leader + '"' + attribute("multiplier", {chance(0.5) ? size : -size});
      text_ += attribute("offset", {uniform(-0.3, 0.3)}) + "/>\n";
    }
    text_ += "  </joint>\n";
    return add_link();
  }

  std::string urdf(const std::string& name) const { return "<robot name=\"" + name + "\">\n" + text_ + "</robot>\n"; }

 private:
  static std::string attribute(std::string_view name, std::initializer_list<double> values) {
    std::string text = ' ' + std::string(name) + "=\"";
    for (const double value : values) {
      std::array<char, 32> digits{};
      text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr) += ' ';
    }
    text.back() = '"';
    return text;
  }

  /// An aligned origin turns by right angles, as most real ones do, which exercises constant folding.
  void add_origin(double reach, bool is_aligned) {
    const auto offset = [&] { return is_aligned && chance(0.4) ? 0.0 : uniform(-reach, reach); };
    const auto angle = [&] { return is_aligned ? (below(4) - 1) * std::acos(0.0) : uniform(-3, 3); };
    text_ += "<origin" + attribute("xyz", {offset(), offset(), offset()});
    text_ += attribute("rpy", {angle(), angle(), angle()}) + "/>";
  }

  int add_link() {
    const double mass = uniform(0.7, 1.6);
    text_ += "  <link name=\"link" + std::to_string(links_) + "\"><inertial>\n    ";
    add_origin(0.08, chance(0.5));
    text_ += "<mass" + attribute("value", {mass}) + "/>\n    <inertia";
    for (const char* name : {"ixx", "iyy", "izz"}) text_ += attribute(name, {mass * uniform(0.04, 0.06)});
    for (const char* name : {"ixy", "ixz", "iyz"}) text_ += attribute(name, {mass * uniform(-0.003, 0.003)});
    text_ += "/>\n  </inertial></link>\n";
    return links_++;
  }

  std::mt19937_64 engine_;
  std::string text_;
  int links_ = 0;
};

/// A random tree. Joint names are shuffled, so file order is not tree order, and a follower may precede its leader.
inline std::string random_urdf(std::uint64_t seed, const RandomRobotOptions& options = {}) {
  RandomRobotWriter writer(seed);
  std::vector<std::string> names;
  std::vector<std::string> types;
  std::vector<std::string> deck;
  for (int j = 0; j < options.joints; ++j) {
    if (deck.empty()) writer.shuffle(deck = options.types);
    names.push_back("joint" + std::to_string(j));
    types.push_back(deck.back());
    deck.pop_back();
  }
  writer.shuffle(names);
  const auto moving = std::find_if(types.begin(), types.end(), [](const std::string& type) { return type != "fixed"; });
  if (moving != types.end()) std::iter_swap(types.begin(), moving);

  // Following only joints that come earlier in a random order makes chains, and no cycle.
  std::vector<int> scalars;
  for (int j = 0; j < options.joints; ++j) {
    if (types[j] == "revolute" || types[j] == "continuous" || types[j] == "prismatic") scalars.push_back(j);
  }
  writer.shuffle(scalars);
  std::vector<std::string> leaders(names.size());
  for (int i = 1; i < static_cast<int>(scalars.size()); ++i) {
    if (writer.chance(options.mimic_share)) leaders[scalars[i]] = names[scalars[writer.below(i)]];
  }

  for (int j = 0; j < options.joints; ++j) {
    const int parent = writer.chance(options.branching) ? writer.below(j + 1) : j;
    writer.add_joint(names[j], types[j], parent, writer.chance(0.5), leaders[j]);
  }
  return writer.urdf("random");
}

/// A robot of limbs of seven hinges, three to the root and three to the end of each limb, so depth grows as
/// log(hinges).
inline std::string branching_urdf(int hinges, std::uint64_t seed = 1) {
  constexpr int kLimbLength = 7;
  constexpr int kLimbsPerFork = 3;
  RandomRobotWriter writer(seed);
  for (int j = 0; j < hinges; ++j) {
    const int parent = j % kLimbLength == 0 ? j / kLimbLength / kLimbsPerFork * kLimbLength : j;
    writer.add_joint("joint" + std::to_string(j), "revolute", parent, /*is_aligned=*/true);
  }
  return writer.urdf("branching" + std::to_string(hinges));
}

}  // namespace dynjit::testing
