// virtual-work GPU_MS MEMORY_MS CPU_MS [FRAMES]
// Stands in for a user's CUDA program. Each part takes that long at its top clock, and longer in proportion at a
// lower one. The GPU's and the memory's parts overlap, and the CPU's is added.
#include "machine.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

int main(int count, char **arguments) {
    double ms[4] = {0, 0, 0, 1};
    for (int i = 0; i < std::max(3, count - 1); i++) {
        char *end = nullptr;
        if (count == 4 || count == 5)
            ms[i] = strtod(arguments[i + 1], &end);
        if (!end || end == arguments[i + 1] || *end || !(ms[i] >= 0)) {
            fputs("usage: virtual-work GPU_MS MEMORY_MS CPU_MS [FRAMES]\n", stderr);
            return 2;
        }
    }
    for (int frame = 0; frame < ms[3]; frame++) {
        auto began = std::chrono::steady_clock::now();
        machine_gpu_busy();
        double gpu = ms[0] * machine_gpu_max_hz() / machine_gpu_hz();
        double memory = ms[1] * machine_emc_max_hz() / machine_emc_hz();
        double took = std::max(gpu, memory) + ms[2] * machine_cpu_slowness();
        std::this_thread::sleep_until(began + std::chrono::duration<double, std::milli>(took));
        machine_gpu_idle();
        printf("took %.3f ms\n", took);
        fflush(stdout);
    }
}
