// Read bandwidth over a working set. A row is 16 bytes for each thread of a team, and a block is one or
// more teams. The blocks take runs of rows in order, round and round the set, so a row is read again only
// after all the others.
#include "common.cuh"

constexpr u32 TEAM = 256;
constexpr u32 LOADS_IN_FLIGHT = 4;
constexpr u32 SHARED_ROWS = 4;
// Enough that the warps' atomics don't queue up on one address.
constexpr u32 SUM_SLOTS = 4096;

struct CacheArgs {
  u32* out;  // SUM_SLOTS sums, which add up to that of every word read
  const uint4* set;
  u32 rows;
  u32 rows_per_block;  // a multiple of LOADS_IN_FLIGHT for each team
};

template <typename Load>
DEVICE void sum_rows(const CacheArgs& args, Load load) {
  const u32 teams = blockDim.x / TEAM, packs = args.rows * TEAM, step = blockDim.x % packs;
  const u32 first_row = blockIdx.x % args.rows * args.rows_per_block % args.rows;
  u32 at = (first_row * TEAM + threadIdx.x) % packs, sum = 0;
#pragma unroll 1
  for (u32 done = 0; done < args.rows_per_block; done += LOADS_IN_FLIGHT * teams) {
    uint4 words[LOADS_IN_FLIGHT];
#pragma unroll
    for (u32 index = 0; index < LOADS_IN_FLIGHT; ++index) {
      words[index] = load(at);
      at = at + step < packs ? at + step : at + step - packs;
    }
#pragma unroll
    for (const uint4& word : words) sum += word.x + word.y + word.z + word.w;
  }
  sum = warp_reduce<Sum>(sum);
  if (lane_index() == 0) atomicAdd(args.out + thread_index() / WARP % SUM_SLOTS, sum);
}

// The read-only path, since Maxwell's L1 keeps no other global loads.
KERNEL(cache_global, CacheArgs, 1024) {
  sum_rows(args, [&](u32 at) { return __ldg(args.set + at); });
}

// `rows` is at most SHARED_ROWS. As an argument it keeps the compiler from lifting the loads out of the loop.
KERNEL(cache_shared, CacheArgs, TEAM) {
  __shared__ uint4 set[SHARED_ROWS * TEAM];
  for (u64 at : block_stride(args.rows * TEAM)) set[at] = args.set[at];
  __syncthreads();
  sum_rows(args, [&](u32 at) { return set[at]; });
}
