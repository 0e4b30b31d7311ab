// a = b + scalar * c. Each thread takes two elements, so that it loads 16 bytes at a time.
extern "C" __global__ void triad(double* __restrict__ a, const double* __restrict__ b, const double* __restrict__ c,
                                 double scalar, size_t count) {
    size_t i = 2 * (size_t(blockIdx.x) * blockDim.x + threadIdx.x);
    if (i + 1 < count) {
        double2 x = *reinterpret_cast<const double2*>(b + i), y = *reinterpret_cast<const double2*>(c + i);
        *reinterpret_cast<double2*>(a + i) = make_double2(x.x + scalar * y.x, x.y + scalar * y.y);
    } else if (i < count) {
        a[i] = b[i] + scalar * c[i];
    }
}

extern "C" __global__ void triad_plain(double* a, const double* b, const double* c, double scalar, size_t count) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < count) a[i] = b[i] + scalar * c[i];
}
