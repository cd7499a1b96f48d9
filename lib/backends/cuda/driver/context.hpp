// A CUDA context that dynjit works in, and what is waiting to be freed there.
//
// No destructor calls the driver. One may run at exit, in a forked child, or from a garbage collector while a graph
// is being captured, and in each case a driver call would do harm. Resources are retired, and freed by a later call.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

#include "backends/cuda/driver/device.hpp"

namespace dynjit::cuda {

/// Something that the driver made.
struct Handle {
  /// In the order of freeing: a stream is drained before the memory that it may be copying goes.
  enum class Kind { stream, event, pinned_memory, device_memory, module };

  explicit Handle(Kind of_kind) : kind(of_kind) {}

  Kind kind;
  std::uintptr_t value = 0;
  std::atomic<bool> captured = false;  ///< A graph refers to it, and may outlive its owner.
};

class Context {
 public:
  /// The thread's current context if that is on this device, else the device's primary context.
  static std::shared_ptr<Context> acquire(int ordinal);

  /// Frees everything retired, and lets go of the contexts that nothing uses. No capture may be in progress.
  static void release_unused();

  Context(Device device, CUcontext handle, unsigned long long id, bool primary)
      : device_(std::move(device)), handle_(handle), id_(id), primary_(primary) {}

  const Device& device() const { return device_; }
  CUcontext handle() const { return handle_; }
  /// Never reused, as a handle can be.
  unsigned long long id() const { return id_; }

  /// Runs `body` with this context current, and leaves the thread's context as it was.
  template <class Body>
  void enter(const Body& body) const {
    push();
    CUcontext popped = nullptr;
    then_undo(body, driver().context_pop, &popped);
  }

  /// As `enter`, for work that allocates or waits. It does not void a capture that another thread has in progress.
  template <class Body>
  void enter_beside_captures(const Body& body) const {
    enter([&] {
      CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
      driver().swap_capture_mode(&mode);
      then_undo(body, driver().swap_capture_mode, &mode);
    });
  }

  /// Raises the threads' stack limit to this, so that no launch has to allocate. Call it once entered.
  void reserve_stack(std::size_t bytes);

  /// Takes the handles over. They come as list nodes, so that this cannot fail.
  void retire(std::list<Handle>& handles) noexcept;

  /// Frees the retired memory, streams and events that no graph refers to. Call it once entered.
  void free_retired_memory();
  /// Unloads the retired modules that no graph refers to, if many have gathered. Call it once entered.
  void unload_retired_modules();

 private:
  template <class Body, class Undo, class Argument>
  static void then_undo(const Body& body, const Undo& undo, Argument argument) {
    try {
      body();
    } catch (...) {
      undo.attempt(argument);
      throw;
    }
    undo(argument);
  }

  bool exists() const;
  void push() const;
  template <class Predicate>
  std::list<Handle> take_retired(const Predicate& wanted);
  void free_all_retired();

  Device device_;
  CUcontext handle_;
  unsigned long long id_;
  bool primary_;            ///< If so, we hold one retain of it. Otherwise it is the caller's.
  std::mutex stack_mutex_;  ///< Apart from the next, which destructors take, since raising the limit waits for the GPU.
  std::mutex mutex_;
  std::list<Handle> retired_;
};

}  // namespace dynjit::cuda
