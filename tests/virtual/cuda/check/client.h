// A thin client of the driver API. A call that fails prints its name and code, and ends the program.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "arguments.h"
#include "driver/api.h"

using vgpu::Handle;

API cuInit(unsigned);
API cuDeviceGetName(char*, int, int);
API cuDevicePrimaryCtxRetain(Handle*, int);
API cuDevicePrimaryCtxSetFlags(int, unsigned);
API cuCtxSetCurrent(Handle);
API cuCtxSynchronize();
API cuModuleLoadData(Handle*, const char*);
API cuModuleGetFunction(Handle*, Handle, const char*);
API cuLaunchKernel(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**);
API cuMemAlloc_v2(void*, size_t);
API cuMemAllocHost_v2(void*, size_t);
API cuMemAllocManaged(void*, size_t, unsigned);
API cuMemcpyAsync(void*, const void*, size_t, Handle);
API cuMemsetD8Async(void*, unsigned char, size_t, Handle);
API cuMemPrefetchAsync(void*, size_t, int, Handle);
API cuStreamCreate(Handle*, unsigned);
API cuStreamAttachMemAsync(Handle, void*, size_t, unsigned);
API cuStreamSynchronize(Handle);
API cuEventCreate(Handle*, unsigned);
API cuEventRecord(Handle, Handle);
API cuEventElapsedTime(float*, Handle, Handle);

inline void check(const char* call, int result) {
  if (result) std::printf("%s %d\n", call, result), std::exit(1);
}
#define CALL(name, ...) check(#name, name(__VA_ARGS__))

inline Handle load(const std::string& name, size_t argument_bytes, const std::string& version = "6.5") {
  const std::string ptx = ".version " + version + "\n.target sm_53\n.visible .entry " + name +
                          "(\n.param .align 8 .b8 args[" + std::to_string(argument_bytes) + "]\n)\n.maxntid " +
                          (name == "check_spin" ? "1024" : "256") + ", 1, 1\n{\n}\n";
  Handle module, function;
  CALL(cuModuleLoadData, &module, ptx.c_str());
  CALL(cuModuleGetFunction, &function, module, name.c_str());
  return function;
}

template <class Args> void launch(const char* name, unsigned grid, unsigned block, Args args, Handle stream = nullptr) {
  void* parameters[] = {&args};
  CALL(cuLaunchKernel, load(name, sizeof args), grid, 1, 1, block, 1, 1, 0, stream, parameters, nullptr);
}

template <class T = float> T* managed(size_t count, unsigned attachment = vgpu::ATTACH_GLOBAL) {
  T* memory;
  CALL(cuMemAllocManaged, &memory, count * sizeof(T), attachment);
  return memory;
}

inline float* allocate(int (*allocator)(void*, size_t), size_t count) {
  float* memory;
  CALL(allocator, &memory, count * sizeof(float));
  return memory;
}

inline Handle new_stream() {
  Handle stream;
  CALL(cuStreamCreate, &stream, vgpu::STREAM_NON_BLOCKING);
  return stream;
}

inline Handle record(Handle stream = nullptr) {
  Handle event;
  CALL(cuEventCreate, &event, 0);
  CALL(cuEventRecord, event, stream);
  return event;
}

inline void finish() { check("cuCtxSynchronize", cuCtxSynchronize()); }

inline double seconds_between(Handle start, Handle end) {
  float milliseconds;
  finish();
  CALL(cuEventElapsedTime, &milliseconds, start, end);
  return milliseconds / 1e3;
}
