// Adds an array to *total: by threads, then by warps, then by blocks.
__global__ void sum(float* total, const float* values, unsigned count) {
    extern __shared__ float of_warps[];
    float own = 0;
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) own += values[i];
    for (int by = 16; by > 0; by /= 2) own += __shfl_down_sync(~0u, own, by);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) own += of_warps[warp];
        atomicAdd(total, own);
    }
}

// In f64, with no cooperation between threads.
__global__ void sum_plain(float* total, const float* values, unsigned count) {
    double own = 0;
    for (unsigned i = threadIdx.x; i < count; i += blockDim.x) own += values[i];
    atomicAdd(total, float(own));
}
