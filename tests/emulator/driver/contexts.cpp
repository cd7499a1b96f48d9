#include <utility>

#include "emulator/driver/state.hpp"

namespace dynjit::emulator {
namespace {

Context& create_context(CUdevice device, bool is_primary) {
  device_at(device);
  auto& destroyed = state().destroyed_contexts;
  const auto handle = destroyed.empty() ? new_handle<CUcontext>() : destroyed.extract(destroyed.begin()).key();
  return state().contexts[handle] = {handle, ++process().last_id, device, is_primary, 0, !is_primary};
}

Context& primary_of(CUdevice device) {
  for (auto& [handle, context] : state().contexts) {
    if (context.is_primary && context.device == device) return context;
  }
  return create_context(device, true);
}

Context& context_of(CUcontext handle) {
  const auto found = state().contexts.find(handle);
  if (found == state().contexts.end()) {
    refuse(Fault::wrong_context, CUDA_ERROR_INVALID_CONTEXT, "the context is not, or no longer, valid");
  }
  return found->second;
}

Context& active(Context* context) {
  if (context == nullptr || !context->is_active) {
    refuse(Fault::wrong_context, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context has been destroyed");
  }
  return *context;
}

/// Frees all that the context holds, and leaves it inactive.
void clear_context(Context& context) {
  finish_all(&context);
  const auto erase_own = [&](auto&... objects) {
    (std::erase_if(objects, [&](const auto& entry) { return entry.second.context == &context; }), ...);
  };
  State& all = state();
  erase_own(all.streams, all.events, all.graphs, all.executables, all.kernels, all.modules, all.pinned);
  process().memory.remove_all(context.id);
  context = {context.handle, context.id, context.device, context.is_primary, context.retains, false};
}

/// Asking for the id of a context that has ended is undefined. The answer here is the worst one: that it still lives.
std::uint64_t id_of(CUcontext handle) {
  const auto destroyed = state().destroyed_contexts.find(handle);
  const bool is_destroyed = destroyed != state().destroyed_contexts.end();
  if (is_destroyed || !context_of(handle).is_active) {
    report({Fault::wrong_context, "cuCtxGetId: the context has been destroyed, so the call is undefined"});
  }
  return is_destroyed ? destroyed->second : context_of(handle).id;
}

CUresult create_current_context(CUcontext* handle, CUdevice device) {
  return driver_call("cuCtxCreate", [&] {
    CUcontext& result = output(handle);
    result = thread_state().contexts.emplace_back(create_context(device, false).handle);
  });
}

}  // namespace

Context* find_current_context() {
  const std::vector<CUcontext>& stack = thread_state().contexts;
  const auto found = state().contexts.find(stack.empty() ? nullptr : stack.back());
  return found == state().contexts.end() ? nullptr : &found->second;
}

Context& any_current_context() {
  if (thread_state().contexts.empty()) {
    refuse(Fault::wrong_context, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  }
  return active(find_current_context());
}

Context& current_context() {
  Context& context = any_current_context();
  check_healthy(context);
  return context;
}

void set_stack_limit(Context& context, std::size_t bytes) {
  finish_all(&context);
  context.stack_limit = bytes;
}

void check_healthy(const Context& context) {
  if (context.sticky_error != CUDA_SUCCESS) throw Failure{context.sticky_error};
}

}  // namespace dynjit::emulator

using namespace dynjit::emulator;

DRIVER_API cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return driver_call("cuDevicePrimaryCtxRetain", [&] {
    Context& context = primary_of(device);
    output(handle) = context.handle;
    ++context.retains;
    if (!std::exchange(context.is_active, true)) context.id = ++process().last_id;
  });
}

DRIVER_API cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return driver_call("cuDevicePrimaryCtxRelease", CallKind::releasing, [&] {
    Context& context = primary_of(device);
    if (context.retains == 0)
      refuse(Fault::wrong_context, CUDA_ERROR_INVALID_CONTEXT, "no retain matches this release");
    if (--context.retains == 0) clear_context(context);
  });
}

DRIVER_API cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return driver_call("cuDevicePrimaryCtxReset", [&] { clear_context(primary_of(device)); });
}

DRIVER_API cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return driver_call("cuDevicePrimaryCtxGetState", [&] {
    output(is_active) = primary_of(device).is_active;
    output(flags) = 0;
  });
}

DRIVER_API cuCtxCreate_v2(CUcontext* handle, unsigned, CUdevice device) {
  return create_current_context(handle, device);
}

#if CUDA_VERSION >= 12050
DRIVER_API cuCtxCreate_v4(CUcontext* handle, CUctxCreateParams*, unsigned, CUdevice device) {
  return create_current_context(handle, device);
}
#endif

DRIVER_API cuCtxDestroy_v2(CUcontext handle) {
  return driver_call("cuCtxDestroy", CallKind::releasing, [&] {
    Context& context = context_of(handle);
    if (context.is_primary) refuse(Fault::wrong_context, CUDA_ERROR_INVALID_CONTEXT, "a primary context is released");
    if (find_current_context() == &context) thread_state().contexts.pop_back();
    clear_context(context);
    state().destroyed_contexts[handle] = context.id;
    state().contexts.erase(handle);
  });
}

DRIVER_API cuCtxPushCurrent_v2(CUcontext handle) {
  return driver_call("cuCtxPushCurrent", [&] { thread_state().contexts.push_back(context_of(handle).handle); });
}

DRIVER_API cuCtxPopCurrent_v2(CUcontext* handle) {
  return driver_call("cuCtxPopCurrent", CallKind::releasing, [&] {
    std::vector<CUcontext>& stack = thread_state().contexts;
    if (stack.empty()) refuse(Fault::wrong_context, CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
    if (handle != nullptr) *handle = stack.back();
    stack.pop_back();
  });
}

DRIVER_API cuCtxSetCurrent(CUcontext handle) {
  return driver_call("cuCtxSetCurrent", [&] {
    if (handle != nullptr) context_of(handle);
    std::vector<CUcontext>& stack = thread_state().contexts;
    if (!stack.empty()) stack.pop_back();
    if (handle != nullptr) stack.push_back(handle);
  });
}

DRIVER_API cuCtxGetCurrent(CUcontext* handle) {
  return driver_call("cuCtxGetCurrent", [&] {
    const std::vector<CUcontext>& stack = thread_state().contexts;
    output(handle) = stack.empty() ? nullptr : stack.back();
  });
}

DRIVER_API cuCtxGetDevice(CUdevice* device) {
  return driver_call("cuCtxGetDevice", [&] {
    // No finding, since asking is the way to learn that the current context has ended.
    const Context* context = find_current_context();
    if (!thread_state().contexts.empty() && (context == nullptr || !context->is_active)) {
      throw Failure{CUDA_ERROR_CONTEXT_IS_DESTROYED};
    }
    output(device) = any_current_context().device;
  });
}

DRIVER_API cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return driver_call("cuCtxGetId", [&] { output(id) = handle != nullptr ? id_of(handle) : any_current_context().id; });
}

DRIVER_API cuCtxGetLimit(std::size_t* value, CUlimit limit) {
  return driver_call("cuCtxGetLimit", [&] {
    require(limit == CU_LIMIT_STACK_SIZE, "the emulator does not know this limit");
    output(value) = current_context().stack_limit;
  });
}

DRIVER_API cuCtxSetLimit(CUlimit limit, std::size_t value) {
  return driver_call("cuCtxSetLimit", [&] {
    require(limit == CU_LIMIT_STACK_SIZE, "the emulator does not know this limit");
    Context& context = current_context();
    forbid_during_captures(context);
    set_stack_limit(context, value);
  });
}

DRIVER_API cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  return driver_call("cuCtxEnablePeerAccess", [&] {
    require(flags == 0, "the flags must be 0");
    Context& context = current_context();
    const Context& peer = active(&context_of(handle));
    if (!can_be_peers(context.device, peer.device)) throw Failure{CUDA_ERROR_PEER_ACCESS_UNSUPPORTED};
    if (!context.peers.insert(peer.id).second) throw Failure{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED};
  });
}

DRIVER_API cuCtxDisablePeerAccess(CUcontext handle) {
  return driver_call("cuCtxDisablePeerAccess", [&] {
    Context& context = current_context();
    finish_all(&context);
    if (context.peers.erase(context_of(handle).id) == 0) throw Failure{CUDA_ERROR_PEER_ACCESS_NOT_ENABLED};
  });
}

DRIVER_API cuCtxSynchronize() {
  return driver_call("cuCtxSynchronize", [&] {
    const Context& context = current_context();
    forbid_during_captures(context);
    finish_all(&context);
    check_healthy(context);
  });
}
