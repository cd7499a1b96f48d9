// Everything that the emulated driver holds. One lock guards it, for the whole of each call.
#pragma once

#include <mutex>
#include <set>
#include <thread>

#include "emulator/failure.hpp"
#include "emulator/ptx/machine.hpp"

#define DRIVER_API extern "C" [[gnu::visibility("default")]] CUresult

namespace dynjit::emulator {

struct Context {
  CUcontext handle = nullptr;
  std::uint64_t id = 0;  ///< A primary context keeps its handle when it is reset, but not its id.
  int device = 0;
  bool is_primary = false;
  int retains = 0;
  bool is_active = true;  ///< A primary context is not, from a reset or its last release until it is retained again.
  std::size_t stack_limit = 1024;  ///< Bytes for each thread.
  CUresult sticky_error = CUDA_SUCCESS;
  std::int64_t device_bytes = 0;
  std::map<std::thread::id, CUstream> default_streams;  ///< The legacy one is that of no thread.
  std::set<std::uint64_t> peers;                        ///< The ids of the contexts whose memory its kernels may use.
};

/// What a piece of work does. It returns the milliseconds that events see it take.
using Action = std::function<double(CUstream stream, bool from_graph)>;

struct Work {
  Action action;
  CUstream stream = nullptr;
  bool from_graph = false;
  Context* context = nullptr;
  std::vector<std::shared_ptr<Work>> after;
  bool wanted = false;
  bool done = false;
  double end_time = 0;
};

struct Capture {
  CUstream origin = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::thread::id thread;
  std::vector<Action> actions;
  bool invalidated = false;
  bool ended = false;
};

/// A point in a stream, which an event remembers.
struct Position {
  std::shared_ptr<Work> work;
  std::shared_ptr<Capture> capture;
  std::set<std::size_t> captured;  ///< The actions of the capture that come before it.
};

struct Stream {
  CUstream handle = nullptr;
  Context* context = nullptr;
  bool is_blocking = true;
  bool is_default = false;
  std::uint64_t id = 0;  ///< Never used twice, as a handle is.
  Position end;
};

struct Event {
  Context* context = nullptr;
  bool is_timed = true;
  Position position;
};

struct Graph {
  Context* context = nullptr;
  std::vector<Action> actions;
};

using ByKernel = std::map<std::string, int, std::less<>>;

struct Module {
  Context* context = nullptr;
  Program program;
  ByKernel registers;  ///< Like the next, empty unless it came as a cubin.
  ByKernel stack_bytes;
};

struct Kernel {
  Context* context = nullptr;
  CUmodule module = nullptr;
  const Function* function = nullptr;
  int registers = 0;
  int stack_bytes = 0;
  int max_dynamic_shared_bytes = 0;
};

struct PinnedBlock {
  Context* context = nullptr;
  std::unique_ptr<void, decltype(&std::free)> owned{nullptr, std::free};  ///< Null if it was only registered.
  bool is_managed = false;  ///< It counts as device memory, which the host and every device can use.
};

struct Injection {
  std::string name;  ///< Empty for any call.
  std::int64_t countdown = 0;
  CUresult error = CUDA_ERROR_UNKNOWN;
};

/// What `reset` forgets.
struct State {
  Configuration configuration;
  std::vector<Call> calls;
  std::vector<Launch> launches;
  std::vector<Finding> findings;
  std::vector<Injection> injections;
  Timing timing;
  std::map<std::string, std::string> images;  ///< PTX, by the hash of its cubin.

  std::map<CUcontext, Context> contexts;
  std::map<CUcontext, std::uint64_t> destroyed_contexts;  ///< With their ids. New contexts take these handles.
  std::map<CUstream, Stream> streams;
  std::vector<CUstream> destroyed_streams;  ///< The last one is the next stream's handle.
  std::map<CUevent, Event> events;
  std::map<CUgraph, Graph> graphs;
  std::map<CUgraphExec, Graph> executables;
  std::map<CUmodule, Module> modules;
  std::map<CUfunction, Kernel> kernels;
  std::map<void*, PinnedBlock> pinned;
  std::vector<std::shared_ptr<Work>> pending;  ///< In the order of submission.
};

struct ThreadState {
  std::uint64_t generation = 0;
  std::vector<CUcontext> contexts;
  CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
};

struct Process {
  std::mutex mutex;
  State state;
  AddressSpace memory;
  std::uint64_t generation = 0;  ///< Counts the resets.
  std::uint64_t last_id = 0;
  int initialised_in = 0;  ///< A process id.
};

Process& process();
inline State& state() { return process().state; }
ThreadState& thread_state();

enum class CallKind {
  ordinary,
  before_init,  ///< Needs no cuInit.
  releasing,    ///< Takes effect even when it is made to fail.
};

/// Runs the body of a driver call: locks, logs, injects failures, and turns a Failure into a result.
CUresult driver_call(std::string_view name, CallKind kind, const std::function<void()>& body);
inline CUresult driver_call(std::string_view name, const std::function<void()>& body) {
  return driver_call(name, CallKind::ordinary, body);
}
void report(const Finding& finding);

/// Refuses with CUDA_ERROR_INVALID_VALUE.
void require(bool condition, std::string_view what);

template <class T>
T& output(T* pointer) {
  require(pointer != nullptr, "the place for a result is null");
  return *pointer;
}

/// Handles are numbers, never pointers. This one has not been used before.
template <class Handle>
Handle new_handle() {
  return reinterpret_cast<Handle>(++process().last_id << 12);
}

template <class Handle, class Object>
Object& object_of(std::map<Handle, Object>& objects, Handle handle) {
  const auto found = objects.find(handle);
  if (found == objects.end())
    refuse(Fault::bad_argument, CUDA_ERROR_INVALID_HANDLE, "a handle is not, or no longer, valid");
  return found->second;
}

// Devices and contexts.

struct Limits {
  int shared_per_block = 0;  ///< By opting in.
  int shared_per_multiprocessor = 0;
  int reserved_shared = 0;
  int threads_per_multiprocessor = 0;
  int blocks_per_multiprocessor = 0;
};

inline constexpr int kMostThreadsInBlock = 1024;
inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr int kRegistersInMultiprocessor = 65536;

const Device& device_at(CUdevice ordinal);
bool can_be_peers(CUdevice device, CUdevice peer);
Limits limits_of(const Device& device);

Context* find_current_context();
/// The current context, whether or not it is poisoned.
Context& any_current_context();
/// The current context, after `check_healthy`.
Context& current_context();
/// Fails with the context's sticky error, if it has one.
void check_healthy(const Context& context);
/// Waits for the context's work, since the threads' local memory is allocated anew.
void set_stack_limit(Context& context, std::size_t bytes);

// Streams.

Stream& stream_of(CUstream handle);
/// A stream that is about to get work, which must be one of the current context.
Stream& own_stream(CUstream handle);
/// Queues the action, or records it if the stream is capturing.
void submit(Stream& stream, Action action, bool from_graph = false);
/// Runs the stream's work and all that it waits for, and nothing else.
void finish(Stream& stream);
/// Runs the work of a context, or with null that of all.
void finish_all(const Context* context);

// Capture.

/// Fails if the stream's capture is void, or if using the stream would involve a capturing one.
void check_capture(const Stream& stream);
/// Voids the capture and refuses the call.
[[noreturn]] void break_capture(Capture& capture, CUresult result, std::string_view why);
void forbid_in_capture(const Stream& stream);
/// For the calls that a capture forbids according to its mode and the calling thread's.
void check_unsafe_call();
/// For the calls that no capture in the context survives.
void forbid_during_captures(const Context& context);

}  // namespace dynjit::emulator
