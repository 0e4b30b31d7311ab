// Kernels with which the virtual GPU is itself checked. Some are wrong on purpose.
#include "arguments.h"

DEVICE unsigned global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// One element for each thread, whether the buffer has that many or not.
KERNEL(check_fill, Floats, 256) { args.out[global_index()] = 1; }

KERNEL(check_copy, Floats, 256) {
  const auto* from = reinterpret_cast<const float4*>(args.in);
  for (unsigned i = global_index(); i < args.count / 4; i += gridDim.x * blockDim.x) {
    reinterpret_cast<float4*>(args.out)[i] = from[i];
  }
}

// Each block writes the sum of its elements.
KERNEL(check_sum, Floats, 256) {
  __shared__ float of_warp[8];
  float sum = args.in[global_index()];
  for (unsigned by = 16; by; by /= 2) sum += __shfl_down_sync(~0u, sum, by);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x) return;
  for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) sum += of_warp[warp];
  args.out[blockIdx.x] = sum;
}

// Each block reports what it found in shared memory, and leaves a zero there.
KERNEL(check_unset_shared, Floats, 256) {
  __shared__ volatile float slots[256];
  args.out[global_index()] = slots[threadIdx.x];
  slots[threadIdx.x] = 0;
}

KERNEL(check_split_barrier, Floats, 256) {
  if (threadIdx.x % 2) __syncthreads(); else __syncwarp();
}

KERNEL(check_halves, Halves, 256) { args.words[0] = half2_fma(args.words[0], args.words[1], args.words[2]); }

KERNEL(check_spin, Spin, 1024) {
  const long long start = clock64();
  while (clock64() - start < args.cycles) {}
}
