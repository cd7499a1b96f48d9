#include "backends/cuda/codegen/reduction.hpp"

#include "backends/cuda/codegen/text.hpp"

namespace dynjit::cuda {

void add_second_stage(const Signature& signature, KernelSource& source) {
  if (!signature.has_reduction()) return;
  source.text.append("\n").append(embedded_source("reduction.cuh"));
  source.launch.reduction_entry = kReductionEntry;
}

}  // namespace dynjit::cuda
