// One thread follows a cycle of addresses, so that each load waits for the one before.
#include "timers.cuh"

constexpr u32 LOADS_PER_LOOP = 16;

struct LatencyArgs {
  u64* out;  // the address that was reached
  SmSpan* spans;
  u64 start, loops;
};

KERNEL(latency, LatencyArgs, 32) {
  open_span(args.spans);
  u64 address = args.start;
#pragma unroll 1
  for (u32 left = u32(args.loops); left > 0; --left) {
#pragma unroll
    for (u32 load = 0; load < LOADS_PER_LOOP; ++load) address = __ldg(reinterpret_cast<const u64*>(address));
  }
  *args.out = address;
  close_span(args.spans);
}
