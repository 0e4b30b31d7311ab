// Spins for a number of cycles. Timed by events, that measures the clock.
#include "timers.cuh"

struct ProbeArgs {
  SmSpan* span;  // null where it only keeps the GPU busy
  u64 cycles;
};

KERNEL(probe, ProbeArgs, 32) {
  const u64 start = clock64();
  u64 now = start;
  while (now - start < args.cycles) now = clock64();
  if (args.span) *args.span = {start, now};
}
