// From an optimised program to CUDA source.
#pragma once

#include "backends/cuda/kernel_source.hpp"
#include "ir/trace/program.hpp"

namespace dynjit::cuda {

inline constexpr ir::TraceOptions kTraceOptions{.unroll_limit = 1500, .strands = true};

KernelSource generate_kernel(const Signature& signature, const ir::Program& program, const Layout& layout);

struct InlineFunction {
  Signature signature;
  ir::Program program;
};

/// A header of device functions, all of one precision.
std::string generate_header(const std::vector<InlineFunction>& functions);

/// Of all the sources that decide what is generated, taken at build time.
std::string_view generator_digest();

/// The algorithm's name as an identifier.
std::string identifier_of(const Signature& signature);

}  // namespace dynjit::cuda
