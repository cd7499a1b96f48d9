#include <limits>

#include "backends/cuda/driver/resources.hpp"
#include "dynjit/gpu.hpp"
#include "support/fail.hpp"

namespace dynjit::gpu {
namespace {

void check_copy(const DeviceBuffer& buffer, const void* host, std::size_t bytes) {
  if (bytes > buffer.bytes()) {
    fail(Code::shape_mismatch, "cannot copy {} bytes with a device buffer of {}; make the buffer larger", bytes,
         buffer.bytes());
  }
  if (bytes > 0 && host == nullptr)
    fail(Code::invalid_argument, "cannot copy {} bytes with a null host pointer", bytes);
}

}  // namespace

struct DeviceBuffer::State {
  cuda::SharedContext context;
  cuda::DeviceMemory memory;

  /// Lets `enqueue` add to the stream, and waits for all of it.
  template <class Enqueue>
  void finish(Stream stream, const Enqueue& enqueue) const {
    context->enter_beside_captures([&] {
      enqueue(static_cast<CUstream>(stream));
      cuda::driver().stream_synchronize(static_cast<CUstream>(stream));
    });
  }
};

void DeviceBuffer::Release::operator()(State* state) const { delete state; }

DeviceBuffer::DeviceBuffer(std::size_t bytes, int device) {
  if (bytes > std::numeric_limits<std::int64_t>::max()) {
    fail(Code::limit_exceeded, "no GPU holds a buffer of {} bytes; check for a negative size", bytes);
  }
  state_.reset(new State{cuda::Context::acquire(device)});
  state_->context->enter_beside_captures(
      [&] { state_->memory = cuda::DeviceMemory(state_->context, static_cast<std::int64_t>(bytes), "this buffer"); });
}

void* DeviceBuffer::address() const { return state_ ? reinterpret_cast<void*>(state_->memory.address()) : nullptr; }

std::size_t DeviceBuffer::bytes() const { return state_ ? state_->memory.bytes() : 0; }

void DeviceBuffer::upload(const void* host, std::size_t bytes, Stream stream) {
  check_copy(*this, host, bytes);
  if (bytes == 0) return;
  state_->finish(stream, [&](CUstream on) { cuda::driver().upload(state_->memory.address(), host, bytes, on); });
}

void DeviceBuffer::download(void* host, std::size_t bytes, Stream stream) const {
  check_copy(*this, host, bytes);
  if (bytes == 0) return;
  state_->finish(stream, [&](CUstream on) { cuda::driver().download(host, state_->memory.address(), bytes, on); });
}

void DeviceBuffer::synchronize(Stream stream) const {
  if (!state_) fail(Code::invalid_argument, "this buffer is on no device; synchronize through one made with a size");
  state_->finish(stream, [](CUstream) {});
}

}  // namespace dynjit::gpu
