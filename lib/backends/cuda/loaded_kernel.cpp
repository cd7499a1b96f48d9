#include "backends/cuda/loaded_kernel.hpp"

#include <algorithm>

#include "backends/cuda/layout.hpp"
#include "dynjit/kernel.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"

namespace dynjit::cuda {
namespace {

const std::string& image_for(const Binary& binary, const Device& device) {
  return cubin_runs_on(binary.architecture, device.architecture.number) ? binary.cubin : binary.ptx;
}

}  // namespace

Target target_of(const Device& device) { return {device.architecture, device.driver_version}; }

std::shared_ptr<const LoadedKernel> LoadedKernel::load(const SharedContext& context, const Recipe& recipe,
                                                       const Variant& variant) {
  if (std::max(recipe.signature.inputs.size(), recipe.signature.outputs.size()) > kMaxArrays) {
    fail(Code::limit_exceeded, "{} has more than {} inputs or outputs; compile its parts apart",
         recipe.signature.algorithm, kMaxArrays);
  }
  try {
    return std::make_shared<LoadedKernel>(context, variant);
  } catch (const BadImage& error) {
    if (!variant.cache_hit) throw;
    log(LogLevel::warning, "compiling {} again, since the driver refused the cached kernel: {}",
        recipe.signature.algorithm, error.what());
    return std::make_shared<LoadedKernel>(context, recompile(recipe, target_of(context->device()), variant.layout));
  }
}

LoadedKernel::LoadedKernel(const SharedContext& context, const Variant& variant)
    : layout_(variant.layout), launch_(variant.launch), module_(context, image_for(variant.binary, context->device())) {
  const Driver& cu = driver();
  cu.module_function(&function_, module_.get(), launch_.entry.c_str());  // Lazy loading ends here, not in a launch.
  cu.set_function_attribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                            static_cast<int>(launch_.shared_bytes));
  cu.function_attribute(&most_threads_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function_);
  most_threads_ = std::min(most_threads_, launch_bound(layout_.tier));
}

int LoadedKernel::resident_blocks(int block_size) const {
  if (block_size < kWarpSize || block_size > most_threads_) return 0;
  int blocks = 0;
  driver().resident_blocks(&blocks, function_, block_size, launch_.shared_bytes);
  return blocks;
}

int LoadedKernel::default_block_size() const {
  return cuda::default_block_size(launch_, most_threads_, [this](int size) { return resident_blocks(size); });
}

}  // namespace dynjit::cuda
