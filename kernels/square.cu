// Squares integers, in 64 bits.
#include "common.cuh"

struct SquareArgs {
  u64* out;
  const u64* in;
  u64 count;
};

KERNEL(square, SquareArgs, 1024) {
#pragma unroll 1
  for (u64 at : grid_stride(args.count)) args.out[at] = args.in[at] * args.in[at];
}
