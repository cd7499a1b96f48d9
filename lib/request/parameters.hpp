// The parameters that can be inputs of a kernel instead of constants.
#pragma once

#include <map>

#include "algorithms/arguments.hpp"
#include "algorithms/robot.hpp"
#include "ir/trace/scan.hpp"

namespace dynjit::request {

/// The bodies of these links, or all for none.
std::vector<int> bodies_of(const algo::Skeleton& skeleton, const std::vector<std::string>& links);

/// The frames of these links.
std::vector<algo::Frame> frames_of(const algo::Skeleton& skeleton, const std::vector<std::string>& links);

struct Parameter {
  ArrayInfo array;
  std::vector<double> values;  ///< The model's own.
  algo::Domain domain;
};

std::vector<Parameter> parameters_of(const algo::Skeleton& skeleton, const std::vector<int>& inertia_bodies);
Parameter find_parameter(const algo::Skeleton& skeleton, std::string_view name, const std::vector<int>& inertia_bodies);

/// The robot, with each parameter and `f_ext` taken from the input of that name if there is one.
template <class T>
algo::Robot<T> make_robot(const algo::Skeleton& skeleton, const algo::Settings& settings,
                          const std::vector<int>& inertia_bodies, const std::map<std::string, ir::Series<T>>& inputs);

}  // namespace dynjit::request
