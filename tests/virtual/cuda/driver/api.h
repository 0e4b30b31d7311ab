// The driver API's result codes, flags and handles, as far as the stand-ins use them.
#pragma once

#include <cstddef>
#include <cstdint>

#define API extern "C" __attribute__((visibility("default"))) int

#define RESULTS(X)                                                                              \
  X(INVALID_VALUE, 1, "invalid argument")                                                       \
  X(OUT_OF_MEMORY, 2, "out of memory")                                                          \
  X(NOT_INITIALIZED, 3, "initialization error")                                                 \
  X(NO_DEVICE, 100, "no CUDA-capable device is detected")                                       \
  X(INVALID_DEVICE, 101, "invalid device ordinal")                                              \
  X(INVALID_IMAGE, 200, "device kernel image is invalid")                                       \
  X(INVALID_CONTEXT, 201, "invalid device context")                                             \
  X(NO_BINARY_FOR_GPU, 209, "no kernel image is available for execution on the device")         \
  X(INVALID_PTX, 218, "a PTX JIT compilation failed")                                           \
  X(JIT_COMPILER_NOT_FOUND, 221, "PTX JIT compiler library not found")                          \
  X(UNSUPPORTED_PTX_VERSION, 222, "the provided PTX was compiled with an unsupported toolchain") \
  X(INVALID_HANDLE, 400, "invalid resource handle")                                             \
  X(NOT_FOUND, 500, "named symbol not found")                                                   \
  X(NOT_READY, 600, "device not ready")                                                         \
  X(ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")                           \
  X(LAUNCH_OUT_OF_RESOURCES, 701, "too many resources requested for launch")                    \
  X(LAUNCH_TIMEOUT, 702, "the launch timed out and was terminated")                             \
  X(PRIMARY_CONTEXT_ACTIVE, 708, "cannot set while device is active in this process")           \
  X(CONTEXT_IS_DESTROYED, 709, "context is destroyed")                                          \
  X(ILLEGAL_INSTRUCTION, 715, "an illegal instruction was encountered")                         \
  X(MISALIGNED_ADDRESS, 716, "misaligned address")                                              \
  X(LAUNCH_FAILED, 719, "unspecified launch failure")                                           \
  X(NOT_SUPPORTED, 801, "operation not supported")                                              \
  X(UNKNOWN, 999, "unknown error")

namespace vgpu {

enum Result {
  SUCCESS = 0,
#define X(name, code, text) name = code,
  RESULTS(X)
#undef X
};

enum Attachment : unsigned { ATTACH_GLOBAL = 1, ATTACH_HOST = 2, ATTACH_SINGLE = 4 };
constexpr unsigned STREAM_NON_BLOCKING = 1;
constexpr unsigned EVENT_BLOCKING_SYNC = 1, EVENT_DISABLE_TIMING = 2;

using Handle = void*;
using Address = uintptr_t;

// What all launches so far have done. The stand-in CUPTI gets a pointer to this from
// cuGetExportTable, with `totals_table` as the id.
struct Totals {
  uint64_t warps, instructions, cycles, dram_bytes;
};
constexpr char totals_table[16] = "virtual totals";

}  // namespace vgpu
