// A box filter over a grey image, whose edges repeat. With STAGED, a block first copies its tile to shared memory.
#include <stdint.h>

constexpr int SIDE = 2 * RADIUS + 1;

__device__ uint8_t pixel(const uint8_t* image, int x, int y, int width, int height) {
    return image[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
}

__global__ void blur_plain(uint8_t* out, const uint8_t* image, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, sum = 0;
    if (x >= width || y >= height) return;
    for (int tap = 0; tap < SIDE * SIDE; ++tap) {
        sum += pixel(image, x + tap % SIDE - RADIUS, y + tap / SIDE - RADIUS, width, height);
    }
    out[y * width + x] = sum / (SIDE * SIDE);
}

__global__ void blur(uint8_t* out, const uint8_t* image, int width, int height) {
    extern __shared__ uint8_t tile[];
    int left = blockIdx.x * blockDim.x - RADIUS, top = blockIdx.y * blockDim.y - RADIUS;
    int tile_width = blockDim.x + 2 * RADIUS, tile_height = blockDim.y + 2 * RADIUS;
    if (STAGED) {
        for (int row = threadIdx.y; row < tile_height; row += blockDim.y) {
            for (int column = threadIdx.x; column < tile_width; column += blockDim.x) {
                tile[row * tile_width + column] = pixel(image, left + column, top + row, width, height);
            }
        }
        __syncthreads();
    }
    int x = left + RADIUS + threadIdx.x, y = top + RADIUS + threadIdx.y, sum = 0;
    if (x >= width || y >= height) return;
    for (int row = threadIdx.y, rows = 0; rows < SIDE; ++row, ++rows) {
        for (int column = threadIdx.x, columns = 0; columns < SIDE; ++column, ++columns) {
            sum += STAGED ? tile[row * tile_width + column] : pixel(image, left + column, top + row, width, height);
        }
    }
    out[y * width + x] = sum / (SIDE * SIDE);
}
