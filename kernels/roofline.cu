// Reads an element, applies a chosen number of multiply-adds, and writes it.
#include "common.cuh"

constexpr u32 PACKS = 2;

template <typename T>
struct RooflineArgs {
  T* out;
  const T* in;
  u64 steps;
  double factor, addend;
};

// The arrays are exactly PACKS packs for each thread of the grid.
template <typename T>
DEVICE void roofline(const RooflineArgs<T>& args) {
  const T factor = T(args.factor), addend = T(args.addend);
  const u64 first = u64(blockIdx.x) * blockDim.x * PACKS + threadIdx.x;
  Pack<T> values[PACKS];
#pragma unroll
  for (u32 pack = 0; pack < PACKS; ++pack) {
    values[pack] = reinterpret_cast<const Pack<T>*>(args.in)[first + pack * blockDim.x];
  }
#pragma unroll 32
  for (u32 step = 0; step < u32(args.steps); ++step) {
#pragma unroll
    for (u32 index = 0; index < PACKS * Pack<T>::LANES; ++index) {
      T& value = values[index / Pack<T>::LANES].lane[index % Pack<T>::LANES];
      value = multiply_add(value, factor, addend);
    }
  }
#pragma unroll
  for (u32 pack = 0; pack < PACKS; ++pack) {
    reinterpret_cast<Pack<T>*>(args.out)[first + pack * blockDim.x] = values[pack];
  }
}

KERNEL(roofline_f32, RooflineArgs<float>, 256) { roofline(args); }
KERNEL(roofline_f64, RooflineArgs<double>, 256) { roofline(args); }
