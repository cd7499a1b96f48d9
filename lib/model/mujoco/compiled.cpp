#include "model/mujoco/compiled.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "model/geometry.hpp"
#include "model/limits.hpp"
#include "support/names.hpp"

namespace dynjit::model {

CompiledModel::CompiledModel(const MujocoFields& fields, const Report& report)
    : fields_(fields), report_(report), names_(fields.names) {
  for (auto& [kind, names] : names_) {
    const std::set<std::string> taken(names.begin(), names.end());
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!names[i].empty()) continue;
      names[i] = fmt::format("{}#{}", kind, i);
      while (taken.contains(names[i])) names[i] += '_';
    }
  }
}

void CompiledModel::refuse(std::string_view field, std::string_view flaw) const {
  report_.refuse({}, "the compiled model's {} {}. Correct it, or compile the model again with MuJoCo 4.2", field, flaw);
}

const std::vector<double>& CompiledModel::array(std::string_view field) const {
  const auto found = fields_.numbers.find(field);
  if (found == fields_.numbers.end()) refuse(field, "is missing");
  return found->second;
}

int CompiledModel::width(std::string_view field, std::string_view count) const {
  return static_cast<int>(std::ssize(array(field)) / std::max(integer(count), 1));
}

double CompiledModel::number(std::string_view field, int index) const {
  const std::vector<double>& all = array(field);
  if (index < 0 || index >= std::ssize(all)) refuse(field, fmt::format("has no entry {}", index));
  if (!(std::abs(all[index]) <= kMaxMagnitude)) refuse(field, fmt::format("holds {} in entry {}", all[index], index));
  return all[index];
}

int CompiledModel::integer(std::string_view field, int index) const {
  const double value = number(field, index);
  if (value < std::numeric_limits<int>::min() || value > std::numeric_limits<int>::max()) {
    refuse(field, fmt::format("holds {}, which is out of range", value));
  }
  return static_cast<int>(value);
}

int CompiledModel::id(std::string_view field, int index, std::string_view count) const {
  const int value = integer(field, index);
  if (value < 0 || value >= integer(count))
    refuse(field, fmt::format("holds {}, but {} is {}", value, count, integer(count)));
  return value;
}

Placement CompiledModel::placement(const std::string& kind, int index) const {
  return placement_from_wxyz(values<4>(kind + "_quat", 4 * index), values<3>(kind + "_pos", 3 * index));
}

Softness CompiledModel::softness(std::string_view solref, std::string_view solimp, int index) const {
  return {values<2>(solref, 2 * index), values<5>(solimp, 5 * index)};
}

Range CompiledModel::range(std::string_view limited, std::string_view bounds, int index) const {
  if (!is_set(limited, index)) return {};
  // A bound may be infinite, which `number` would refuse.
  const std::vector<double>& all = array(bounds);
  const auto bound = [&](int i) { return i < std::ssize(all) && std::isinf(all[i]) ? all[i] : number(bounds, i); };
  return {bound(2 * index), bound(2 * index + 1)};
}

Mobility CompiledModel::mobility(int body) const {
  return {number("body_invweight0", 2 * body), number("body_invweight0", 2 * body + 1)};
}

int CompiledModel::integer_or(std::string_view field, int index, int otherwise) const {
  return has(field) ? integer(field, index) : otherwise;
}

bool CompiledModel::any_in_row(std::string_view field, int index, std::string_view count) const {
  if (!has(field)) return false;
  const int columns = width(field, count);
  for (int i = 0; i < columns; ++i) {
    if (is_set(field, index * columns + i)) return true;
  }
  return false;
}

bool CompiledModel::is(std::string_view field, int index, std::string_view enum_value) const {
  return has(enum_value) && integer(field, index) == integer(enum_value);
}

const std::string& CompiledModel::name(std::string_view kind, int index) const {
  const auto found = names_.find(kind);
  if (found == names_.end() || index < 0 || index >= std::ssize(found->second)) {
    refuse("list of names", fmt::format("has no {} {}", kind, index));
  }
  return found->second[index];
}

std::string CompiledModel::subject(std::string_view kind, int index) const {
  return fmt::format("{} {}", kind, in_quotes(name(kind, index)));
}

Placement placement_from_wxyz(const std::array<double, 4>& quaternion, const Point& position) {
  const auto [w, x, y, z] = quaternion;
  const double length = std::hypot(std::hypot(w, x), std::hypot(y, z));
  if (length == 0) return {.position = position};
  return placement_from({x / length, y / length, z / length, w / length}, position);
}

}  // namespace dynjit::model
