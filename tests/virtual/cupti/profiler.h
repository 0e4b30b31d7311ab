// What the two sides of the Range Profiler share: its metrics, its images and its calling convention.
#pragma once

#include <string>

#include "common.h"

namespace cupti {

// A set of metrics, one bit for each base.
using MetricSet = uint64_t;
constexpr unsigned max_metrics = 8;

struct ConfigImage { MetricSet metrics; };

struct DataImage {
  uint64_t ranges;
  MetricSet counted;
  // What the GPU did during the pass that counted each metric.
  Totals of_metric[max_metrics];
};

constexpr char chip_name[] = "VIRTUAL";
extern bool initialised;

// Declares a function of one struct, which must state the size that ends at its field `last`.
#define PROFILER_API(name, last, ...)                                          \
  struct name##_Params {                                                       \
    size_t size;                                                               \
    void* reserved;                                                            \
    __VA_ARGS__                                                                \
    int run();                                                                 \
  };                                                                           \
  API name(name##_Params* params) {                                            \
    const size_t size = offsetof(name##_Params, last) + sizeof params->last;   \
    REQUIRE(params && params->size == size && !params->reserved, INVALID_PARAMETER); \
    REQUIRE(initialised || std::string(#name) == "cuptiProfilerInitialize", NOT_INITIALIZED); \
    return params->run();                                                      \
  }                                                                            \
  int name##_Params::run()

}  // namespace cupti
