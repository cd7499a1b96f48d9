// Checked access to the fields of a compiled model. A user may have edited them, so no index or number is trusted.
#pragma once

#include "dynjit/mujoco_fields.hpp"
#include "model/report.hpp"
#include "model/scene.hpp"

namespace dynjit::model {

class CompiledModel {
 public:
  CompiledModel(const MujocoFields& fields, const Report& report);

  /// One value of an array, counted through its rows.
  double number(std::string_view field, int index = 0) const;
  int integer(std::string_view field, int index = 0) const;
  bool is_set(std::string_view field, int index) const { return number(field, index) != 0; }
  /// An integer that must lie below the size named `count`, such as "nbody".
  int id(std::string_view field, int index, std::string_view count) const;

  /// The first N values in a row of an array that has `count` rows, however wide this release makes them.
  template <std::size_t N>
  std::array<double, N> row(std::string_view field, int index, std::string_view count) const {
    return values<N>(field, index * width(field, count));
  }
  template <std::size_t N>
  std::array<double, N> values(std::string_view field, int first) const {
    std::array<double, N> result{};
    for (std::size_t i = 0; i < N; ++i) result[i] = number(field, first + static_cast<int>(i));
    return result;
  }
  /// From the arrays `kind`_pos and `kind`_quat.
  Placement placement(const std::string& kind, int index) const;
  Softness softness(std::string_view solref, std::string_view solimp, int index) const;
  /// Unbounded unless `limited` is set.
  Range range(std::string_view limited, std::string_view bounds, int index) const;
  Mobility mobility(int body) const;

  /// Some releases lack some fields and enum values. A feature that is lacking is not in use.
  bool has(std::string_view field) const { return fields_.numbers.contains(field); }
  int integer_or(std::string_view field, int index, int otherwise) const;
  bool any_in_row(std::string_view field, int index, std::string_view count) const;
  bool is(std::string_view field, int index, std::string_view enum_value) const;
  bool disables(std::string_view flag) const { return (integer("opt.disableflags") & integer_or(flag, 0, 0)) != 0; }
  /// Whether constraints are on, and so are those of the kind that `flag` would disable.
  bool constrains(std::string_view flag) const { return !disables("mjDSBL_CONSTRAINT") && !disables(flag); }

  /// An object with no name is called by its kind and number, such as "body#3".
  const std::string& name(std::string_view kind, int index) const;
  /// Such as "joint 'knee'".
  std::string subject(std::string_view kind, int index) const;

  [[noreturn]] void refuse(std::string_view field, std::string_view flaw) const;

 private:
  const std::vector<double>& array(std::string_view field) const;
  int width(std::string_view field, std::string_view count) const;

  const MujocoFields& fields_;
  const Report& report_;
  decltype(MujocoFields::names) names_;
};

/// The quaternion is wxyz, of any length. Zero is no turn.
Placement placement_from_wxyz(const std::array<double, 4>& quaternion, const Point& position);

}  // namespace dynjit::model
