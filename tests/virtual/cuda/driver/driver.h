// What every entry point shares: the board's settings, the lock, and the checks of state and handles.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "api.h"

namespace vgpu {

struct Board {
  int cc_major, cc_minor, driver_version, max_ptx;
  unsigned sms, threads_per_sm, registers_per_block, shared_bytes_per_sm;
  double l1_bytes, l2_bytes, watchdog_s;
  bool integrated, concurrent_managed_access, pace;
  size_t total_bytes, available_bytes;

  int compute_capability() const { return cc_major * 10 + cc_minor; }
};
const Board& board();

// Thrown inside an entry point, this becomes its result.
struct Refusal { int result; };

inline void require(bool condition, int result = INVALID_VALUE) {
  if (!condition) throw Refusal{result};
}
// The real driver gives only a code. Saying why, on stderr, saves a search.
void explain(const std::string& why);
void require(bool condition, int result, const std::string& why);

extern std::mutex driver_lock;
// The first fault of a kernel, which every later call in the context returns.
extern int sticky_error;
extern Totals totals;

// These run `call` under the lock, after cuInit. The last needs a sound, current context too.
int in_driver(const std::function<void()>& call);
int on_device(int device, const std::function<void()>& call);
int in_context(const std::function<void()>& call);

// Never destroyed, since other threads may still be in the driver while the process exits.
template <class T> T& immortal() { return *new T; }

// The live objects of one kind. A handle is never used twice, so a stale one is always refused.
template <class T> class Handles {
 public:
  Handle add(std::shared_ptr<T> object) { return live.emplace(new char, std::move(object)).first->first; }

  std::shared_ptr<T> at(Handle handle) const {
    require(live.count(handle), INVALID_HANDLE);
    return live.at(handle);
  }

  void remove(Handle handle) { require(live.erase(handle), INVALID_HANDLE); }

  std::map<Handle, std::shared_ptr<T>> live;
};

// What dies with the context.
void drop_memory();
void drop_modules();
void drop_queue();

}  // namespace vgpu
