#pragma once

#include "backends/cuda/kernel_source.hpp"
#include "dynjit/model.hpp"

namespace dynjit {

/// Checks the request, and traces nothing until the recipe is asked to generate.
cuda::Recipe make_recipe(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options);

}  // namespace dynjit
