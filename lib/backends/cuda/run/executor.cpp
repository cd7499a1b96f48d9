#include "backends/cuda/run/executor.hpp"

#include "backends/batch_part.hpp"
#include "backends/cuda/run/host_run.hpp"
#include "backends/cuda/run/loaded_layouts.hpp"
#include "backends/cuda/run/second_stage.hpp"
#include "backends/reduction.hpp"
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

class CudaRunner : public Runner {
 public:
  CudaRunner(Recipe recipe, Executor executor, const GpuOptions& options)
      : Runner(recipe.signature, executor),
        context_(Context::acquire(executor.device)),
        layouts_(context_, std::move(recipe), options) {}

  void prepare(std::span<const std::int64_t> batches) const override { layouts_.prepare(batches); }
  bool would_compile(std::int64_t batch) const override { return layouts_.would_load(batch); }

  void adapt_to(std::int64_t batch, std::optional<Stream> stream) const override {
    if (!would_compile(batch)) return;
    bool capturing = false;
    if (stream) context_->enter([&] { capturing = is_capturing(static_cast<CUstream>(*stream)); });
    if (!capturing) layouts_.adapt_to(batch);
  }

  /// The whole batch chooses the layout: its chunks share the GPU, and the last one must not cost a compile.
  void run(const Batch& batch) const override {
    if (batch.sizes.batch == 0) return clear_empty_sums(signature(), batch);
    layouts_.adapt_to(batch.sizes.batch);
    run_on_host_arrays(context_, signature(), layouts_.plan_for(batch.sizes.batch), batch);
  }

  std::unique_ptr<Scratch> make_scratch(const Sizes& capacity) const override {
    auto scratch = std::make_unique<DeviceScratch>();
    scratch->known_pointers =
        std::vector<std::atomic<const void*>>(signature().inputs.size() + signature().outputs.size());
    const std::int64_t bytes = ring_bytes(capacity) + layouts_.scratch_bytes(capacity);
    context_->enter_beside_captures([&] { scratch->memory = DeviceMemory(context_, bytes, "this workspace"); });
    return scratch;
  }

  std::size_t scratch_bytes(const Sizes& sizes) const override {
    return ring_bytes(sizes) + layouts_.plan_for(sizes.batch).shape_for(sizes.batch).scratch_bytes(sizes);
  }

  void launch(const Batch& batch, Scratch& scratch, Stream stream) const override {
    auto& own = static_cast<DeviceScratch&>(scratch);
    enqueue(batch, {reinterpret_cast<void*>(own.memory.address()), own.bytes()}, &own, static_cast<CUstream>(stream));
  }

  void launch(const Batch& batch, ScratchView scratch, Stream stream) const override {
    enqueue(batch, scratch, nullptr, static_cast<CUstream>(stream));
  }

 private:
  /// The second stage's rings come first in the scratch.
  std::int64_t ring_bytes(const Sizes& sizes) const {
    return has_reduction() && sizes.batch > 0 ? SecondStage::most_ring_bytes(signature(), sizes, context_->device())
                                              : 0;
  }

  /// `own` is null where the scratch is the caller's.
  void enqueue(const Batch& batch, ScratchView scratch, DeviceScratch* own, CUstream stream) const {
    if (batch.sizes.batch == 0) return enqueue_empty_sums(batch, stream);
    const std::int64_t left = static_cast<std::int64_t>(scratch.bytes) - ring_bytes(batch.sizes);
    const LaunchShape* shape = layouts_.shape_within(batch.sizes, left);
    if (shape == nullptr) refuse_scratch(signature(), batch.sizes);
    context_->enter([&] {
      const bool capturing = is_capturing(stream);
      // Memory that a graph allocates is unknown to the driver until the graph runs.
      check_pointers(batch, own, !capturing);
      if (capturing) {
        if (own != nullptr) own->memory.mark_captured();
        shape->kernel().module().mark_captured();
      } else if (own == nullptr && scratch.bytes > 0) {
        check_reachable("the scratch", scratch.data);
      }
      const auto memory = reinterpret_cast<CUdeviceptr>(scratch.data);
      const CUresult result =
          has_reduction() ? enqueue_in_chunks(*shape, batch, memory, stream) : shape->enqueue(batch, memory, stream);
      if (result == CUDA_ERROR_INVALID_HANDLE) check_context_of(stream);
      driver().launch.check(result);
    });
  }

  CUresult enqueue_in_chunks(const LaunchShape& shape, const Batch& batch, CUdeviceptr scratch, CUstream stream) const {
    const Sizes& sizes = batch.sizes;
    const std::int64_t chunk = SecondStage::longest_chunk(signature(), sizes, context_->device());
    const SecondStage stage(signature(), sizes, chunk);
    CUresult result = CUDA_SUCCESS;
    for (std::int64_t first = 0; first < sizes.batch && result == CUDA_SUCCESS; first += chunk) {
      const BatchPart part(signature(), batch, first, std::min(chunk, sizes.batch - first));
      result = stage.enqueue(shape, part.batch, first, scratch, scratch + ring_bytes(sizes), stream);
    }
    return result;
  }

  void enqueue_empty_sums(const Batch& empty, CUstream stream) const {
    context_->enter([&] {
      for_each_empty_sum(signature(), empty, [&](const ArrayInfo& output, void* data, std::size_t bytes) {
        if (!is_capturing(stream)) check_reachable(output.name, data);
        driver().fill(reinterpret_cast<CUdeviceptr>(data), 0, bytes, stream);
      });
    });
  }

  /// A kernel that met such a pointer would fault, and end CUDA for the whole process.
  void check_pointers(const Batch& batch, DeviceScratch* own, bool ask_driver) const {
    std::size_t position = 0;
    const auto check = [&](const ArrayInfo& array, const void* pointer) {
      std::atomic<const void*>* last = own != nullptr ? &own->known_pointers[position++] : nullptr;
      if (last != nullptr && pointer == last->load(std::memory_order_relaxed)) return;
      if (batch.sizes.row_size(array) == 0) return;
      if (reinterpret_cast<std::uintptr_t>(pointer) % signature().value_bytes() != 0) {
        fail(Code::invalid_argument, "{}: {} starts at {}, which is not a multiple of {} bytes; align it to its values",
             signature().name(), array.name, pointer, signature().value_bytes());
      }
      if (!ask_driver) return;
      check_reachable(array.name, pointer);
      if (last != nullptr) last->store(pointer, std::memory_order_relaxed);
    };
    for (std::size_t i = 0; i < batch.inputs.size(); ++i) check(signature().inputs[i], batch.inputs[i].data);
    for (std::size_t i = 0; i < batch.outputs.size(); ++i) check(signature().outputs[i], batch.outputs[i].data);
  }

  void check_reachable(std::string_view name, const void* pointer) const {
    const Device& device = context_->device();
    const MemoryOwner owner = locate_memory(pointer);
    if (owner.kind == MemoryOwner::Kind::unknown && !device.reads_host_memory) {
      fail(Code::invalid_argument, "{}: {} is not in GPU memory; pass device pointers to launch, or host arrays to run",
           signature().name(), name);
    }
    if (owner.kind == MemoryOwner::Kind::device && owner.ordinal != device.ordinal && !owner.reachable) {
      fail(Code::invalid_argument,
           "{0}: {1} is in the memory of device {2}, but the kernel is on device {3}; copy it there, enable peer "
           "access, or compile a kernel for device {2}",
           signature().name(), name, owner.ordinal, device.ordinal);
    }
  }

  void check_context_of(CUstream stream) const {
    CUcontext owner = nullptr;
    if (driver().stream_context.attempt(stream, &owner) == CUDA_SUCCESS && owner != context_->handle()) {
      fail(Code::invalid_argument,
           "{}: the stream belongs to another CUDA context or GPU than the kernel, which is on device {}; compile a "
           "kernel for the stream's device while its context is current",
           signature().name(), context_->device().ordinal);
    }
  }

  SharedContext context_;
  mutable LoadedLayouts layouts_;
};

}  // namespace

std::shared_ptr<Runner> prepare(Recipe recipe, Executor executor, GpuOptions options) {
  check_options(options);
  if (options.first_batch < 0) {
    fail(Code::invalid_argument, "first_batch is {}; give a batch size, or 0 for large batches", options.first_batch);
  }
  executor.kind = ExecutorKind::cuda;
  return std::make_shared<CudaRunner>(std::move(recipe), executor, options);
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
