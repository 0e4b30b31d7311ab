// The functions that the compiler's instrumentation calls: they check and count what a kernel does.
#include <algorithm>
#include <cstring>
#include <utility>

#include "driver/api.h"
#include "parts.h"

#pragma GCC visibility push(hidden)
// The linker's names for both ends of this library, which holds constants and the arguments.
extern "C" char __ehdr_start[], _end[];

namespace vgpu {
extern char shared_begin[], shared_end[];

namespace {

struct Span {
  uintptr_t low = UINTPTR_MAX, high = 0;

  void take_in(uintptr_t address, size_t size) {
    low = std::min(low, address);
    high = std::max(high, address + size);
  }
};

struct Touched {
  Region region;
  Span span;
};

constexpr unsigned max_buffers = 32;
Touched touched[max_buffers];
Touched* touched_end = touched;
Span shared_written;
uintptr_t out, answer_offset;

bool holds(uintptr_t base, size_t size, uintptr_t address, size_t bytes) {
  return address - base < size && bytes <= size - (address - base);
}

bool between(const char* begin, const char* end, uintptr_t address, size_t bytes) {
  return holds(reinterpret_cast<uintptr_t>(begin), end - begin, address, bytes);
}

__attribute__((noinline)) Touched* first_touch(uintptr_t address, size_t size, bool store) {
  const Region region = launch->region_at(address);
  if (!holds(region.base, region.size, address, size)) {
    fail(ILLEGAL_ADDRESS, store ? "a store outside the kernel's memory" : "a load outside the kernel's memory", address);
  }
  if (touched_end == touched + max_buffers) fail(LAUNCH_FAILED, "too many buffers for the virtual GPU");
  *touched_end = {region, {}};
  return touched_end++;
}

__attribute__((always_inline)) inline void access(uintptr_t address, size_t size, size_t alignment, bool store) {
  if (address - stacks.base < stacks.size) return;
  ++work.steps;
  if (address & (alignment - 1)) fail(MISALIGNED_ADDRESS, "a misaligned access", address);
  Touched* buffer = touched;
  while (buffer != touched_end && !holds(buffer->region.base, buffer->region.size, address, size)) ++buffer;
  if (buffer == touched_end) {
    if (!store && between(__ehdr_start, _end, address, size)) return;
    if (between(shared_begin, shared_end, address, size)) return shared_written.take_in(address, size);
    buffer = first_touch(address, size, store);
  }
  buffer->span.take_in(address, size);
  work.bytes += size;
  if (!store) ++work.loads;
  // GCC drops the call for a store to the place of a load just before it, so loads count here too.
  answer_offset = std::min(answer_offset, address - out);
}

}  // namespace

void start_accesses() {
  touched_end = touched;
  out = launch->out.base;
  answer_offset = launch->out.size;
  std::memset(shared_begin, garbage, shared_end - shared_begin);
}

void spoil_shared_memory() {
  const Span span = std::exchange(shared_written, {});
  if (span.high) std::memset(reinterpret_cast<void*>(span.low), garbage, span.high - span.low);
}

double footprint() {
  double bytes = 0;
  for (const Touched* buffer = touched; buffer != touched_end; ++buffer) bytes += buffer->span.high - buffer->span.low;
  return bytes;
}

uintptr_t lowest_answer() { return answer_offset < launch->out.size ? out + answer_offset : 0; }

extern "C" {
#define ACCESSES(size)                                                                  \
  void __asan_load##size##_noabort(uintptr_t at) { access(at, size, size, false); }     \
  void __asan_store##size##_noabort(uintptr_t at) { access(at, size, size, true); }
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)
void __asan_loadN_noabort(uintptr_t at, size_t size) { access(at, size, 1, false); }
void __asan_storeN_noabort(uintptr_t at, size_t size) { access(at, size, 1, true); }
void __asan_handle_no_return() {}
void __asan_before_dynamic_init(const char*) {}
void __asan_after_dynamic_init() {}

void __sanitizer_cov_trace_pc() {
  if (++work.steps > max_steps) fail(LAUNCH_TIMEOUT, "the watchdog fired");
}
}

}  // namespace vgpu
#pragma GCC visibility pop
