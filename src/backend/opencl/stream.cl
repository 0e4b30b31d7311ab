// The stream kernels. The host defines T, LANES (elements in a pack), PACKS (packs that a work-item loads at once),
// BYTES (of a T), IS_CPU, and the FORMULA of all but `dot`. A tile is PACKS packs for each work-item of a group.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE(a, b) a##b
#define VECTOR(type, lanes) PASTE(type, lanes)
typedef VECTOR(T, LANES) Pack;

// A group's whole tiles, where `first` is this work-item's first pack in each. On a CPU they follow one another,
// for the prefetcher. On a GPU the groups take turns, so that all read the same part of memory.
#if IS_CPU
#define FOR_EACH_TILE(first)                                                                                 \
  for (size_t first = get_group_id(0) * group_packs + get_local_id(0),                                       \
              end = min((ulong)(get_group_id(0) + 1) * group_packs, tiled_packs);                            \
       first < end; first += PACKS * get_local_size(0))
#else
#define FOR_EACH_TILE(first)                                                                                 \
  for (size_t first = get_group_id(0) * PACKS * get_local_size(0) + get_local_id(0); first < tiled_packs;    \
       first += PACKS * get_global_size(0))
#endif

// The elements after the last whole tile.
#define FOR_REMAINDER(at) \
  for (size_t at = tiled_packs * LANES + get_global_id(0); at < count; at += get_global_size(0))

#ifdef FORMULA

// On a CPU an ordinary store would read its line first, which is traffic that the figure doesn't count.
#if IS_CPU && defined(__clang__)
#define STORE(value, place) __builtin_nontemporal_store(value, place)
#else
#define STORE(value, place) (*(place) = (value))
#endif

// Only the loads that the formula names are made.
#define copy(old, x, y) (x)
#define mul(old, x, y) (scalar * x)
#define add(old, x, y) (x + y)
#define triad(old, x, y) (x + scalar * y)
#define nstream(old, x, y) (old + (x + scalar * y))

kernel void stream(global T* restrict out, global const T* restrict x, global const T* restrict y, ulong count,
                   ulong tiled_packs, ulong group_packs, T scalar) {
  global Pack* out_packs = (global Pack*)out;
  global const Pack *x_packs = (global const Pack*)x, *y_packs = (global const Pack*)y;
  FOR_EACH_TILE(first) {
    Pack results[PACKS];
#pragma unroll
    for (uint pack = 0; pack < PACKS; ++pack) {
      const size_t at = first + pack * get_local_size(0);
      results[pack] = FORMULA(out_packs[at], x_packs[at], y_packs[at]);
    }
#pragma unroll
    for (uint pack = 0; pack < PACKS; ++pack) STORE(results[pack], out_packs + first + pack * get_local_size(0));
  }
  FOR_REMAINDER(at) out[at] = FORMULA(out[at], x[at], y[at]);
}

#else

#if BYTES == 8
typedef double Sum;
#define SUM_OF(value) (value)
#define plus(a, b) ((a) + (b))
#else
// A device may have no f64, so a long sum is two floats: the rounded sum, and what rounding left out.
typedef float2 Sum;
#define SUM_OF(value) ((Sum)(value, 0.0f))
Sum plus(Sum a, Sum b) {
  const float rounded = a.x + b.x, of_b = rounded - a.x;
  const float rest = (a.x - (rounded - of_b)) + (b.x - of_b) + (a.y + b.y), sum = rounded + rest;
  return (Sum)(sum, rest - (sum - rounded));
}
#endif

#define ADD_LANES2(pack) (pack.x + pack.y)
#define ADD_LANES4(pack) ADD_LANES2((pack.lo + pack.hi))
#define ADD_LANES8(pack) ADD_LANES4((pack.lo + pack.hi))
#define ADD_LANES16(pack) ADD_LANES8((pack.lo + pack.hi))

// `dot`, which leaves a sum for each work-group. Only one tile's products are added in T.
kernel void stream(global Sum* restrict out, global const T* restrict x, global const T* restrict y, ulong count,
                   ulong tiled_packs, ulong group_packs, local Sum* sums) {
  global const Pack *x_packs = (global const Pack*)x, *y_packs = (global const Pack*)y;
  Sum sum = 0;
  FOR_EACH_TILE(first) {
    Pack products = 0;
#pragma unroll
    for (uint pack = 0; pack < PACKS; ++pack) {
      const size_t at = first + pack * get_local_size(0);
      products += x_packs[at] * y_packs[at];
    }
    sum = plus(sum, SUM_OF(VECTOR(ADD_LANES, LANES)(products)));
  }
  FOR_REMAINDER(at) sum = plus(sum, SUM_OF(x[at] * y[at]));

  const uint item = get_local_id(0);
  sums[item] = sum;
  for (uint left = get_local_size(0); left > 1; left = (left + 1) / 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint other = item + (left + 1) / 2;
    if (other < left) sums[item] = plus(sums[item], sums[other]);
  }
  if (item == 0) out[get_group_id(0)] = sums[0];
}

#endif
