// JAX's foreign function interface. It uses XLA's C API, and only old parts of it, so one build serves many releases.
#include <xla/ffi/api/c_api.h>

#include "bindings.hpp"
#include "prepared.hpp"

namespace dynjit::python {
namespace {

constexpr int kHostDevice = -1;

/// What XLA's executables refer to. They may run at any time and without the GIL, so nothing here is ever freed.
struct XlaKernels {
  std::mutex mutex;
  std::map<std::pair<std::string, int>, Prepared> by_key_and_device;
  int api_minor_version = XLA_FFI_API_MINOR;
};

XlaKernels& xla_kernels() {
  static auto* const kernels = new XlaKernels;
  return *kernels;
}

void add_xla_kernel(const std::string& key, int device, const Prepared& prepared) {
  XlaKernels& kernels = xla_kernels();
  const std::lock_guard lock(kernels.mutex);
  kernels.by_key_and_device.try_emplace({key, device}, prepared.kernel());
}

Prepared& find_xla_kernel(const XLA_FFI_Attrs& attributes, int device) {
  if (attributes.size != 1 || attributes.types[0] != XLA_FFI_AttrType_STRING) {
    throw Error(Code::invalid_argument, "the call of dynjit has attributes that this release does not know");
  }
  const auto* key = static_cast<const XLA_FFI_ByteSpan*>(attributes.attrs[0]);
  XlaKernels& kernels = xla_kernels();
  const std::lock_guard lock(kernels.mutex);
  const auto found = kernels.by_key_and_device.find({std::string(key->ptr, key->len), device});
  if (found == kernels.by_key_and_device.end()) {
    throw Error(Code::unavailable, "this process has not prepared the dynjit kernel; trace the function here");
  }
  return found->second;
}

/// Buffers are [rows, steps, values] for an array with a time axis, else [rows, values]. An input may have one row.
void call_xla_kernel(const XLA_FFI_CallFrame& frame, int device, Stream stream) {
  Prepared& prepared = find_xla_kernel(frame.attrs, device);
  Extents extents;
  std::vector<InputView> inputs;
  for (void* argument : std::span(frame.args.args, frame.args.size)) {
    const auto* buffer = static_cast<const XLA_FFI_Buffer*>(argument);
    if (buffer->rank == 3) extents.steps = buffer->dims[1];
    inputs.emplace_back(buffer->data, buffer->dims[0] == 1 ? 0 : kPacked);
  }
  std::vector<OutputView> outputs;
  for (void* result : std::span(frame.rets.rets, frame.rets.size)) {
    const auto* buffer = static_cast<const XLA_FFI_Buffer*>(result);
    extents.batch = buffer->dims[0];
    outputs.emplace_back(buffer->data);
  }
  if (device == kHostDevice) return prepared.kernel().run(inputs, outputs, extents);
  prepared.launch(inputs, outputs, extents, stream);
}

bool answer_metadata_query(const XLA_FFI_CallFrame& frame) {
  if (frame.extension_start == nullptr || frame.extension_start->type != XLA_FFI_Extension_Metadata) return false;
  XLA_FFI_Metadata& metadata = *reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame.extension_start)->metadata;
  metadata.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR, xla_kernels().api_minor_version};
  metadata.traits = 0;
  return true;
}

template <bool on_gpu>
XLA_FFI_Error* handle_xla_call(XLA_FFI_CallFrame* frame) {
  if (answer_metadata_query(*frame)) return nullptr;
  XLA_FFI_DeviceOrdinal_Get_Args device{XLA_FFI_DeviceOrdinal_Get_Args_STRUCT_SIZE, nullptr, frame->ctx, kHostDevice};
  XLA_FFI_Stream_Get_Args stream{XLA_FFI_Stream_Get_Args_STRUCT_SIZE, nullptr, frame->ctx, nullptr};
  if constexpr (on_gpu) {
    if (XLA_FFI_Error* error = frame->api->XLA_FFI_DeviceOrdinal_Get(&device)) return error;
    if (XLA_FFI_Error* error = frame->api->XLA_FFI_Stream_Get(&stream)) return error;
  }
  try {
    call_xla_kernel(*frame, device.device_ordinal, stream.stream);
    return nullptr;
  } catch (const std::exception& failure) {
    XLA_FFI_Error_Create_Args error{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, failure.what(),
                                    XLA_FFI_Error_Code_INTERNAL};
    return frame->api->XLA_FFI_Error_Create(&error);
  }
}

/// XLA refuses a handler that claims a newer minor version than its own, or one too old, so this claims XLA's own.
nb::object xla_handler(bool on_gpu, int major_version, int minor_version) {
  if (major_version != XLA_FFI_API_MAJOR) {
    throw Error(Code::unavailable, "this JAX has another major version of XLA's FFI; build dynjit again beside it");
  }
  xla_kernels().api_minor_version = minor_version;
  return nb::capsule(reinterpret_cast<void*>(on_gpu ? &handle_xla_call<true> : &handle_xla_call<false>));
}

}  // namespace

void bind_xla(nb::module_& module) {
  module.def("xla_handler", &xla_handler);
  module.def("add_xla_kernel", &add_xla_kernel);
  module.attr("XLA_HOST") = kHostDevice;
}

}  // namespace dynjit::python
