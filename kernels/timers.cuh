// Kernels that count their own cycles: over a whole launch, and section by section.
#pragma once
#include "common.cuh"

constexpr u32 SM_SLOTS = 256;

// When a launch began and ended on one SM, by that SM's clock64. Zero before the launch.
struct SmSpan {
  u64 start, end;
};

// Returns the cycle at which the launch's first block began on this SM. The whole block calls it.
DEVICE u64 open_span(SmSpan* spans) {
  __shared__ u64 start;
  if (threadIdx.x == 0) {
    const u64 now = clock64();
    const u64 earlier = atomicCAS(&spans[sm_id() % SM_SLOTS].start, 0ull, now);
    start = earlier ? earlier : now;
  }
  __syncthreads();
  return start;
}

DEVICE void close_span(SmSpan* spans) {
  if (lane_index() == 0) atomicMax(&spans[sm_id() % SM_SLOTS].end, u64(clock64()));
}

constexpr u32 TIMER_SLOTS = 10;

struct SlotTotal {
  u64 cycles, calls;
};

// One for each warp of a block. The last slot times nothing, which gives the timer's own cost.
struct WarpTotals {
  SlotTotal slot[TIMER_SLOTS + 1];
};

// Each lap() charges the cycles since the last one to a slot, for the warps of block 0.
struct WarpTimer {
  WarpTotals* totals;
  u64 since;

  DEVICE explicit WarpTimer(WarpTotals* of_block) : totals(of_block), since(clock64()) {
    for (u32 lap_count = 0; lap_count < 8; ++lap_count) lap(TIMER_SLOTS);
  }

  DEVICE void lap(u32 slot) {
    const u64 cycles = u64(clock64()) - since;
    if (blockIdx.x == 0 && lane_index() == 0) {
      SlotTotal& total = totals[threadIdx.x / WARP].slot[slot];
      atomicAdd(&total.cycles, cycles);
      atomicAdd(&total.calls, 1ull);
    }
    since = clock64();
  }
};

// Stands in for WarpTimer in the instances that are measured, and compiles to nothing.
struct NoTimer {
  DEVICE explicit NoTimer(WarpTotals*) {}
  DEVICE void lap(u32) {}
};
