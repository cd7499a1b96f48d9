// JAX's foreign function interface. It uses XLA's C API, and only old parts of it, so one build serves many releases.
#include <xla/ffi/api/c_api.h>

#include <map>
#include <mutex>

#include "bindings.hpp"
#include "dynjit/kernel.hpp"

namespace dynjit::python {
namespace {

constexpr int kHostDevice = -1;

enum class XlaHandler {
  host,
  /// Its last result is the scratch, sized while lowering. It only launches, so XLA may record it in a command buffer.
  gpu_with_scratch,
  /// For a function that was lowered without knowing its GPU. It may compile, and it borrows the scratch for the length
  /// of the call, so it cannot be recorded.
  gpu_portable,
};

/// What XLA's executables refer to. They may run at any time and without the GIL, so nothing here is ever freed.
struct XlaKernels {
  std::mutex mutex;
  std::map<std::pair<std::string, int>, AnyKernel> by_key_and_device;
  int api_minor_version = XLA_FFI_API_MINOR;
};

XlaKernels& xla_kernels() {
  static auto* const kernels = new XlaKernels;
  return *kernels;
}

void add_xla_kernel(const std::string& key, int device, const AnyKernel& kernel) {
  XlaKernels& kernels = xla_kernels();
  const std::lock_guard lock(kernels.mutex);
  kernels.by_key_and_device.try_emplace({key, device}, kernel);
}

/// Empty if the call has no such string.
std::string xla_attribute(const XLA_FFI_Attrs& attributes, std::string_view name) {
  for (std::int64_t i = 0; i < attributes.size; ++i) {
    if (attributes.types[i] != XLA_FFI_AttrType_STRING) continue;
    const auto* text = static_cast<const XLA_FFI_ByteSpan*>(attributes.attrs[i]);
    if (name == std::string_view(attributes.names[i]->ptr, attributes.names[i]->len)) return {text->ptr, text->len};
  }
  return {};
}

const AnyKernel& find_xla_kernel(const XLA_FFI_Attrs& attributes, int device) {
  XlaKernels& kernels = xla_kernels();
  const std::lock_guard lock(kernels.mutex);
  const auto found = kernels.by_key_and_device.find({xla_attribute(attributes, "kernel"), device});
  if (found == kernels.by_key_and_device.end()) {
    throw Error(Code::unavailable,
                "this process does not have the dynjit kernel " + xla_attribute(attributes, "about") +
                    " that the function was lowered with; make it with the same robot or body, options and "
                    "release of dynjit, and pass it to dynjit.jax.register");
  }
  return found->second;
}

/// Buffers are [rows, size, values] for an array with a named size, else [rows, values]. An input may have one row.
struct XlaArrays {
  XlaArrays(const XLA_FFI_CallFrame& frame, const AnyKernel& kernel, bool ends_with_scratch) {
    if (frame.args.size != std::ssize(kernel.inputs()) ||
        frame.rets.size != std::ssize(kernel.outputs()) + (ends_with_scratch ? 1 : 0)) {
      throw Error(Code::shape_mismatch, "the call has other arrays than the kernel that it names; lower it again");
    }
    for (const ArrayInfo& info : kernel.inputs()) {
      const auto* buffer = static_cast<const XLA_FFI_Buffer*>(frame.args.args[inputs.size()]);
      if (buffer->dims[0] != 1) sizes.batch = buffer->dims[0];
      if (info.per_step()) sizes.named[index_of_size(info.shape[0])] = buffer->dims[1];
      inputs.emplace_back(buffer->data, buffer->dims[0] == 1 ? 0 : kPacked);
    }
    for (const ArrayInfo& info : kernel.outputs()) {
      const auto* buffer = static_cast<const XLA_FFI_Buffer*>(frame.rets.rets[outputs.size()]);
      if (info.reduction != Reduction::none && buffer->dims[0] > 1) sizes.group = sizes.batch / buffer->dims[0];
      outputs.emplace_back(buffer->data);
    }
    if (!ends_with_scratch) return;
    const auto* buffer = static_cast<const XLA_FFI_Buffer*>(frame.rets.rets[frame.rets.size - 1]);
    scratch = {buffer->data, static_cast<std::size_t>(buffer->dims[0])};
  }

  Sizes sizes = Extents();
  std::vector<InputView> inputs;
  std::vector<OutputView> outputs;
  ScratchView scratch;
};

/// A failure of XLA's own, on its way back there.
struct XlaFailure {
  XLA_FFI_Error* error;
};

void check_xla(XLA_FFI_Error* error) {
  if (error != nullptr) throw XlaFailure{error};
}

/// Memory of XLA's allocator, which hands it out again only to work that follows in the stream.
class BorrowedScratch {
 public:
  BorrowedScratch(const XLA_FFI_CallFrame& frame, std::size_t bytes) : frame_(frame) {
    if (bytes == 0) return;
    XLA_FFI_DeviceMemory_Allocate_Args request{XLA_FFI_DeviceMemory_Allocate_Args_STRUCT_SIZE, nullptr, frame.ctx,
                                               bytes, 1};
    check_xla(frame.api->XLA_FFI_DeviceMemory_Allocate(&request));
    view_ = {request.data, bytes};
  }
  BorrowedScratch(const BorrowedScratch&) = delete;
  BorrowedScratch& operator=(const BorrowedScratch&) = delete;
  ~BorrowedScratch() {
    if (view_.bytes == 0) return;
    XLA_FFI_DeviceMemory_Free_Args request{XLA_FFI_DeviceMemory_Free_Args_STRUCT_SIZE, nullptr, frame_.ctx, view_.bytes,
                                           view_.data};
    XLA_FFI_Error_Destroy_Args failure{XLA_FFI_Error_Destroy_Args_STRUCT_SIZE, nullptr,
                                       frame_.api->XLA_FFI_DeviceMemory_Free(&request)};
    if (failure.error != nullptr) frame_.api->XLA_FFI_Error_Destroy(&failure);
  }

  ScratchView view() const { return view_; }

 private:
  const XLA_FFI_CallFrame& frame_;
  ScratchView view_;
};

void call_xla_kernel(const XLA_FFI_CallFrame& frame, XlaHandler handler) {
  if (handler == XlaHandler::host) {
    const AnyKernel& kernel = find_xla_kernel(frame.attrs, kHostDevice);
    const XlaArrays arrays(frame, kernel, false);
    return kernel.run(arrays.inputs, arrays.outputs, arrays.sizes);
  }

  XLA_FFI_DeviceOrdinal_Get_Args device{XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, nullptr, frame.ctx, 0};
  XLA_FFI_Stream_Get_Args stream{XLA_FFI_Stream_Get_Args_STRUCT_SIZE, nullptr, frame.ctx, nullptr};
  check_xla(frame.api->XLA_FFI_DeviceOrdinal_Get(&device));
  check_xla(frame.api->XLA_FFI_Stream_Get(&stream));
  const AnyKernel& kernel = find_xla_kernel(frame.attrs, device.device_ordinal);
  const auto [sizes, inputs, outputs, scratch] = XlaArrays(frame, kernel, handler == XlaHandler::gpu_with_scratch);
  if (handler == XlaHandler::gpu_with_scratch) return kernel.launch(inputs, outputs, sizes, scratch, stream.stream);

  kernel.adapt_to(sizes.batch, stream.stream);
  const BorrowedScratch borrowed(frame, kernel.scratch_bytes(sizes));
  kernel.launch(inputs, outputs, sizes, borrowed.view(), stream.stream);
}

bool answer_metadata_query(const XLA_FFI_CallFrame& frame, XlaHandler handler) {
  if (frame.extension_start == nullptr || frame.extension_start->type != XLA_FFI_Extension_Metadata) return false;
  XLA_FFI_Metadata& metadata = *reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame.extension_start)->metadata;
  metadata.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR, xla_kernels().api_minor_version};
  metadata.traits = 0;
  if (handler == XlaHandler::gpu_with_scratch) metadata.traits = XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE;
  return true;
}

template <XlaHandler handler>
XLA_FFI_Error* handle_xla_call(XLA_FFI_CallFrame* frame) {
  if (answer_metadata_query(*frame, handler)) return nullptr;
  try {
    call_xla_kernel(*frame, handler);
    return nullptr;
  } catch (const XlaFailure& failure) {
    return failure.error;
  } catch (const std::exception& failure) {
    XLA_FFI_Error_Create_Args error{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, failure.what(),
                                    XLA_FFI_Error_Code_INTERNAL};
    return frame->api->XLA_FFI_Error_Create(&error);
  }
}

/// XLA refuses a handler that claims a newer minor version than its own, or one too old, so this claims XLA's own.
template <XlaHandler handler>
nb::object xla_handler(int major_version, int minor_version) {
  if (major_version != XLA_FFI_API_MAJOR) {
    throw Error(Code::unavailable, "this JAX has another major version of XLA's FFI; build dynjit again beside it");
  }
  xla_kernels().api_minor_version = minor_version;
  return nb::capsule(reinterpret_cast<void*>(&handle_xla_call<handler>));
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.def("xla_host_handler", &xla_handler<XlaHandler::host>);
  module.def("xla_gpu_handler_with_scratch", &xla_handler<XlaHandler::gpu_with_scratch>);
  module.def("xla_portable_gpu_handler", &xla_handler<XlaHandler::gpu_portable>);
  module.def("add_xla_kernel", &add_xla_kernel);
  module.attr("XLA_HOST") = kHostDevice;
}

}  // namespace dynjit::python
