#include "dynjit/gpu.hpp"

#include "api/model_state.hpp"
#include "api/recipe.hpp"
#include "backends/cuda/codegen/generate.hpp"
#include "backends/cuda/compile/ahead_of_time.hpp"
#include "backends/cuda/driver/diagnosis.hpp"
#include "backends/cuda/run/executor.hpp"
#include "backends/cuda/tune/tuner.hpp"
#include "dynjit/function.hpp"

namespace dynjit::gpu {

CompileReport compile(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options,
                      std::string_view architecture) {
  return cuda::compile(Source(model, algorithm, dtype, options).recipe(), model.state().with_defaults(options),
                       architecture);
}

std::string cuda_source(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options,
                        std::string_view architecture) {
  return cuda::source_text(Source(model, algorithm, dtype, options).recipe(), model.state().with_defaults(options),
                           architecture);
}

TuneResult tune(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options,
                const TuneOptions& tuning) {
  const int device = model.state().with_defaults(options).executor.device;
  return cuda::tune(Source(model, algorithm, dtype, options).recipe(), device, options.gpu, tuning);
}

std::string cuda_header(const Model& model, const std::vector<std::string>& algorithms, Dtype dtype,
                        const KernelOptions& options) {
  if (algorithms.empty()) fail(Code::invalid_argument, "a header needs at least one algorithm");
  std::vector<cuda::InlineFunction> functions;
  for (const std::string& algorithm : algorithms) {
    const Source source(model, algorithm, dtype, options);
    const auto is_same = [&](const cuda::InlineFunction& earlier) {
      return earlier.signature.algorithm == source.signature.algorithm;
    };
    if (std::none_of(functions.begin(), functions.end(), is_same))
      functions.push_back({source.signature, source.program(cuda::kTraceOptions)});
  }
  return cuda::generate_header(functions);
}

CompileReport compile(const Function& function, Dtype dtype, const KernelOptions& options,
                      std::string_view architecture) {
  return cuda::compile(Source(function, dtype).recipe(), options, architecture);
}

std::string cuda_source(const Function& function, Dtype dtype, const KernelOptions& options,
                        std::string_view architecture) {
  return cuda::source_text(Source(function, dtype).recipe(), options, architecture);
}

std::string cuda_header(const Function& function, Dtype dtype) {
  const Source source(function, dtype);
  if (source.signature.has_reduction()) {
    fail(Code::unsupported,
         "{} reduces over the batch, but a header's functions see one sample; use its `per_sample()` form",
         function.name());
  }
  return cuda::generate_header({{source.signature.numbered(), source.program(cuda::kTraceOptions)}});
}

TuneResult tune(const Function& function, Dtype dtype, const KernelOptions& options, const TuneOptions& tuning) {
  return cuda::tune(Source(function, dtype).recipe(), options.executor.device, options.gpu, tuning);
}

Diagnosis diagnose() { return cuda::diagnose(); }

void release_unused() { cuda::release_unused(); }

}  // namespace dynjit::gpu
