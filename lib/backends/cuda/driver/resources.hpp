// Owners of what the driver makes. Make them once their context is entered; destroy them anywhere.
#pragma once

#include "backends/cuda/driver/context.hpp"

namespace dynjit::cuda {

using SharedContext = std::shared_ptr<Context>;

/// Retires its handle when it is destroyed.
class Resource {
 public:
  Resource() = default;
  Resource(Resource&&) noexcept = default;
  Resource& operator=(Resource&& other) noexcept;
  ~Resource();

  /// A graph now refers to it, so only `release_unused` may free it.
  void mark_captured() const;

 protected:
  Resource(SharedContext context, Handle::Kind kind);
  std::uintptr_t value() const { return handle_.empty() ? 0 : handle_.front().value; }
  void set_value(std::uintptr_t value) { handle_.front().value = value; }

 private:
  SharedContext context_;
  mutable std::list<Handle> handle_;  ///< One node, or none.
};

class DeviceMemory : public Resource {
 public:
  DeviceMemory() = default;
  /// `purpose` is for the error, such as "a workspace".
  DeviceMemory(const SharedContext& context, std::int64_t bytes, std::string_view purpose);

  CUdeviceptr address() const { return value(); }
  std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

class PinnedMemory : public Resource {
 public:
  PinnedMemory() = default;
  PinnedMemory(const SharedContext& context, std::int64_t bytes, std::string_view purpose);

  std::byte* data() const { return reinterpret_cast<std::byte*>(value()); }
  std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

/// Replaces `memory` if it is too small, freeing the old block first. Its contents are lost.
template <class Memory>
void grow(Memory& memory, const SharedContext& context, std::int64_t bytes, std::string_view purpose) {
  if (memory.bytes() >= bytes) return;
  memory = Memory();
  memory = Memory(context, bytes, purpose);
}

/// It does not wait for the legacy stream, nor that for it.
class PrivateStream : public Resource {
 public:
  explicit PrivateStream(const SharedContext& context);
  CUstream get() const { return reinterpret_cast<CUstream>(value()); }
};

class Event : public Resource {
 public:
  explicit Event(const SharedContext& context);
  CUevent get() const { return reinterpret_cast<CUevent>(value()); }
};

/// Thrown for an image that the driver cannot read, which compiling again may cure.
class BadImage : public Error {
 public:
  explicit BadImage(const Error& error) : Error(error) {}
};

class Module : public Resource {
 public:
  /// From a cubin, or from PTX.
  Module(const SharedContext& context, const std::string& image);
  CUmodule get() const { return reinterpret_cast<CUmodule>(value()); }
};

}  // namespace dynjit::cuda
