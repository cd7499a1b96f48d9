#include "dynjit/gpu.hpp"

#include "api/model_state.hpp"
#include "api/recipe.hpp"
#include "backends/cuda/compile/ahead_of_time.hpp"
#include "backends/cuda/driver/diagnosis.hpp"
#include "backends/cuda/run/executor.hpp"
#include "backends/cuda/tune/tuner.hpp"

namespace dynjit::gpu {

CompileReport compile(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options,
                      std::string_view architecture) {
  return cuda::compile(make_recipe(model, algorithm, dtype, options), model.state().with_defaults(options),
                       architecture);
}

std::string cuda_source(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options,
                        std::string_view architecture) {
  return cuda::source_text(make_recipe(model, algorithm, dtype, options), model.state().with_defaults(options),
                           architecture);
}

TuneResult tune(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options,
                const TuneOptions& tuning) {
  const int device = model.state().with_defaults(options).executor.device;
  return cuda::tune(make_recipe(model, algorithm, dtype, options), device, options.gpu, tuning);
}

Diagnosis diagnose() { return cuda::diagnose(); }

void release_unused() { cuda::release_unused(); }

}  // namespace dynjit::gpu
