// What both of the stand-in CUPTI's interfaces share.
#pragma once

#include "cuda/driver/api.h"

namespace cupti {

using vgpu::Handle;
using vgpu::Totals;

enum Result {
  SUCCESS = 0,
  INVALID_PARAMETER = 1,
  INVALID_DEVICE = 2,
  INVALID_CONTEXT = 3,
  INVALID_EVENT_DOMAIN_ID = 4,
  INVALID_EVENT_ID = 5,
  INVALID_OPERATION = 7,
  PARAMETER_SIZE_NOT_SUFFICIENT = 10,
  NOT_COMPATIBLE = 14,
  NOT_INITIALIZED = 15,
  INVALID_METRIC_NAME = 17,
  INSUFFICIENT_PRIVILEGES = 35,
};

#define REQUIRE(condition, result) \
  if (!(condition)) return result

// Kernels that the host has not waited for have not run, and so are not counted.
Totals totals_now();
Totals totals_since(const Totals& start);
bool is_current(Handle context);
bool permitted();

// Each of the four units of the made-up counter `large` counts this, which is past 32 bits.
constexpr uint64_t large_count = 5000000001;

}  // namespace cupti
