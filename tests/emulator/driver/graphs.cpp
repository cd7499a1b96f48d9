// Stream capture, its rules, and replay.
#include <utility>

#include "emulator/driver/state.hpp"

namespace dynjit::emulator {
namespace {

/// Voids every capture whose stream meets the condition, and refuses the call if there was one.
void break_captures_if(const std::function<bool(const Stream&, const Capture&)>& condition, CUresult result,
                       std::string_view why) {
  Capture* broken = nullptr;
  for (const auto& [handle, stream] : state().streams) {
    if (stream.end.capture == nullptr || !condition(stream, *stream.end.capture)) continue;
    broken = stream.end.capture.get();
    broken->invalidated = true;
  }
  if (broken != nullptr) break_capture(*broken, result, why);
}

bool blocks_legacy(const Stream& capturing, const Stream& stream) {
  return stream.handle == nullptr && capturing.is_blocking && capturing.context == stream.context;
}

constexpr std::string_view kLegacyRule = "the legacy stream is used while a blocking stream captures";

}  // namespace

void break_capture(Capture& capture, CUresult result, std::string_view why) {
  capture.invalidated = true;
  refuse(Fault::capture_rule, result, "{}", why);
}

void check_capture(const Stream& stream) {
  if (stream.end.capture && stream.end.capture->invalidated) throw Failure{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};
  break_captures_if([&](const Stream& capturing, const Capture&) { return blocks_legacy(capturing, stream); },
                    CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, kLegacyRule);
}

void forbid_in_capture(const Stream& stream) {
  check_capture(stream);
  if (stream.end.capture)
    break_capture(*stream.end.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
}

void check_unsafe_call() {
  const CUstreamCaptureMode mode = thread_state().capture_mode;
  if (mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  const auto forbids = [&](const Stream&, const Capture& capture) {
    return capture.thread == std::this_thread::get_id()
               ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
               : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  };
  break_captures_if(forbids, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this call is unsafe during a capture");
}

void forbid_during_captures(const Context& context) {
  break_captures_if([&](const Stream& stream, const Capture&) { return stream.context == &context; },
                    CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream of this context is capturing");
}

}  // namespace dynjit::emulator

using namespace dynjit::emulator;

DRIVER_API cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  // Putting the mode back is a clean-up.
  return driver_call(
      "cuThreadExchangeStreamCaptureMode",
      mode != nullptr && *mode == CU_STREAM_CAPTURE_MODE_RELAXED ? CallKind::ordinary : CallKind::releasing,
      [&] { std::swap(output(mode), thread_state().capture_mode); });
}

DRIVER_API cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  return driver_call("cuStreamBeginCapture", [&] {
    Stream& stream = own_stream(handle);
    if (stream.handle == nullptr) {
      refuse(Fault::capture_rule, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot capture");
    }
    if (stream.end.capture) refuse(Fault::capture_rule, CUDA_ERROR_ILLEGAL_STATE, "the stream is already capturing");
    stream.end.capture = std::make_shared<Capture>(Capture{handle, mode, std::this_thread::get_id()});
  });
}

DRIVER_API cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return driver_call("cuStreamEndCapture", [&] {
    output(graph) = nullptr;
    Stream& stream = stream_of(handle);
    const std::shared_ptr<Capture> capture = stream.end.capture;
    if (!capture) refuse(Fault::capture_rule, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    if (capture->origin != handle)
      break_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "another stream began it");
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != std::this_thread::get_id()) {
      break_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "another thread began it");
    }
    const bool joined = stream.end.captured.size() == capture->actions.size();
    capture->ended = true;
    for (auto& [other_handle, other] : state().streams) {
      if (other.end.capture == capture) other.end = {other.end.work};
    }
    if (capture->invalidated) throw Failure{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};
    if (!joined) break_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "work forked from it was not joined");
    *graph = new_handle<CUgraph>();
    state().graphs[*graph] = {stream.context, std::move(capture->actions)};
  });
}

DRIVER_API cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return driver_call("cuStreamIsCapturing", [&] {
    const Stream& stream = stream_of(handle);
    for (const auto& [other_handle, other] : state().streams) {
      if (other.end.capture && blocks_legacy(other, stream)) {  // Asking does not void the capture.
        refuse(Fault::capture_rule, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "{}", kLegacyRule);
      }
    }
    const Capture* capture = stream.end.capture.get();
    output(status) = capture == nullptr     ? CU_STREAM_CAPTURE_STATUS_NONE
                     : capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
}

DRIVER_API cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph handle, unsigned long long) {
  return driver_call("cuGraphInstantiateWithFlags", [&] {
    const Graph& graph = object_of(state().graphs, handle);
    check_healthy(*graph.context);
    output(executable) = new_handle<CUgraphExec>();
    state().executables[*executable] = graph;
  });
}

DRIVER_API cuGraphLaunch(CUgraphExec executable, CUstream handle) {
  return driver_call("cuGraphLaunch", [&] {
    const Graph& graph = object_of(state().executables, executable);
    Stream& stream = own_stream(handle);
    if (graph.context != stream.context) {
      refuse(Fault::wrong_context, CUDA_ERROR_INVALID_HANDLE, "the graph was captured in another context");
    }
    forbid_in_capture(stream);
    for (const Action& action : graph.actions) submit(stream, action, true);
  });
}

DRIVER_API cuGraphDestroy(CUgraph graph) {
  return driver_call("cuGraphDestroy", CallKind::releasing,
                     [&] { require(state().graphs.erase(graph) != 0, "there is no such graph"); });
}

DRIVER_API cuGraphExecDestroy(CUgraphExec executable) {
  return driver_call("cuGraphExecDestroy", CallKind::releasing,
                     [&] { require(state().executables.erase(executable) != 0, "there is no such graph"); });
}
