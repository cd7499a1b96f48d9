// Streams and events. Work is only queued, and runs when something waits for it.
#include <algorithm>
#include <utility>

#include "emulator/driver/state.hpp"

namespace dynjit::emulator {
namespace {

Stream& create_stream(Context& context, bool is_blocking, bool is_default) {
  std::vector<CUstream>& destroyed = state().destroyed_streams;
  const bool reuses = !is_default && !destroyed.empty();
  const auto handle = reuses ? destroyed.back() : new_handle<CUstream>();
  if (reuses) destroyed.pop_back();
  return state().streams[handle] = {handle, &context, is_blocking, is_default, ++process().last_id};
}

bool is_legacy(const Stream& stream) { return stream.handle == nullptr; }

/// The legacy stream and the blocking streams of its context wait for each other.
bool waits_for(const Stream& stream, const Stream& other) {
  return &stream == &other || (stream.context == other.context && stream.is_blocking && other.is_blocking &&
                               (is_legacy(stream) || is_legacy(other)));
}

void run(Work& work) {
  for (const auto& earlier : work.after) work.end_time = std::max(work.end_time, earlier->end_time);
  try {
    if (work.action && work.context->sticky_error == CUDA_SUCCESS) {
      work.end_time += work.action(work.stream, work.from_graph);
    }
  } catch (const Failure& failure) {
    if (failure.finding) report(*failure.finding);
    work.context->sticky_error = failure.result;
  }
  work = {.done = true, .end_time = work.end_time};
}

void run_wanted() {
  std::vector<std::shared_ptr<Work>>& pending = state().pending;
  for (auto work = pending.rbegin(); work != pending.rend(); ++work) {
    for (const auto& earlier : (*work)->after) earlier->wanted |= (*work)->wanted;
  }
  for (const auto& work : pending) {
    if (work->wanted && !work->done) run(*work);
  }
  std::erase_if(pending, [](const auto& work) { return work->done; });
}

/// Returns whether the work was done already.
bool wait_for(const std::shared_ptr<Work>& work) {
  if (work == nullptr || work->done) return true;
  work->wanted = true;
  run_wanted();
  return false;
}

Event& uncaptured_event(CUevent handle) {
  Event& event = object_of(state().events, handle);
  if (event.position.capture) {
    break_capture(*event.position.capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in a capture");
  }
  check_healthy(*event.context);
  return event;
}

// A query says "not ready" once and lets the work run, so that polling ends.
void wait_for_stream(CUstream handle, bool is_query) {
  Stream& stream = stream_of(handle);
  check_healthy(*stream.context);
  forbid_in_capture(stream);
  check_unsafe_call();
  const bool was_busy = stream.end.work != nullptr && !stream.end.work->done;
  finish(stream);
  if (is_query && was_busy) throw Failure{CUDA_ERROR_NOT_READY};
  check_healthy(*stream.context);
}

void wait_for_event(CUevent handle, bool is_query) {
  const Event& event = uncaptured_event(handle);
  check_unsafe_call();
  if (!wait_for(event.position.work) && is_query) throw Failure{CUDA_ERROR_NOT_READY};
  check_healthy(*event.context);
}

void join_capture(Stream& stream, const Position& position) {
  if (position.capture == nullptr) {
    break_capture(*stream.end.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "the event is from outside the capture");
  }
  if (position.capture->ended) break_capture(*position.capture, CUDA_ERROR_CAPTURED_EVENT, "the event's capture ended");
  if (is_legacy(stream)) {
    break_capture(*position.capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot join a capture");
  }
  if (stream.end.capture != nullptr && stream.end.capture != position.capture) {
    break_capture(*stream.end.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "the event is from another capture");
  }
  stream.end.capture = position.capture;
  stream.end.captured.insert(position.captured.begin(), position.captured.end());
}

CUresult elapsed_time(float* milliseconds, CUevent start, CUevent end) {
  return driver_call("cuEventElapsedTime", [&] {
    const auto time_of = [](CUevent handle) {
      const Event& event = uncaptured_event(handle);
      if (!event.is_timed || event.position.work == nullptr) {
        refuse(Fault::bad_argument, CUDA_ERROR_INVALID_HANDLE, "an event was never recorded, or keeps no time");
      }
      if (!event.position.work->done) throw Failure{CUDA_ERROR_NOT_READY};
      return event.position.work->end_time;
    };
    const double start_time = time_of(start);
    output(milliseconds) = static_cast<float>(time_of(end) - start_time);
  });
}

}  // namespace

Stream& stream_of(CUstream handle) {
  if (handle != nullptr && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
    return object_of(state().streams, handle);
  }
  Context& context = any_current_context();
  const bool per_thread = handle == CU_STREAM_PER_THREAD;
  CUstream& known = context.default_streams[per_thread ? std::this_thread::get_id() : std::thread::id()];
  if (known == nullptr) {
    known = std::exchange(create_stream(context, true, true).handle, per_thread ? handle : nullptr);
  }
  return state().streams.at(known);
}

Stream& own_stream(CUstream handle) {
  const Context& context = current_context();
  Stream& stream = stream_of(handle);
  if (stream.context != &context) {
    refuse(Fault::wrong_context, CUDA_ERROR_INVALID_HANDLE, "the stream is not of the current context");
  }
  return stream;
}

void submit(Stream& stream, Action action, bool from_graph) {
  check_capture(stream);
  if (Capture* capture = stream.end.capture.get()) {
    stream.end.captured.insert(capture->actions.size());
    capture->actions.push_back(std::move(action));
    return;
  }
  const auto work = std::make_shared<Work>(Work{std::move(action), stream.handle, from_graph, stream.context});
  for (const auto& [handle, other] : state().streams) {
    if (other.end.work != nullptr && waits_for(stream, other)) work->after.push_back(other.end.work);
  }
  state().pending.push_back(stream.end.work = work);
}

void finish(Stream& stream) {
  if (is_legacy(stream)) submit(stream, {});
  wait_for(stream.end.work);
}

void finish_all(const Context* context) {
  for (const auto& work : state().pending) work->wanted |= context == nullptr || work->context == context;
  run_wanted();
}

}  // namespace dynjit::emulator

using namespace dynjit::emulator;

DRIVER_API cuStreamCreate(CUstream* stream, unsigned flags) {
  return driver_call("cuStreamCreate", [&] {
    require(flags <= CU_STREAM_NON_BLOCKING, "unknown flags");
    CUstream& result = output(stream);
    result = create_stream(current_context(), flags != CU_STREAM_NON_BLOCKING, false).handle;
  });
}

DRIVER_API cuStreamDestroy_v2(CUstream handle) {
  return driver_call("cuStreamDestroy", CallKind::releasing, [&] {
    const Stream& stream = object_of(state().streams, handle);
    const Context& context = *stream.context;
    if (stream.end.capture) stream.end.capture->invalidated = true;
    state().streams.erase(handle);  // Its work stays queued, and no later stream waits for it.
    state().destroyed_streams.push_back(handle);
    check_healthy(context);
  });
}

DRIVER_API cuStreamSynchronize(CUstream stream) {
  return driver_call("cuStreamSynchronize", [&] { wait_for_stream(stream, false); });
}

DRIVER_API cuStreamQuery(CUstream stream) {
  return driver_call("cuStreamQuery", [&] { wait_for_stream(stream, true); });
}

DRIVER_API cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return driver_call("cuStreamGetCtx", [&] { output(context) = stream_of(stream).context->handle; });
}

DRIVER_API cuStreamGetId(CUstream stream, unsigned long long* id) {
  return driver_call("cuStreamGetId", [&] {
    forbid_in_capture(stream_of(stream));
    output(id) = stream_of(stream).id;
  });
}

DRIVER_API cuStreamGetDevice(CUstream stream, CUdevice* device) {
  return driver_call("cuStreamGetDevice", [&] {
    forbid_in_capture(stream_of(stream));
    output(device) = stream_of(stream).context->device;
  });
}

DRIVER_API cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  return driver_call("cuStreamWaitEvent", [&] {
    require(flags == 0, "the emulator knows no flags");
    Stream& stream = own_stream(handle);
    const Position& position = object_of(state().events, event).position;
    if (position.capture == nullptr && position.work == nullptr) return;
    if (position.capture != nullptr || stream.end.capture != nullptr) return join_capture(stream, position);
    submit(stream, {});
    stream.end.work->after.push_back(position.work);
  });
}

DRIVER_API cuEventCreate(CUevent* event, unsigned flags) {
  return driver_call("cuEventCreate", [&] {
    Context& context = current_context();
    output(event) = new_handle<CUevent>();
    state().events[*event] = {&context, (flags & CU_EVENT_DISABLE_TIMING) == 0};
  });
}

DRIVER_API cuEventDestroy_v2(CUevent event) {
  return driver_call("cuEventDestroy", CallKind::releasing, [&] {
    const Context& context = *object_of(state().events, event).context;
    state().events.erase(event);
    check_healthy(context);
  });
}

DRIVER_API cuEventRecord(CUevent event_handle, CUstream stream_handle) {
  return driver_call("cuEventRecord", [&] {
    Event& event = object_of(state().events, event_handle);
    Stream& stream = own_stream(stream_handle);
    if (event.context != stream.context) {
      refuse(Fault::wrong_context, CUDA_ERROR_INVALID_HANDLE, "the event and the stream are of different contexts");
    }
    check_capture(stream);
    if (stream.end.capture == nullptr) submit(stream, {});
    event.position = stream.end;
  });
}

DRIVER_API cuEventSynchronize(CUevent event) {
  return driver_call("cuEventSynchronize", [&] { wait_for_event(event, false); });
}

DRIVER_API cuEventQuery(CUevent event) {
  return driver_call("cuEventQuery", [&] { wait_for_event(event, true); });
}

#undef cuEventElapsedTime
DRIVER_API cuEventElapsedTime(float* time, CUevent start, CUevent end) { return elapsed_time(time, start, end); }
DRIVER_API cuEventElapsedTime_v2(float* time, CUevent start, CUevent end) { return elapsed_time(time, start, end); }
