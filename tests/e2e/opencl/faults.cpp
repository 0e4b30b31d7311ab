// Stands between jetbench and the real OpenCL loader, and changes what OPENCL_FAULTS names. The numbers are cl.h's.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static bool has(const char* fault) { return std::strstr(std::getenv("OPENCL_FAULTS"), fault); }

extern "C" {

int clEnqueueMarkerWithWaitList(void* queue, unsigned waits, void* events, void* event);

int clGetDeviceInfo(void* device, unsigned what, size_t size, void* value, size_t* written) {
  constexpr unsigned TYPE = 0x1000, MAX_MEM_ALLOC_SIZE = 0x1010, DOUBLE_FP_CONFIG = 0x1032, TYPE_GPU = 4;
  if (has("crash-at-start")) std::abort();
  const int status = REAL(clGetDeviceInfo)(device, what, size, value, written);
  auto* number = static_cast<uint64_t*>(value);
  if (value && what == TYPE && has("as-gpu")) *number = TYPE_GPU;
  if (value && what == MAX_MEM_ALLOC_SIZE && has("small-arrays")) *number = 1 << 20;
  if (value && what == DOUBLE_FP_CONFIG && has("no-f64")) *number = 0;
  return status;
}

void* clCreateProgramWithSource(void* context, unsigned, const char** texts, const size_t* sizes, int* status) {
  const std::string source = (has("no-f64") ? "#define double no_such_type\n" : "") + std::string(*texts, *sizes);
  const char* text = source.c_str();
  return REAL(clCreateProgramWithSource)(context, 1, &text, nullptr, status);
}

int clEnqueueReadBuffer(void* queue, void* buffer, unsigned blocks, size_t first, size_t size, void* bytes,
                        unsigned waits, void* events, void* event) {
  const int status = REAL(clEnqueueReadBuffer)(queue, buffer, blocks, first, size, bytes, waits, events, event);
  // A high bit of the first double, and of the last.
  for (size_t at : {size_t(6), size - 2}) static_cast<char*>(bytes)[at] ^= has("corrupt");
  return status;
}

int clEnqueueNDRangeKernel(void* queue, void* kernel, unsigned dimensions, const size_t* offset, const size_t* global,
                           const size_t* local, unsigned waits, void* events, void* event) {
  constexpr int INVALID_WORK_GROUP_SIZE = -54;
  static int launches = 0;
  if (has("small-groups") && *local > 64) return INVALID_WORK_GROUP_SIZE;
  // The first launch only tries the shape, and the second is right.
  if (++launches > 2) {
    if (has("idle")) return REAL(clEnqueueMarkerWithWaitList)(queue, waits, events, event);
    if (has("abort")) std::abort();
    while (has("hang")) pause();
  }
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, events, event);
}
}
