// cuda-check SCENARIO [NUMBER...]: uses or misuses the driver, for tests/e2e/virtual_gpu.rs to judge.
#include <dlfcn.h>

#include <map>
#include <numeric>
#include <thread>

#include "client.h"

using namespace vgpu;

namespace {

char** numbers;
double next_number() { return *numbers ? std::atof(*numbers++) : 0; }
void print(double value) { std::printf("%.10g\n", value), std::fflush(stdout); }
void fill(float* out, Handle stream = nullptr) { launch("check_fill", 1, 64, Floats{out, nullptr, 0}, stream); }

float* attached_singly(Handle stream) {
  float* memory = managed(64);
  CALL(cuStreamAttachMemAsync, stream, memory, 0, ATTACH_SINGLE);
  finish();
  return memory;
}

void name() {
  char text[100];
  CALL(cuDeviceGetName, text, sizeof text, 0);
  std::puts(text);
}

void sums() {
  float *in = managed(512), *out = managed(2);
  std::iota(in, in + 512, 0);
  for (int round = next_number(); round > 0; --round) {
    launch("check_sum", 2, 256, Floats{out, in, 0});
    finish();
    print(out[0] + out[1]);
  }
}

void unset_memory() {
  float* out = managed(64);
  print(out[0]);
  launch("check_unset_shared", 2, 32, Floats{out, nullptr, 0});
  finish();
  print(out[0]), print(out[32]);
}

void halves() {
  auto* words = managed<unsigned>(3);
  for (int i = 0; i < 3; ++i) words[i] = next_number();
  launch("check_halves", 1, 1, Halves{words});
  finish();
  print(words[0]);
}

void spin() {
  const unsigned grid = next_number(), block = next_number();
  const Handle start = record();
  launch("check_spin", grid, block, Spin{static_cast<long long>(next_number())});
  print(seconds_between(start, record()));
}

// Prints how long a kernel takes, a copy, and both at once.
void overlap() {
  constexpr unsigned count = 1 << 20;
  float *a = allocate(cuMemAlloc_v2, count), *b = allocate(cuMemAlloc_v2, count), *host = allocate(cuMemAllocHost_v2, count);
  const Handle compute = new_stream(), copy = new_stream(), start = record(compute);
  launch("check_copy", 8, 256, Floats{b, a, count}, compute);
  const Handle kernel_end = record(compute), copy_start = record(copy);
  CALL(cuMemcpyAsync, host, a, count * sizeof(float), copy);
  const Handle copy_end = record(copy);
  print(seconds_between(start, kernel_end)), print(seconds_between(copy_start, copy_end)), print(seconds_between(start, copy_end));
}

void early_read() {
  float* out = allocate(cuMemAllocHost_v2, 64);
  out[0] = 0;
  fill(out);
  print(out[0]), finish(), print(out[0]);
}

void sticky() {
  fill(managed(63));
  print(cuCtxSynchronize());
  managed(1);
}

// Touches managed memory while a kernel of another stream may be running.
void touch_beside_kernel(float* memory) { fill(managed(64), new_stream()), memory[0] = 2, print(memory[0]); }

void clear(float* memory) { CALL(cuMemsetD8Async, memory, 0, sizeof(float), new_stream()); }

void touch_beside_memset() {
  float* memory = managed(1);
  clear(managed(1)), print(memory[0]);
}

void touch_beside_copy() {
  float* memory = managed(1);
  CALL(cuMemcpyAsync, allocate(cuMemAlloc_v2, 1), managed(1), sizeof(float), new_stream());
  print(memory[0]);
}

void wait_for_wrong_stream() {
  const Handle first = new_stream(), second = new_stream();
  float *mine = attached_singly(first), *other = attached_singly(second);
  fill(mine, first), fill(other, second);
  CALL(cuStreamSynchronize, second);
  print(other[0]), print(mine[0]);
}

const std::map<std::string, void (*)()> scenarios = {
    {"name", name},
    {"sums", sums},
    {"unset-memory", unset_memory},
    {"halves", halves},
    {"spin", spin},
    {"overlap", overlap},
    {"early-read", early_read},
    {"sticky", sticky},
    {"wait-for-wrong-stream", wait_for_wrong_stream},
    {"touch-global", [] { touch_beside_kernel(managed(1)); }},
    {"touch-host-attached", [] { touch_beside_kernel(managed(1, ATTACH_HOST)); }},
    {"touch-idle-stream", [] { touch_beside_kernel(attached_singly(new_stream())); }},
    {"touch-device", [] { print(allocate(cuMemAlloc_v2, 1)[0]); }},
    {"touch-beside-memset", touch_beside_memset},
    {"touch-beside-copy", touch_beside_copy},
    {"memset-on-host-attached", [] { clear(managed(1, ATTACH_HOST)); }},
    {"memset-on-other-stream", [] { clear(attached_singly(new_stream())); }},
    {"kernel-on-host-attached", [] { fill(managed(64, ATTACH_HOST)), finish(); }},
    {"kernel-on-other-stream", [] { fill(attached_singly(new_stream()), new_stream()), finish(); }},
    {"kernel-on-pageable", [] { fill(new float[64]), finish(); }},
    {"misaligned", [] { launch("check_copy", 1, 1, Floats{managed(4), managed(6) + 2, 4}), finish(); }},
    {"split-barrier", [] { launch("check_split_barrier", 1, 32, Floats{}), finish(); }},
    {"above-launch-bound", [] { launch("check_fill", 1, 512, Floats{}); }},
    {"wrong-argument-size", [] { load("check_fill", 8); }},
    {"new-ptx", [] { load("check_fill", sizeof(Floats), "8.8"); }},
    {"late-flags", [] { CALL(cuDevicePrimaryCtxSetFlags, 0, 4); }},
    {"prefetch", [] { CALL(cuMemPrefetchAsync, managed(1), 4, 0, nullptr); }},
    {"too-much", [] { managed(100 << 20); }},
    {"thread-without-context", [] { std::thread([] { print(cuCtxSynchronize()); }).join(); }},
    {"has-release-v2", [] { print(dlsym(RTLD_DEFAULT, "cuDevicePrimaryCtxRelease_v2") != nullptr); }},
};

}  // namespace

int main(int count, char** words) {
  if (count < 2 || !scenarios.count(words[1])) return std::fputs("usage: cuda-check SCENARIO [NUMBER...]\n", stderr), 2;
  numbers = words + 2;
  Handle context;
  CALL(cuInit, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, 0);
  CALL(cuCtxSetCurrent, context);
  scenarios.at(words[1])();
}
