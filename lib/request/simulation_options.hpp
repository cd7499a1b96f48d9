#pragma once

#include "request/request.hpp"

namespace dynjit::request {

/// Throws if the options of a simulation are out of range, or are given to an algorithm that would not heed them.
void check_simulation_request(const KernelOptions& options, const Request& request);

}  // namespace dynjit::request
