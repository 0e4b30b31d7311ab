// Streams and events.
#include "machine.h"
#include "memory.h"
#include "queue.h"

namespace vgpu {
namespace {

struct Event {
  bool timed;
  std::shared_ptr<Task> recorded;
};
Handles<Event>& events = immortal<Handles<Event>>();

}  // namespace

API cuStreamCreate(Handle* handle, unsigned flags) {
  return in_context([&] {
    require(!(flags & ~STREAM_NON_BLOCKING));
    const auto stream = std::make_shared<Stream>();
    stream->blocking = !flags;
    *handle = streams().add(stream);
  });
}

API cuStreamCreateWithPriority(Handle* handle, unsigned flags, int) { return cuStreamCreate(handle, flags); }

API cuStreamDestroy_v2(Handle handle) {
  return in_context([&] {
    streams().at(handle)->destroyed = true;
    streams().remove(handle);
    protect_memory();
  });
}

API cuStreamGetFlags(Handle handle, unsigned* flags) {
  return in_context([&] { *flags = stream_of(handle)->blocking ? 0 : STREAM_NON_BLOCKING; });
}

API cuStreamSynchronize(Handle handle) {
  return in_context([&] {
    const auto stream = stream_of(handle);
    wait_for(stream == stream_of(nullptr) ? submit(stream, {}) : stream->last);
  });
}

API cuStreamQuery(Handle handle) {
  return in_context([&] { require(poll(stream_of(handle)->last), NOT_READY); });
}

API cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  return in_context([&] {
    require(!flags);
    Task task;
    if (const auto recorded = events.at(event)->recorded) task.after.push_back(recorded);
    submit(stream_of(stream), task);
  });
}

API cuEventCreate(Handle* handle, unsigned flags) {
  return in_context([&] {
    require(!(flags & ~(EVENT_BLOCKING_SYNC | EVENT_DISABLE_TIMING)));
    *handle = events.add(std::make_shared<Event>(Event{!(flags & EVENT_DISABLE_TIMING), nullptr}));
  });
}

API cuEventDestroy_v2(Handle handle) { return in_context([&] { events.remove(handle); }); }

API cuEventRecord(Handle handle, Handle stream) {
  return in_context([&] {
    const auto event = events.at(handle);
    event->recorded = submit(stream_of(stream), {});
  });
}

API cuEventSynchronize(Handle handle) { return in_context([&] { wait_for(events.at(handle)->recorded); }); }

API cuEventQuery(Handle handle) {
  return in_context([&] { require(poll(events.at(handle)->recorded), NOT_READY); });
}

API cuEventElapsedTime(float* milliseconds, Handle from, Handle to) {
  return in_context([&] {
    const auto start = events.at(from), end = events.at(to);
    require(start->timed && end->timed && start->recorded && end->recorded, INVALID_HANDLE);
    require(start->recorded->confirmed && end->recorded->confirmed, NOT_READY);
    *milliseconds = (end->recorded->end_ns - start->recorded->end_ns) / 1e6;
    if (machine_fault("zero-timer")) *milliseconds = 0, machine_log_fault("zero-timer", "cuEventElapsedTime");
  });
}

}  // namespace vgpu
