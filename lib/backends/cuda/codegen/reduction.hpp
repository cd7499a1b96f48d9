#pragma once

#include "backends/cuda/kernel_source.hpp"

namespace dynjit::cuda {

/// If an output has a reduction, adds the kernel of the second stage to a source that defines `real`. Both kernels are
/// then one module, which is cached and bundled as a whole.
void add_second_stage(const Signature& signature, KernelSource& source);

}  // namespace dynjit::cuda
