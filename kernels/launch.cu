// The least that a kernel can do and still prove that it ran.
#include "common.cuh"

struct LaunchArgs {
  u64* out;
  u64 ticket;
};

KERNEL(leave_ticket, LaunchArgs, 32) { *args.out = args.ticket; }
