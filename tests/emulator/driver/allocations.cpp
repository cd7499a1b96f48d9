// Device and pinned memory, and copies.
#include <cstring>

#include "emulator/driver/state.hpp"

namespace dynjit::emulator {
namespace {

constexpr std::size_t kPinnedAlignment = 256;

CUdeviceptr address_of(const void* host) { return reinterpret_cast<CUdeviceptr>(host); }

Context& owner_of(const Region& region) {
  auto entry = state().contexts.begin();
  while (entry->second.id != region.context) ++entry;
  return entry->second;
}

/// A range that the driver knows. Queued work looks it up again, since it may have been freed by then.
struct Range {
  CUdeviceptr address = 0;
  std::size_t bytes = 0;

  Region* find() const {
    Region* region = process().memory.find(address);
    return region != nullptr && region->holds(address, bytes) ? region : nullptr;
  }
  Region& region(Fault fault = Fault::out_of_bounds, CUresult result = CUDA_ERROR_ILLEGAL_ADDRESS) const {
    if (Region* region = find()) return *region;
    refuse(fault, result, "the {} bytes at {:#x} are not within one live allocation", bytes, address);
  }
  void check() const { region(Fault::bad_argument, CUDA_ERROR_INVALID_VALUE); }
  std::uint64_t offset() const { return address - region().address; }
};

void submit_copy(Stream& stream, Range to, Range from) {
  to.check();
  from.check();
  submit(stream, [=](CUstream, bool) {
    to.region().copy(to.offset(), from.region(), from.offset(), to.bytes);
    return 0.0;
  });
}

/// Whether the host's side of a copy is pinned.
bool is_pinned(const Stream& stream, const void* host, std::size_t bytes) {
  require(host != nullptr, "the host pointer is null");
  const Region* region = process().memory.find(address_of(host));
  require(region == nullptr || region->is_host(), "a device pointer is given as a host pointer");
  if (region == nullptr) forbid_in_capture(stream);  // A graph would keep a pointer that the driver knows nothing of.
  return region != nullptr && bytes > 0;
}

/// Pageable memory is read at once, but reaches the device only in the stream's order.
void upload(Stream& stream, Range to, const void* host, bool synchronous) {
  if (to.bytes == 0) return;
  const bool pinned = is_pinned(stream, host, to.bytes);
  if (pinned) {
    submit_copy(stream, to, {address_of(host), to.bytes});
    if (synchronous) finish(stream);
    return;
  }
  to.check();
  if (synchronous) finish(stream);
  const auto* bytes = static_cast<const std::byte*>(host);
  submit(stream, [to, staged = std::vector(bytes, bytes + to.bytes)](CUstream, bool) {
    to.region().upload(to.offset(), staged);
    return 0.0;
  });
}

void download(Stream& stream, void* host, Range from, bool synchronous) {
  if (from.bytes == 0) return;
  if (is_pinned(stream, host, from.bytes)) {
    submit_copy(stream, {address_of(host), from.bytes}, from);
    if (synchronous) finish(stream);
    return;
  }
  from.check();
  finish(stream);
  check_healthy(*stream.context);
  from.region().download(from.offset(), {static_cast<std::byte*>(host), from.bytes});
}

void copy_on_device(Stream& stream, CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  if (bytes > 0) submit_copy(stream, {to, bytes}, {from, bytes});
}

void fill(Stream& stream, CUdeviceptr address, std::uint32_t pattern, std::size_t count, std::size_t width) {
  if (count == 0) return;
  const Range range{address, count * width};
  range.check();
  require(address % width == 0, "the address is misaligned");
  submit(stream, [=](CUstream, bool) {
    range.region().fill(range.offset(), range.bytes, width == 1 ? pattern * 0x01010101 : pattern);
    return 0.0;
  });
}

CUresult stream_call(std::string_view name, CUstream stream, const std::function<void(Stream&)>& body) {
  return driver_call(name, [&] {
    body(own_stream(stream));
    current_context();  // The call may have waited for a kernel that faulted.
  });
}

void pin(void* host, std::size_t bytes, PinnedBlock block) {
  process().memory.add(std::make_unique<Region>("pinned memory", Space::global, bytes, host)).context =
      block.context->id;
  state().pinned.emplace(host, std::move(block));
}

bool is_managed(const Region& region) {
  const auto block = state().pinned.find(reinterpret_cast<void*>(region.address));
  return block != state().pinned.end() && block->second.is_managed;
}

void allocate_pinned(void*& host, std::size_t bytes, bool managed = false) {
  PinnedBlock block{.context = &current_context(), .is_managed = managed};
  check_unsafe_call();
  require(bytes > 0, "no bytes were asked for");
  void* memory = nullptr;
  if (posix_memalign(&memory, kPinnedAlignment, bytes) != 0) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  block.owned.reset(std::memset(memory, kPoison, bytes));
  pin(memory, bytes, std::move(block));
  host = memory;
}

void unpin(void* host, bool owned, bool managed = false) {
  const Context& context = any_current_context();
  check_unsafe_call();
  const auto block = state().pinned.find(host);
  if (block == state().pinned.end() || (block->second.owned != nullptr) != owned ||
      block->second.is_managed != managed) {
    refuse(Fault::bad_argument, owned ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
           "{} was not pinned in this way, or was freed already", host);
  }
  finish_all(block->second.context);
  process().memory.remove(address_of(host));
  state().pinned.erase(block);
  check_healthy(context);
}

template <class T>
void put(void* place, T value) {
  output(static_cast<T*>(place)) = value;
}

/// Whether kernels of the current context may use it.
bool is_reachable(const Region& region) {
  const Context* context = find_current_context();
  return context != nullptr &&
         (region.is_host() || region.context == context->id || context->peers.contains(region.context));
}

/// Zeros for a pointer that the driver does not know.
void describe_pointer(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const Region* region = process().memory.find(address);
  const bool known = region != nullptr;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      if (!known) return put<unsigned>(value, 0);
      return put<unsigned>(value,
                           region->is_host() && !is_managed(*region) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return put<CUcontext>(value, known ? owner_of(*region).handle : nullptr);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return put<int>(value, known ? owner_of(*region).device : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return put<CUdeviceptr>(value, known && is_reachable(*region) ? address : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return put<CUdeviceptr>(value, known ? region->address : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return put<std::size_t>(value, known ? region->size : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return put<unsigned>(value, known && is_managed(*region));
    default:
      require(false, "the emulator does not know this attribute");
  }
}

std::int64_t free_bytes(int device) {
  std::int64_t bytes = device_at(device).memory_bytes;
  for (const auto& [handle, context] : state().contexts) bytes -= context.device == device ? context.device_bytes : 0;
  return bytes;
}

}  // namespace

}  // namespace dynjit::emulator

using namespace dynjit::emulator;

DRIVER_API cuMemAlloc_v2(CUdeviceptr* address, std::size_t bytes) {
  return driver_call("cuMemAlloc", [&] {
    Context& context = current_context();
    check_unsafe_call();
    require(bytes > 0 && address != nullptr, "no bytes were asked for, or the place for the result is null");
    if (bytes > static_cast<std::size_t>(free_bytes(context.device))) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
    Region& region = process().memory.add(std::make_unique<Region>("an allocation", Space::global, bytes));
    region.context = context.id;
    context.device_bytes += bytes;
    *address = region.address;
  });
}

DRIVER_API cuMemAllocManaged(CUdeviceptr* address, std::size_t bytes, unsigned) {
  return driver_call("cuMemAllocManaged", [&] {
    CUdeviceptr& result = output(address);
    void* host = nullptr;
    allocate_pinned(host, bytes, true);
    result = address_of(host);
  });
}

DRIVER_API cuMemFree_v2(CUdeviceptr address) {
  return driver_call("cuMemFree", CallKind::releasing, [&] {
    const Context& context = any_current_context();
    if (address == 0) return;
    check_unsafe_call();
    const Region* region = process().memory.find(address);
    if (region != nullptr && is_managed(*region)) return unpin(reinterpret_cast<void*>(address), true, true);
    require(region != nullptr && region->address == address && !region->is_host() && !region->in_module,
            "the address is not from cuMemAlloc, or was freed already");
    Context& owner = owner_of(*region);
    finish_all(&owner);
    owner.device_bytes -= region->size;
    process().memory.remove(address);
    check_healthy(context);
  });
}

DRIVER_API cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return driver_call("cuMemGetInfo", [&] {
    output(free) = free_bytes(current_context().device);
    output(total) = device_at(current_context().device).memory_bytes;
  });
}

DRIVER_API cuMemAllocHost_v2(void** host, std::size_t bytes) {
  return driver_call("cuMemAllocHost", [&] { allocate_pinned(output(host), bytes); });
}

DRIVER_API cuMemHostAlloc(void** host, std::size_t bytes, unsigned) {
  return driver_call("cuMemHostAlloc", [&] { allocate_pinned(output(host), bytes); });
}

DRIVER_API cuMemFreeHost(void* host) {
  return driver_call("cuMemFreeHost", CallKind::releasing, [&] { unpin(host, true); });
}

DRIVER_API cuMemHostRegister_v2(void* host, std::size_t bytes, unsigned) {
  return driver_call("cuMemHostRegister", [&] {
    Context& context = current_context();
    check_unsafe_call();
    require(host != nullptr && bytes > 0, "there is nothing to pin");
    const auto next = state().pinned.lower_bound(host);
    if (process().memory.find(address_of(host)) != nullptr ||
        (next != state().pinned.end() && address_of(next->first) - address_of(host) < bytes)) {
      throw Failure{CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED};
    }
    pin(host, bytes, {&context});
  });
}

DRIVER_API cuMemHostUnregister(void* host) {
  return driver_call("cuMemHostUnregister", CallKind::releasing, [&] { unpin(host, false); });
}

DRIVER_API cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* host, unsigned) {
  return driver_call("cuMemHostGetDevicePointer", [&] {
    Range{address_of(host), 1}.check();
    output(address) = address_of(host);
  });
}

DRIVER_API cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return driver_call("cuPointerGetAttribute", [&] {
    const Region* region = process().memory.find(address);
    if (region == nullptr || (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && !is_reachable(*region))) {
      throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
    describe_pointer(value, attribute, address);
  });
}

DRIVER_API cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values, CUdeviceptr address) {
  return driver_call("cuPointerGetAttributes", [&] {
    for (unsigned i = 0; i < count; ++i) describe_pointer(values[i], attributes[i], address);
  });
}

DRIVER_API cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, std::size_t bytes) {
  return stream_call("cuMemcpyHtoD", nullptr, [&](Stream& stream) { upload(stream, {to, bytes}, from, true); });
}

DRIVER_API cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, std::size_t bytes, CUstream handle) {
  return stream_call("cuMemcpyHtoDAsync", handle, [&](Stream& stream) { upload(stream, {to, bytes}, from, false); });
}

DRIVER_API cuMemcpyDtoH_v2(void* to, CUdeviceptr from, std::size_t bytes) {
  return stream_call("cuMemcpyDtoH", nullptr, [&](Stream& stream) { download(stream, to, {from, bytes}, true); });
}

DRIVER_API cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, std::size_t bytes, CUstream handle) {
  return stream_call("cuMemcpyDtoHAsync", handle, [&](Stream& stream) { download(stream, to, {from, bytes}, false); });
}

DRIVER_API cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return stream_call("cuMemcpyDtoD", nullptr, [&](Stream& stream) { copy_on_device(stream, to, from, bytes); });
}

DRIVER_API cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream handle) {
  return stream_call("cuMemcpyDtoDAsync", handle, [&](Stream& stream) { copy_on_device(stream, to, from, bytes); });
}

DRIVER_API cuMemsetD8_v2(CUdeviceptr to, unsigned char value, std::size_t count) {
  return stream_call("cuMemsetD8", nullptr, [&](Stream& stream) { fill(stream, to, value, count, 1); });
}

DRIVER_API cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t count, CUstream handle) {
  return stream_call("cuMemsetD8Async", handle, [&](Stream& stream) { fill(stream, to, value, count, 1); });
}

DRIVER_API cuMemsetD32_v2(CUdeviceptr to, unsigned value, std::size_t count) {
  return stream_call("cuMemsetD32", nullptr, [&](Stream& stream) { fill(stream, to, value, count, 4); });
}

DRIVER_API cuMemsetD32Async(CUdeviceptr to, unsigned value, std::size_t count, CUstream handle) {
  return stream_call("cuMemsetD32Async", handle, [&](Stream& stream) { fill(stream, to, value, count, 4); });
}
