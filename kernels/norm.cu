// The one-norm of a column-major matrix: its largest column sum of absolute values.
//
// A team of 1 to 32 threads sums one segment. Short columns get small teams, so that no thread idles,
// and tall ones are cut into several segments, so that a few columns still fill the GPU.
#include "timers.cuh"

constexpr u32 PACKS = 4;

template <typename T>
struct SegmentArgs {
  double* out;  // a sum for each segment
  const T* matrix;
  double* largest;  // null where columns are cut: norm_join finds it then
  GridScratch scratch;
  WarpTotals* timers;
  u64 rows, rows_per_segment;
  u64 first_segment, end_segment;
  u32 log2_cuts, log2_team;
};

enum Section : u32 { LOAD_AND_ADD, TEAM_REDUCE, GRID_REDUCE };

DEVICE float magnitude(float value) { return fabsf(value); }
DEVICE double magnitude(double value) { return fabs(value); }

// One member's share of the elements from `begin` to `end`, which need not be aligned.
template <typename T>
DEVICE double sum_share(const T* elements, u64 begin, u64 end, u32 member, u32 team) {
  constexpr u32 LANES = Pack<T>::LANES;
  const u64 first_pack = divide_up(begin, LANES), end_pack = end / LANES;
  const u64 head_end = smaller(first_pack * LANES, end);
  const u64 tail_begin = end_pack * LANES < head_end ? head_end : end_pack * LANES;
  double sum = 0;
#pragma unroll 1
  for (u64 at : Strided{begin + member, team, head_end}) sum += magnitude(elements[at]);
#pragma unroll 1
  for (u64 at : Strided{tail_begin + member, team, end}) sum += magnitude(elements[at]);

  const Pack<T>* packs = reinterpret_cast<const Pack<T>*>(elements);
#pragma unroll 1
  for (u64 first : Strided{first_pack + member, PACKS * team, end_pack}) {
    Pack<T> loaded[PACKS] = {};
#pragma unroll
    for (u32 pack = 0; pack < PACKS; ++pack) {
      if (first + pack * team < end_pack) loaded[pack] = packs[first + pack * team];
    }
    T of_tile = 0;
#pragma unroll
    for (u32 index = 0; index < PACKS * LANES; ++index) {
      of_tile += magnitude(loaded[index / LANES].lane[index % LANES]);
    }
    sum += of_tile;
  }
  return sum;
}

template <typename T, typename Timer>
DEVICE void sum_segments(const SegmentArgs<T>& args) {
  Timer timer(args.timers);
  const u32 team = 1u << args.log2_team, member = threadIdx.x & (team - 1);
  const u64 first_of_warp = args.first_segment + ((thread_index() - lane_index()) >> args.log2_team);
  double largest = 0;
  // The loop is the same for a whole warp, since its teams reduce together.
#pragma unroll 1
  for (u64 of_warp : Strided{first_of_warp, thread_count() >> args.log2_team, args.end_segment}) {
    const u64 segment = of_warp + (lane_index() >> args.log2_team);
    const bool exists = segment < args.end_segment;
    const u64 column = segment >> args.log2_cuts, cut = segment - (column << args.log2_cuts);
    const u64 top = smaller(cut * args.rows_per_segment, args.rows);
    const u64 bottom = exists ? smaller(top + args.rows_per_segment, args.rows) : top;
    double sum = sum_share(args.matrix, column * args.rows + top, column * args.rows + bottom, member, team);
    timer.lap(LOAD_AND_ADD);
    sum = warp_reduce<Sum>(sum, team);
    if (exists && member == 0) {
      args.out[segment] = sum;
      largest = Largest::of(largest, sum);
    }
    timer.lap(TEAM_REDUCE);
  }
  if (args.largest == nullptr) return;
  grid_reduce<Largest>(block_reduce<Largest>(largest), args.scratch, args.largest, args.first_segment > 0);
  timer.lap(GRID_REDUCE);
}

KERNEL(norm_f32, SegmentArgs<float>, 256) { sum_segments<float, NoTimer>(args); }
KERNEL(norm_f64, SegmentArgs<double>, 256) { sum_segments<double, NoTimer>(args); }
KERNEL(norm_f32_timed, SegmentArgs<float>, 256) { sum_segments<float, WarpTimer>(args); }
KERNEL(norm_f64_timed, SegmentArgs<double>, 256) { sum_segments<double, WarpTimer>(args); }

struct JoinArgs {
  double* out;  // a sum for each column
  const double* segments;
  double* largest;
  GridScratch scratch;
  u64 columns, cuts;
};

// A warp adds up the segments of one column.
KERNEL(norm_join, JoinArgs, 256) {
  double largest = 0;
#pragma unroll 1
  for (u64 column : Strided{thread_index() / WARP, thread_count() / WARP, args.columns}) {
    const u64 first = column * args.cuts;
    const double sum = warp_reduce<Sum>(sum_share(args.segments, first, first + args.cuts, lane_index(), WARP));
    if (lane_index() == 0) {
      args.out[column] = sum;
      largest = Largest::of(largest, sum);
    }
  }
  grid_reduce<Largest>(block_reduce<Largest>(largest), args.scratch, args.largest, false);
}
