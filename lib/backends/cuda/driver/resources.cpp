#include "backends/cuda/driver/resources.hpp"

#include "support/fail.hpp"

namespace dynjit::cuda {

Resource::Resource(SharedContext context, Handle::Kind kind) : context_(std::move(context)) {
  handle_.emplace_back(kind);
}

Resource& Resource::operator=(Resource&& other) noexcept {
  Resource previous(std::move(other));
  context_.swap(previous.context_);
  handle_.swap(previous.handle_);
  return *this;
}

Resource::~Resource() {
  if (value() != 0) context_->retire(handle_);
}

void Resource::mark_captured() const {
  if (!handle_.empty()) handle_.front().captured = true;
}

DeviceMemory::DeviceMemory(const SharedContext& context, std::int64_t bytes, std::string_view purpose)
    : Resource(context, Handle::Kind::device_memory), bytes_(bytes) {
  context->free_retired_memory();
  if (bytes == 0) return;  // The driver refuses that size.
  CUdeviceptr address = 0;
  const CUresult result = driver().allocate.attempt(&address, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    fail(Code::out_of_memory,
         "{} needs {} bytes of GPU memory, which {} does not have free (it has {} in all); use a smaller batch",
         purpose, bytes, context->device().name, context->device().memory_bytes);
  }
  driver().allocate.check(result);
  set_value(address);
}

PinnedMemory::PinnedMemory(const SharedContext& context, std::int64_t bytes, std::string_view purpose)
    : Resource(context, Handle::Kind::pinned_memory), bytes_(bytes) {
  context->free_retired_memory();
  void* address = nullptr;
  const CUresult result = driver().allocate_pinned.attempt(&address, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    fail(Code::out_of_memory, "{} needs {} bytes of pinned host memory, which the system refused; free some memory",
         purpose, bytes);
  }
  driver().allocate_pinned.check(result);
  set_value(reinterpret_cast<std::uintptr_t>(address));
}

PrivateStream::PrivateStream(const SharedContext& context) : Resource(context, Handle::Kind::stream) {
  CUstream stream = nullptr;
  driver().stream_create(&stream, CU_STREAM_NON_BLOCKING);
  set_value(reinterpret_cast<std::uintptr_t>(stream));
}

Event::Event(const SharedContext& context) : Resource(context, Handle::Kind::event) {
  CUevent event = nullptr;
  driver().event_create(&event, CU_EVENT_DEFAULT);
  set_value(reinterpret_cast<std::uintptr_t>(event));
}

Module::Module(const SharedContext& context, const std::string& image) : Resource(context, Handle::Kind::module) {
  context->unload_retired_modules();
  CUmodule module = nullptr;
  const CUresult result = driver().module_load.attempt(&module, image.c_str());
  try {
    driver().module_load.check(result);
  } catch (const Error& error) {
    const bool unreadable = result == CUDA_ERROR_INVALID_IMAGE || result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
                            result == CUDA_ERROR_INVALID_PTX;
    if (unreadable) throw BadImage(error);
    throw;
  }
  set_value(reinterpret_cast<std::uintptr_t>(module));
}

}  // namespace dynjit::cuda
