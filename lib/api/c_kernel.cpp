// The C ABI: kernels and workspaces.
#include <algorithm>
#include <array>

#include "api/c_boundary.hpp"
#include "support/names.hpp"

struct dynjit_kernel {
  dynjit::AnyKernel kernel;
  std::string executor;
  std::vector<dynjit_array_info> inputs;  // These point into the state that copies of `kernel` share.
  std::vector<dynjit_array_info> outputs;
  std::vector<std::string> size_names;
};

struct dynjit_workspace {
  dynjit::Workspace workspace;
};

namespace dynjit::c_abi {
namespace {

static_assert(DYNJIT_STEPS == kSteps && DYNJIT_PACKED == kPacked);
static_assert(DYNJIT_NOT_REDUCED == static_cast<int>(Reduction::none) &&
              DYNJIT_SUM == static_cast<int>(Reduction::sum) && DYNJIT_MIN == static_cast<int>(Reduction::min) &&
              DYNJIT_MAX == static_cast<int>(Reduction::max));

/// One side of a call, on the stack.
template <class T>
class ViewList {
 public:
  ViewList(T* const* arrays, std::size_t count, const std::int64_t* strides, std::string_view side) {
    if (count > kMaxArrays)
      fail(Code::shape_mismatch, "the call has {} {}; no kernel has over {}", count, side, kMaxArrays);
    for (T* const array : array_argument(arrays, count, side)) {
      views_[count_] = {array, strides ? strides[count_] : kPacked};
      ++count_;
    }
  }
  std::span<const View<T>> all() const { return {views_.data(), count_}; }

 private:
  std::array<View<T>, kMaxArrays> views_;
  std::size_t count_ = 0;
};

struct CallInCpp {
  explicit CallInCpp(const dynjit_call& call)
      : inputs(call.inputs, call.input_count, call.input_strides, "inputs"),
        outputs(call.outputs, call.output_count, call.output_strides, "outputs"),
        extents{call.batch, call.steps} {}

  ViewList<const void> inputs;
  ViewList<void> outputs;
  Extents extents;
};

Sizes sizes_in_cpp(const dynjit_kernel* kernel, std::int64_t batch, const dynjit_sizes* given) {
  const std::vector<std::string>& names = non_null(kernel, "kernel")->size_names;
  if (non_null(given, "sizes")->count != names.size()) {
    fail(Code::shape_mismatch, "{} has {}, but the count of the sizes is {}; set it to {}", kernel->kernel.algorithm(),
         names.empty() ? "no named size" : "the sizes " + joined(names), given->count, names.size());
  }
  Sizes sizes(Extents{batch});
  std::ranges::copy(array_argument(given->named, given->count, "named"), sizes.named.begin());
  sizes.group = given->group;
  return sizes;
}

}  // namespace

std::vector<dynjit_array_info> arrays_in_c(const std::vector<ArrayInfo>& arrays) {
  std::vector<dynjit_array_info> infos;
  infos.reserve(arrays.size());
  for (const ArrayInfo& array : arrays) {
    infos.push_back({array.name.c_str(), array.shape.data(), array.shape.size(), array.size(), array.shared,
                     static_cast<dynjit_reduction>(array.reduction)});
  }
  return infos;
}

Dtype dtype_from_c(dynjit_dtype dtype) {
  if (dtype != DYNJIT_F32 && dtype != DYNJIT_F64) {
    fail(Code::invalid_argument, "dtype is {}; pass DYNJIT_F32 or DYNJIT_F64", dtype);
  }
  return dtype == DYNJIT_F32 ? Dtype::f32 : Dtype::f64;
}

dynjit_kernel* new_kernel_handle(const AnyKernel& kernel) {
  return new dynjit_kernel{kernel, std::string(name_of(kernel.executor().kind)), arrays_in_c(kernel.inputs()),
                           arrays_in_c(kernel.outputs()), kernel.size_names()};
}

extern "C" {

DYNJIT_API dynjit_status dynjit_kernel_compile(const dynjit_model* model, const char* algorithm, dynjit_dtype dtype,
                                               const dynjit_options* options, dynjit_kernel** kernel) {
  return create(kernel, "kernel", [&] {
    const Dtype precision = dtype_from_c(dtype);
    const Model& robot = non_null(model, "model")->model;
    return new_kernel_handle(robot.compile(non_null(algorithm, "algorithm"), precision, kernel_options(options)));
  });
}

DYNJIT_API void dynjit_kernel_destroy(dynjit_kernel* kernel) { delete kernel; }

DYNJIT_API const char* dynjit_kernel_executor(const dynjit_kernel* kernel) {
  return kernel ? kernel->executor.c_str() : nullptr;
}

DYNJIT_API const dynjit_array_info* dynjit_kernel_input(const dynjit_kernel* kernel, size_t index) {
  return kernel ? item_or_null(kernel->inputs, index) : nullptr;
}

DYNJIT_API const dynjit_array_info* dynjit_kernel_output(const dynjit_kernel* kernel, size_t index) {
  return kernel ? item_or_null(kernel->outputs, index) : nullptr;
}

DYNJIT_API const char* dynjit_kernel_size_name(const dynjit_kernel* kernel, size_t index) {
  return kernel ? text_or_null(kernel->size_names, index) : nullptr;
}

DYNJIT_API dynjit_status dynjit_kernel_prepare(const dynjit_kernel* kernel, const int64_t* batches, size_t count) {
  return guarded([&] {
    const auto sizes = array_argument(batches, count, "batches");
    non_null(kernel, "kernel")->kernel.prepare({sizes.begin(), sizes.end()});
  });
}

DYNJIT_API dynjit_status dynjit_kernel_run(const dynjit_kernel* kernel, const dynjit_call* call) {
  return guarded([&] {
    const CallInCpp arrays(*non_null(call, "call"));
    non_null(kernel, "kernel")->kernel.run(arrays.inputs.all(), arrays.outputs.all(), arrays.extents);
  });
}

DYNJIT_API dynjit_status dynjit_workspace_create(const dynjit_kernel* kernel, int64_t max_batch, int64_t max_steps,
                                                 dynjit_workspace** workspace) {
  return create(workspace, "workspace", [&] {
    return new dynjit_workspace{non_null(kernel, "kernel")->kernel.workspace(max_batch, max_steps)};
  });
}

DYNJIT_API void dynjit_workspace_destroy(dynjit_workspace* workspace) { delete workspace; }

DYNJIT_API dynjit_status dynjit_kernel_launch(const dynjit_kernel* kernel, const dynjit_call* call,
                                              dynjit_workspace* workspace, void* stream) {
  return guarded([&] {
    const CallInCpp arrays(*non_null(call, "call"));
    non_null(kernel, "kernel")
        ->kernel.launch(arrays.inputs.all(), arrays.outputs.all(), arrays.extents,
                        non_null(workspace, "workspace")->workspace, stream);
  });
}

DYNJIT_API dynjit_status dynjit_kernel_scratch_bytes(const dynjit_kernel* kernel, int64_t batch, int64_t steps,
                                                     size_t* bytes) {
  return guarded([&] { *non_null(bytes, "bytes") = non_null(kernel, "kernel")->kernel.scratch_bytes({batch, steps}); });
}

DYNJIT_API dynjit_status dynjit_kernel_launch_with_scratch(const dynjit_kernel* kernel, const dynjit_call* call,
                                                           void* scratch, size_t bytes, void* stream) {
  return guarded([&] {
    const CallInCpp arrays(*non_null(call, "call"));
    non_null(kernel, "kernel")
        ->kernel.launch(arrays.inputs.all(), arrays.outputs.all(), arrays.extents, ScratchView{scratch, bytes}, stream);
  });
}

DYNJIT_API dynjit_status dynjit_kernel_run_sized(const dynjit_kernel* kernel, const dynjit_call* call,
                                                 const dynjit_sizes* sizes) {
  return guarded([&] {
    const CallInCpp arrays(*non_null(call, "call"));
    const Sizes all = sizes_in_cpp(kernel, call->batch, sizes);
    kernel->kernel.run(arrays.inputs.all(), arrays.outputs.all(), all);
  });
}

DYNJIT_API dynjit_status dynjit_workspace_create_sized(const dynjit_kernel* kernel, int64_t max_batch,
                                                       const dynjit_sizes* sizes, dynjit_workspace** workspace) {
  return create(workspace, "workspace", [&] {
    const Sizes capacity = sizes_in_cpp(kernel, max_batch, sizes);
    return new dynjit_workspace{kernel->kernel.workspace(capacity)};
  });
}

DYNJIT_API dynjit_status dynjit_kernel_launch_sized(const dynjit_kernel* kernel, const dynjit_call* call,
                                                    const dynjit_sizes* sizes, dynjit_workspace* workspace,
                                                    void* stream) {
  return guarded([&] {
    const CallInCpp arrays(*non_null(call, "call"));
    const Sizes all = sizes_in_cpp(kernel, call->batch, sizes);
    kernel->kernel.launch(arrays.inputs.all(), arrays.outputs.all(), all, non_null(workspace, "workspace")->workspace,
                          stream);
  });
}

DYNJIT_API dynjit_status dynjit_kernel_scratch_bytes_sized(const dynjit_kernel* kernel, int64_t batch,
                                                           const dynjit_sizes* sizes, size_t* bytes) {
  return guarded([&] {
    const Sizes all = sizes_in_cpp(kernel, batch, sizes);
    *non_null(bytes, "bytes") = kernel->kernel.scratch_bytes(all);
  });
}

DYNJIT_API dynjit_status dynjit_kernel_launch_with_scratch_sized(const dynjit_kernel* kernel, const dynjit_call* call,
                                                                 const dynjit_sizes* sizes, void* scratch, size_t bytes,
                                                                 void* stream) {
  return guarded([&] {
    const CallInCpp arrays(*non_null(call, "call"));
    const Sizes all = sizes_in_cpp(kernel, call->batch, sizes);
    kernel->kernel.launch(arrays.inputs.all(), arrays.outputs.all(), all, ScratchView{scratch, bytes}, stream);
  });
}

}  // extern "C"
}  // namespace dynjit::c_abi
