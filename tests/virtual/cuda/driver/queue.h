// The GPU's work queue, on one virtual timeline.
//
// Work runs as late as CUDA allows: when the host waits for it. So a missing wait shows as stale
// data or a fault. Waiting confirms only the work that CUDA orders before it, whatever else has run.
#pragma once

#include <vector>

#include "driver.h"

namespace vgpu {

enum class Engine { none, compute, copy };

struct Task {
  Engine engine = Engine::none;
  // Does the work, given its start, and returns how long it took. Both are in nanoseconds.
  std::function<double(double)> run;
  std::function<void()> on_confirmed;

  std::vector<std::shared_ptr<Task>> after;
  double submitted_ns = 0, end_ns = 0;
  bool done = false, confirmed = false;
};

struct Stream {
  bool blocking = true;
  bool destroyed = false;
  std::shared_ptr<Task> last;

  bool idle() const { return !last || last->confirmed; }
};

Handles<Stream>& streams();
std::shared_ptr<Stream> stream_of(Handle handle);

std::shared_ptr<Task> submit(const std::shared_ptr<Stream>& stream, Task task);
void wait_for(const std::shared_ptr<Task>& task);
void wait_for_device();
// Whether the task has ended. The first time that finds it queued, it has not.
bool poll(const std::shared_ptr<Task>& task);
// Whether a kernel, copy or memset may be running, as far as the host can know.
bool work_in_flight();
// The host loses this much time, on the timeline and by its own clock.
void delay_host(double ns);
// The running task never ends.
void hang();

}  // namespace vgpu
