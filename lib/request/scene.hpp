// The robot as a simulation sees it.
#pragma once

#include <memory>

#include "algorithms/skeleton.hpp"

namespace dynjit::request {

/// A skeleton whose tree has the damping that simulation uses, no smooth friction, and a complete scene.
/// Throws if the scene has something that is not modelled, or if a run-time parameter would not act as its name says.
std::shared_ptr<const algo::Skeleton> simulated(std::shared_ptr<const algo::Skeleton> skeleton,
                                                const std::vector<std::string>& parameters = {});

}  // namespace dynjit::request
