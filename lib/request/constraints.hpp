// The option `constraints`, checked and resolved against the robot.
#pragma once

#include "request/request.hpp"

namespace dynjit::request {

/// Throws if a constraint or an option of theirs makes no sense, or if the request would not heed it.
std::vector<algo::RigidConstraint> constraints_of(const KernelOptions& options, const Request& request);

}  // namespace dynjit::request
