#include "backends/cuda/run/loaded_kernel.hpp"

#include <algorithm>

#include "backends/cuda/compile/layout.hpp"
#include "dynjit/kernel.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"

namespace dynjit::cuda {
namespace {

using SharedKernel = std::shared_ptr<const LoadedKernel>;

/// From the cubin if it is for this GPU, else from the PTX.
SharedKernel load_best_image(const SharedContext& context, const Variant& variant) {
  const Binary& binary = variant.binary;
  const bool cubin = takes_cubin(target_of(context->device()), binary);
  return std::make_shared<LoadedKernel>(context, variant, cubin ? binary.cubin : binary.ptx);
}

/// The last resort once the driver has refused a variant's best image. It throws `refusal` if it has nothing to add.
SharedKernel load_ptx_instead(const SharedContext& context, const Variant& variant, const Error& refusal) {
  const Target target = target_of(context->device());
  if (takes_cubin(target, variant.binary) && takes_ptx(target, variant.binary)) {
    try {
      SharedKernel kernel = std::make_shared<LoadedKernel>(context, variant, variant.binary.ptx);
      log(LogLevel::warning, "{} runs from its PTX: {}", variant.launch.entry, refusal.what());
      return kernel;
    } catch (const BadImage& error) {
      log(LogLevel::info, "the driver refused the PTX of {} too: {}", variant.launch.entry, error.what());
    }
  }
  throw Error(refusal.code(), refusal.what());
}

/// Compiling again comes before the PTX, since it also mends the cache.
SharedKernel load_refused(const SharedContext& context, const Recipe& recipe, const Variant& variant,
                          const Error& refusal) {
  if (!variant.cache_hit) return load_ptx_instead(context, variant, refusal);
  Variant fresh;
  try {
    fresh = recompile(recipe, target_of(context->device()), variant.layout);
  } catch (const Error& error) {
    if (error.code() != Code::unavailable) throw;
    const std::string message = fmt::format("the driver refused the cached {} ({}), and it cannot be compiled: {}",
                                            recipe.signature.name(), refusal.what(), error.what());
    return load_ptx_instead(context, variant, Error(Code::unavailable, message));
  }
  log(LogLevel::warning, "compiled {} again, since the driver refused the cached kernel: {}", recipe.signature.name(),
      refusal.what());
  return LoadedKernel::load(context, recipe, fresh);
}

}  // namespace

Target target_of(const Device& device) { return {device.architecture, device.driver_version}; }

std::shared_ptr<const LoadedKernel> LoadedKernel::load(const SharedContext& context, const Recipe& recipe,
                                                       const Variant& variant) {
  if (std::max(recipe.signature.inputs.size(), recipe.signature.outputs.size()) > kMaxArrays) {
    fail(Code::limit_exceeded, "{} has more than {} inputs or outputs; compile its parts apart",
         recipe.signature.name(), kMaxArrays);
  }
  try {
    return load_best_image(context, variant);
  } catch (const BadImage& refusal) {
    return load_refused(context, recipe, variant, refusal);
  }
}

LoadedKernel::LoadedKernel(const SharedContext& context, const Variant& variant, const std::string& image)
    : layout_(variant.layout),
      launch_(variant.launch),
      fingerprint_(Hasher()
                       .add(Hash::of(image), launch_.samples_per_block, launch_.shared_bytes, launch_.workspace_bytes,
                            launch_.workspace_per_size)
                       .hash()),
      module_(context, image) {
  const Driver& cu = driver();
  cu.module_function(&function_, module_.get(), launch_.entry.c_str());  // Lazy loading ends here, not in a launch.
  if (!launch_.reduction_entry.empty())
    cu.module_function(&reduction_function_, module_.get(), launch_.reduction_entry.c_str());
  cu.set_function_attribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                            static_cast<int>(launch_.shared_bytes));
  cu.function_attribute(&most_threads_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function_);
  most_threads_ = std::min(most_threads_, launch_bound(layout_.tier));
  int stack_bytes = 0;
  cu.function_attribute(&stack_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function_);
  context->reserve_stack(stack_bytes);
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
