#include "backends/cuda/driver/context.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <vector>

#include "support/fail.hpp"

namespace dynjit::cuda {
namespace {

/// Unloading voids any capture in progress, whatever the thread or the mode, so it is done seldom.
constexpr std::ptrdiff_t kMostRetiredModules = 64;

struct KnownContexts {
  std::mutex mutex;
  std::map<unsigned long long, std::shared_ptr<Context>> by_id;
};

KnownContexts& known_contexts() {
  static auto* const known = new KnownContexts;  // Leaked: the driver may be gone when statics are destroyed.
  return *known;
}

/// Lets a clean-up run to its end, and then throws the first error that it met.
class FirstError {
 public:
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const Error&) {
      if (!error_) error_ = std::current_exception();
    }
  }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
};

void free_handle(const Handle& handle) {
  const Driver& cu = driver();
  switch (handle.kind) {
    case Handle::Kind::stream:
      return cu.stream_destroy(reinterpret_cast<CUstream>(handle.value));
    case Handle::Kind::event:
      return cu.event_destroy(reinterpret_cast<CUevent>(handle.value));
    case Handle::Kind::pinned_memory:
      return cu.free_pinned(reinterpret_cast<void*>(handle.value));
    case Handle::Kind::device_memory:
      return cu.free(handle.value);
    case Handle::Kind::module:
      return cu.module_unload(reinterpret_cast<CUmodule>(handle.value));
  }
}

void free_handles(std::list<Handle> handles) {
  handles.sort([](const Handle& a, const Handle& b) { return a.kind < b.kind; });
  FirstError errors;
  for (const Handle& handle : handles) {
    if (handle.kind == Handle::Kind::stream) {
      errors.attempt([&] { driver().stream_synchronize(reinterpret_cast<CUstream>(handle.value)); });
    }
    errors.attempt([&] { free_handle(handle); });
  }
  errors.rethrow();
}

/// Null if the thread has none, one of another device, or one that has ended. After cudaDeviceReset, the primary
/// context stays current but is dead until it is retained again.
CUcontext current_context_on(const Device& device) {
  CUcontext current = nullptr;
  driver().context_current(&current);
  if (current == nullptr) return nullptr;
  CUdevice its_device = 0;
  const CUresult result = driver().context_device.attempt(&its_device);
  if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED) return nullptr;
  driver().context_device.check(result);
  return its_device == device.handle ? current : nullptr;
}

bool primary_is_active(const Device& device) {
  unsigned flags = 0;
  int active = 0;
  driver().primary_state(device.handle, &flags, &active);
  return active != 0;
}

bool is_idle_module(const Handle& handle) { return handle.kind == Handle::Kind::module && !handle.captured; }

}  // namespace

std::shared_ptr<Context> Context::acquire(int ordinal) {
  const Device device = query_device(ordinal);
  const Driver& cu = driver();
  CUcontext current = current_context_on(device);

  // The caller's context may be the primary one, and must then survive the caller's release of it. Retaining is the
  // only way to tell, but would start a primary context that is not active.
  CUcontext primary = nullptr;
  if (current == nullptr || primary_is_active(device)) cu.primary_retain(&primary, device.handle);
  CUcontext chosen = current != nullptr ? current : primary;

  std::shared_ptr<Context> context;
  bool keeps_retain = false;
  FirstError errors;
  errors.attempt([&] {
    unsigned long long id = 0;
    cu.context_id(chosen, &id);
    const std::lock_guard lock(known_contexts().mutex);
    const auto [known, is_new] =
        known_contexts().by_id.try_emplace(id, std::make_shared<Context>(device, chosen, id, chosen == primary));
    context = known->second;
    keeps_retain = is_new && chosen == primary;
  });
  if (primary != nullptr && !keeps_retain) errors.attempt([&] { cu.primary_release(device.handle); });
  errors.rethrow();
  return context;
}

void Context::release_unused() {
  const std::lock_guard lock(known_contexts().mutex);
  FirstError errors;
  std::erase_if(known_contexts().by_id, [&](const auto& known) {
    Context& context = *known.second;
    const bool unused = known.second.use_count() == 1;  // Read first: nothing can be retired once this holds.
    errors.attempt([&] { context.free_all_retired(); });
    if (!unused || !context.retired_.empty()) return false;
    if (context.primary_) errors.attempt([&] { driver().primary_release(context.device_.handle); });
    return true;
  });
  errors.rethrow();
}

// Asking for the id of a context that has ended is undefined. The driver tells when the primary one has, but of the
// caller's own it can only show that a later context has taken over the handle.
bool Context::exists() const {
  if (primary_ && !primary_is_active(device_)) return false;
  unsigned long long id = 0;
  const CUresult result = driver().context_id.attempt(handle_, &id);
  if (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED) return false;
  driver().context_id.check(result);
  return id == id_;
}

void Context::push() const {
  if (!exists()) {
    fail(Code::device,
         "the CUDA context in which this kernel or buffer was made has been destroyed or reset; make it again");
  }
  driver().context_push(handle_);
}

void Context::reserve_stack(std::size_t bytes) {
  const std::lock_guard lock(stack_mutex_);
  std::size_t limit = 0;
  driver().context_limit(&limit, CU_LIMIT_STACK_SIZE);
  if (bytes <= limit) return;  // Other kernels, the host program's too, may need all that there is.
  const CUresult result = driver().set_context_limit.attempt(CU_LIMIT_STACK_SIZE, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    fail(Code::out_of_memory,
         "a kernel needs {} bytes of stack for each thread that {} can run, and that much GPU memory is not free; free "
         "some, or use the tier shared, which spills the least",
         bytes, device_.name);
  }
  driver().set_context_limit.check(result);
}

void Context::retire(std::list<Handle>& handles) noexcept {
  const std::lock_guard lock(mutex_);
  retired_.splice(retired_.end(), handles);
}

template <class Predicate>
std::list<Handle> Context::take_retired(const Predicate& wanted) {
  const std::lock_guard lock(mutex_);
  std::list<Handle> taken;
  for (auto next = retired_.begin(); next != retired_.end();) {
    const auto handle = next++;
    if (wanted(*handle)) taken.splice(taken.end(), retired_, handle);
  }
  return taken;
}

void Context::free_retired_memory() {
  free_handles(
      take_retired([](const Handle& handle) { return handle.kind != Handle::Kind::module && !handle.captured; }));
}

void Context::unload_retired_modules() {
  {
    const std::lock_guard lock(mutex_);
    if (std::count_if(retired_.begin(), retired_.end(), is_idle_module) < kMostRetiredModules) return;
  }
  driver().context_synchronize();
  free_handles(take_retired(is_idle_module));
}

void Context::free_all_retired() {
  // The caller may have destroyed a context of its own, and a dangling handle must not reach the driver.
  if (!primary_ && current_context_on(device_) != handle_) return;
  const auto everything = [](const Handle&) { return true; };
  if (!exists()) {
    take_retired(everything);  // They ended with their context.
    return;
  }
  enter([&] {
    std::list<Handle> handles = take_retired(everything);
    if (handles.empty()) return;
    FirstError errors;
    errors.attempt([] { driver().context_synchronize(); });
    errors.attempt([&] { free_handles(std::move(handles)); });
    errors.rethrow();
  });
}

}  // namespace dynjit::cuda
