#include "api/recipe.hpp"

#include "api/model_state.hpp"
#include "backends/cuda/codegen/generate.hpp"
#include "dynjit/gpu.hpp"
#include "support/fail.hpp"

namespace dynjit {

Signature signature_of(const request::Request& request, Dtype dtype) {
  return {request.skeleton->tree.name,
          request.name,
          dtype,
          request.inputs,
          request.outputs,
          Hasher().add(request.identity(), dtype).hash()};
}

ir::Program program_of(const request::Request& request, ir::TraceOptions options) {
  ir::Program program = request::trace(request, options);
  ir::optimise(program);
  return program;
}

cuda::Recipe make_recipe(const Model& model, std::string_view algorithm, Dtype dtype, const KernelOptions& options) {
  const request::Request request = model.state().request(algorithm, options);
  const Signature signature = signature_of(request, dtype);
  // Tracing again for each layout costs little beside NVRTC, and no kernel has to keep its graph.
  return {signature, Hash::of(cuda::generator_digest()), [request, signature](const cuda::Layout& layout) {
            return cuda::generate_kernel(signature, program_of(request, cuda::kTraceOptions), layout);
          }};
}

std::string gpu::cuda_header(const Model& model, const std::vector<std::string>& algorithms, Dtype dtype,
                             const KernelOptions& options) {
  if (algorithms.empty()) fail(Code::invalid_argument, "a header needs at least one algorithm");
  std::vector<cuda::InlineFunction> functions;
  for (const std::string& algorithm : algorithms) {
    const request::Request request = model.state().request(algorithm, options);
    const auto is_same = [&](const cuda::InlineFunction& earlier) {
      return earlier.signature.algorithm == request.name;
    };
    if (std::none_of(functions.begin(), functions.end(), is_same)) {
      functions.push_back({signature_of(request, dtype), program_of(request, cuda::kTraceOptions)});
    }
  }
  return cuda::generate_header(functions);
}

}  // namespace dynjit
