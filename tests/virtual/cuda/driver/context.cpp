// Starting the driver, and the primary context.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "driver.h"
#include "machine.h"
#include "queue.h"

namespace vgpu {

std::mutex driver_lock;
int sticky_error;
Totals totals;

namespace {

// The process that called cuInit. CUDA does not survive a fork.
pid_t initialised_in;
struct Primary { unsigned retained, flags; } primary;
thread_local std::vector<Handle> current;

int refusal_at_start() {
  if (const char* code = machine_fault("broken-driver")) {
    machine_log_fault("broken-driver", "cuInit");
    return *code ? std::atoi(code) : UNKNOWN;
  }
  if (machine_fault("no-device")) return machine_log_fault("no-device", "cuInit"), NO_DEVICE;
  return machine_gpu_permitted() ? SUCCESS : NO_DEVICE;
}

void require_current() {
  require(!current.empty(), INVALID_CONTEXT);
  require(primary.retained, CONTEXT_IS_DESTROYED);
}

void destroy_primary() {
  wait_for_device();
  drop_queue();
  drop_memory();
  drop_modules();
  sticky_error = SUCCESS;
}

}  // namespace

void explain(const std::string& why) { std::fprintf(stderr, "virtual GPU: %s\n", why.c_str()); }

void require(bool condition, int result, const std::string& why) {
  if (!condition) explain(why);
  require(condition, result);
}

int in_driver(const std::function<void()>& call) try {
  const std::lock_guard<std::mutex> held(driver_lock);
  require(initialised_in == getpid(), NOT_INITIALIZED);
  call();
  return SUCCESS;
} catch (const Refusal& refusal) {
  return refusal.result;
}

int on_device(int device, const std::function<void()>& call) {
  return in_driver([&] {
    require(device == 0, INVALID_DEVICE);
    call();
  });
}

int in_context(const std::function<void()>& call) {
  return in_driver([&] {
    require_current();
    require(!sticky_error, sticky_error);
    call();
    require(!sticky_error, sticky_error);
  });
}

API cuInit(unsigned flags) {
  if (flags) return INVALID_VALUE;
  const std::lock_guard<std::mutex> held(driver_lock);
  if (initialised_in) return initialised_in == getpid() ? SUCCESS : NOT_INITIALIZED;
  if (const int refusal = refusal_at_start()) return refusal;
  machine_gpu_power_on();
  initialised_in = getpid();
  return SUCCESS;
}

API cuDriverGetVersion(int* version) { return *version = board().driver_version, SUCCESS; }

API cuGetExportTable(const void** table, const void* id) {
  if (std::memcmp(id, totals_table, sizeof totals_table)) return INVALID_VALUE;
  return *table = &totals, SUCCESS;
}

API cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return on_device(device, [&] { ++primary.retained, *context = &primary; });
}

API cuDevicePrimaryCtxRelease(int device) {
  return on_device(device, [] {
    require(primary.retained, INVALID_CONTEXT);
    if (--primary.retained == 0) destroy_primary();
  });
}

API cuDevicePrimaryCtxReset(int device) { return on_device(device, destroy_primary); }

API cuDevicePrimaryCtxSetFlags(int device, unsigned flags) {
  return on_device(device, [&] {
    constexpr unsigned known = 0x1f, scheduling = 7;
    require(!(flags & ~known) && __builtin_popcount(flags & scheduling) <= 1);
    require(!primary.retained || board().driver_version >= 11000, PRIMARY_CONTEXT_ACTIVE);
    primary.flags = flags;
  });
}

API cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  return on_device(device, [&] { *flags = primary.flags, *active = primary.retained > 0; });
}

API cuCtxSetCurrent(Handle context) {
  return in_driver([&] {
    require(!context || context == &primary, INVALID_CONTEXT);
    if (!current.empty()) current.pop_back();
    if (context) current.push_back(context);
  });
}

API cuCtxPushCurrent_v2(Handle context) {
  return in_driver([&] {
    require(context == &primary, INVALID_CONTEXT);
    current.push_back(context);
  });
}

API cuCtxPopCurrent_v2(Handle* context) {
  return in_driver([&] {
    require(!current.empty(), INVALID_CONTEXT);
    if (context) *context = current.back();
    current.pop_back();
  });
}

API cuCtxGetCurrent(Handle* context) {
  return in_driver([&] { *context = current.empty() ? nullptr : current.back(); });
}

API cuCtxGetDevice(int* device) { return in_driver([&] { require_current(), *device = 0; }); }
API cuCtxGetFlags(unsigned* flags) { return in_driver([&] { require_current(), *flags = primary.flags; }); }
API cuCtxSynchronize() { return in_context(wait_for_device); }

}  // namespace vgpu
