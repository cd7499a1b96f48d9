#include "backends/cuda/executor.hpp"

#include <map>

#include "backends/cuda/host_run.hpp"
#include "backends/cuda/layout.hpp"
#include "backends/cuda/tuner.hpp"
#include "support/fail.hpp"

namespace dynjit::cuda {
namespace {

struct DeviceScratch : Scratch {
  std::size_t bytes() const override { return memory.bytes(); }

  DeviceMemory memory;
  /// Each array's pointer when it was last found to be device memory, so that steady launches need not ask again.
  std::vector<std::atomic<const void*>> known_pointers;
};

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  driver().stream_capture_status(stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

bool is_known_to_cuda(const void* pointer) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned memory_type = 0;
  void* answer = &memory_type;
  driver().pointer_attributes(1, &attribute, &answer, reinterpret_cast<CUdeviceptr>(pointer));
  return memory_type != 0;
}

class CudaRunner : public Runner {
 public:
  CudaRunner(Signature signature, Executor executor, SharedContext context, LaunchPlan plan)
      : Runner(std::move(signature), executor), context_(std::move(context)), plan_(std::move(plan)) {}

  void run(const Batch& batch) const override { run_on_host_arrays(context_, signature(), plan_, batch); }

  std::unique_ptr<Scratch> make_scratch(Extents capacity) const override {
    auto scratch = std::make_unique<DeviceScratch>();
    scratch->known_pointers =
        std::vector<std::atomic<const void*>>(signature().inputs.size() + signature().outputs.size());
    context_->enter_beside_captures(
        [&] { scratch->memory = DeviceMemory(context_, plan_.scratch_bytes(capacity), "this workspace"); });
    return scratch;
  }

  void launch(const Batch& batch, Scratch& any_scratch, Stream any_stream) const override {
    auto& scratch = static_cast<DeviceScratch&>(any_scratch);
    auto* const stream = static_cast<CUstream>(any_stream);
    const LaunchShape& shape = plan_.shape_for(batch.extents.batch);
    context_->enter([&] {
      const bool capturing = is_capturing(stream);
      // Memory that a graph allocates is unknown to the driver until the graph runs.
      check_pointers(batch, scratch, !capturing && !context_->device().reads_host_memory);
      if (capturing) {
        scratch.memory.mark_captured();
        shape.kernel().module().mark_captured();
      }
      const CUresult result = shape.enqueue(batch, scratch.memory.address(), stream);
      if (result == CUDA_ERROR_INVALID_HANDLE) check_context_of(stream);
      driver().launch.check(result);
    });
  }

 private:
  /// A kernel that met such a pointer would fault, and end CUDA for the whole process.
  void check_pointers(const Batch& batch, DeviceScratch& scratch, bool ask_driver) const {
    auto known = scratch.known_pointers.begin();
    const auto check = [&](const ArrayInfo& array, const void* pointer) {
      std::atomic<const void*>& last = *known++;
      if (pointer == last.load(std::memory_order_relaxed) || array.size(batch.extents.steps) == 0) return;
      if (reinterpret_cast<std::uintptr_t>(pointer) % signature().value_bytes() != 0) {
        fail(Code::invalid_argument, "{}: {} starts at {}, which is not a multiple of {} bytes; align it to its values",
             signature().algorithm, array.name, pointer, signature().value_bytes());
      }
      if (!ask_driver) return;
      if (!is_known_to_cuda(pointer)) {
        fail(Code::invalid_argument,
             "{}: {} is not in GPU memory; pass device pointers to launch, or host arrays to run",
             signature().algorithm, array.name);
      }
      last.store(pointer, std::memory_order_relaxed);
    };
    for (std::size_t i = 0; i < batch.inputs.size(); ++i) check(signature().inputs[i], batch.inputs[i].data);
    for (std::size_t i = 0; i < batch.outputs.size(); ++i) check(signature().outputs[i], batch.outputs[i].data);
  }

  void check_context_of(CUstream stream) const {
    CUcontext owner = nullptr;
    if (driver().stream_context.attempt(stream, &owner) == CUDA_SUCCESS && owner != context_->handle()) {
      fail(Code::invalid_argument,
           "{}: the stream belongs to another CUDA context or GPU than the kernel, which is on device {}; compile a "
           "kernel for the stream's device while its context is current",
           signature().algorithm, context_->device().ordinal);
    }
  }

  SharedContext context_;
  LaunchPlan plan_;
};

/// Finds and loads what a kernel's plan needs. Use it once the context is entered.
class Planner {
 public:
  Planner(const SharedContext& context, const Recipe& recipe, const GpuOptions& options)
      : context_(context), device_(context->device()), recipe_(recipe), options_(options) {}

  LaunchPlan plan() {
    if (const std::optional<Tuning> search = stored_search(recipe_, device_, options_)) {
      std::map<std::string, std::shared_ptr<const LoadedKernel>> by_layout;
      for (const Winner& winner : search->winners) {
        auto& kernel = by_layout[layout_label(winner.layout)];
        if (!kernel) kernel = LoadedKernel::load(context_, recipe_, variant_for(winner.layout));
        add(winner, kernel);
      }
      return std::move(plan_);
    }
    const Variant variant = variant_for(layout_for(options_, device_.architecture));
    const auto kernel = LoadedKernel::load(context_, recipe_, variant);
    const std::optional<Tuning> tuning =
        options_.block_size == 0 ? tuned_block_sizes(context_, recipe_, variant, kernel, options_) : std::nullopt;
    for (const Winner& winner : tuning ? tuning->winners : std::vector<Winner>{{.batch = 1}}) add(winner, kernel);
    return std::move(plan_);
  }

 private:
  Variant variant_for(const Layout& layout) const {
    return find_compile_or_substitute(recipe_, target_of(device_), layout, options_);
  }

  /// A stored block size may not suit this kernel, which may be a substitute or come from another compiler.
  void add(const Winner& winner, const std::shared_ptr<const LoadedKernel>& kernel) {
    int block_size = options_.block_size;
    if (block_size == 0) {
      block_size = kernel->resident_blocks(winner.block_size) > 0 ? winner.block_size : kernel->default_block_size();
    }
    plan_.add(winner.batch, {kernel, block_size, device_, static_cast<std::int64_t>(recipe_.signature.value_bytes())});
  }

  const SharedContext& context_;
  const Device& device_;
  const Recipe& recipe_;
  const GpuOptions& options_;
  LaunchPlan plan_;
};

}  // namespace

std::shared_ptr<Runner> prepare(Recipe recipe, Executor executor, GpuOptions options) {
  check_options(options);
  SharedContext context = Context::acquire(executor.device);
  LaunchPlan plan;
  context->enter_beside_captures([&] { plan = Planner(context, recipe, options).plan(); });
  executor.kind = ExecutorKind::cuda;
  return std::make_shared<CudaRunner>(std::move(recipe.signature), executor, std::move(context), std::move(plan));
}

std::optional<std::string> why_unavailable(int device) noexcept {
  try {
    query_device(device);
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  }
}

void release_unused() {
  retire_idle_staging();
  Context::release_unused();
}

}  // namespace dynjit::cuda
