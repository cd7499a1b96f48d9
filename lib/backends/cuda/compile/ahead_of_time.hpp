// Compiling and printing kernels, which needs no GPU. See `gpu::compile` and `gpu::cuda_source`.
#pragma once

#include "backends/cuda/kernel_source.hpp"
#include "dynjit/gpu.hpp"

namespace dynjit::cuda {

gpu::CompileReport compile(const Recipe& recipe, const KernelOptions& options, std::string_view architecture);
std::string source_text(const Recipe& recipe, const KernelOptions& options, std::string_view architecture);

}  // namespace dynjit::cuda
