// Choosing an executor and compiling for it.
#include "api/model_state.hpp"
#include "api/recipe.hpp"
#include "backends/cpu/executor.hpp"
#include "backends/cuda/executor.hpp"
#include "backends/reference/executor.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"

namespace dynjit {
namespace {

std::shared_ptr<Runner> prepare_on(ExecutorKind kind, const Model& model, const request::Request& request, Dtype dtype,
                                   const KernelOptions& options) {
  Executor executor = options.executor;
  executor.kind = kind;
  if (kind == ExecutorKind::cuda)
    return cuda::prepare(make_recipe(model, request.name, dtype, options), executor, options.gpu);
  if (kind == ExecutorKind::reference) return reference::prepare(signature_of(request, dtype), request);
  return cpu::prepare(signature_of(request, dtype), program_of(request, cpu::kTraceOptions), executor);
}

std::shared_ptr<Runner> prepare_on_best(const Model& model, const request::Request& request, Dtype dtype,
                                        const KernelOptions& options) {
  if (const auto no_gpu = cuda::why_unavailable(options.executor.device)) {
    const bool named_a_device = options.executor.device != 0;
    log(named_a_device ? LogLevel::warning : LogLevel::info, "{} will not run on a GPU: {}", request.name, *no_gpu);
  } else {
    try {
      return prepare_on(ExecutorKind::cuda, model, request, dtype, options);
    } catch (const Error& error) {
      if (error.code() != Code::unavailable) throw;
      log(LogLevel::warning, "{} will not run on the GPU: {}", request.name, error.what());
    }
  }
  const auto no_vectors = cpu::why_unavailable();
  if (no_vectors) log(LogLevel::warning, "{} will run on the slow reference executor: {}", request.name, *no_vectors);
  return prepare_on(no_vectors ? ExecutorKind::reference : ExecutorKind::cpu, model, request, dtype, options);
}

}  // namespace

KernelOptions Model::State::with_defaults(KernelOptions options) const {
  const Executor chosen = options.executor;
  if (chosen.kind != ExecutorKind::automatic) return options;
  options.executor = {executor.kind, chosen.device != 0 ? chosen.device : executor.device,
                      chosen.threads != 0 ? chosen.threads : executor.threads,
                      chosen.vector_unit != VectorUnit::automatic ? chosen.vector_unit : executor.vector_unit};
  return options;
}

AnyKernel Model::compile(std::string_view algorithm, Dtype dtype, const KernelOptions& given) const {
  const KernelOptions options = state_->with_defaults(given);
  const ExecutorKind kind = options.executor.kind;
  if (options.executor.threads < 0)
    fail(Code::invalid_argument, "threads is {}; give a count, or 0 for one on each core", options.executor.threads);
  const request::Request request = state_->request(algorithm, options);
  AnyKernel kernel(kind == ExecutorKind::automatic ? prepare_on_best(*this, request, dtype, options)
                                                   : prepare_on(kind, *this, request, dtype, options));
  log(LogLevel::info, "{} in {} runs on the {} executor", request.name, name_of(dtype),
      name_of(kernel.executor().kind));
  return kernel;
}

AnyKernel Model::kernel(std::string_view algorithm, Dtype dtype) const {
  State::Slot* slot = nullptr;
  {
    const std::lock_guard lock(state_->slots_mutex);
    slot = &state_->slots[{std::string(algorithm), dtype}];
  }
  const std::lock_guard lock(slot->compiling);
  if (!slot->kernel) slot->kernel = compile(algorithm, dtype);
  return *slot->kernel;
}

}  // namespace dynjit
