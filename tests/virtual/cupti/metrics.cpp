// The Range Profiler's host side: names, configuration and evaluation.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "profiler.h"

namespace cupti {
namespace {

enum Type { COUNTER, RATIO, THROUGHPUT };

struct Metric {
  const char* base;
  Type type;
  double (*value)(const Totals&);
};

const Metric metrics[max_metrics] = {
    {"smsp__inst_executed", COUNTER, [](const Totals& all) -> double { return all.instructions; }},
    {"smsp__inst_issued", COUNTER, [](const Totals& all) -> double { return all.instructions; }},
    {"sm__cycles_elapsed", COUNTER, [](const Totals& all) -> double { return all.cycles; }},
    {"smsp__warps_launched", COUNTER, [](const Totals& all) -> double { return all.warps; }},
    {"lts__t_sectors_op_read_lookup_miss", COUNTER, [](const Totals& all) -> double { return all.dram_bytes / 32; }},
    {"virtual__large", COUNTER, [](const Totals&) -> double { return 4 * large_count; }},
    {"virtual__overflow", COUNTER, [](const Totals&) -> double { return NAN; }},
    {"virtual__eighth", RATIO, [](const Totals&) { return 12.5; }},
};

const std::vector<const char*> suffixes_of[] = {{".avg", ".sum"}, {".pct"}, {}};

struct Host {
  MetricSet added = 0;
  std::vector<const char*> listed[3];
};

// The index of a whole name's base, or -1.
int find(const std::string& name) {
  for (unsigned index = 0; index < max_metrics; ++index) {
    for (const char* suffix : suffixes_of[metrics[index].type]) {
      if (name == std::string(metrics[index].base) + suffix) return index;
    }
  }
  return -1;
}

}  // namespace

PROFILER_API(cuptiProfilerHostInitialize, host, int type; const char* chip; const uint8_t* availability; Host* host;) {
  REQUIRE(type == 0 && chip && !std::strcmp(chip, chip_name), INVALID_PARAMETER);
  REQUIRE(availability && !std::memcmp(availability, chip_name, sizeof chip_name), INVALID_PARAMETER);
  host = new Host;
  for (const Metric& metric : metrics) host->listed[metric.type].push_back(metric.base);
  return SUCCESS;
}

PROFILER_API(cuptiProfilerHostDeinitialize, host, Host* host;) { return delete host, SUCCESS; }

PROFILER_API(cuptiProfilerHostGetBaseMetrics, count, Host* host; int type; const char** names; size_t count;) {
  REQUIRE(host && type >= COUNTER && type <= THROUGHPUT, INVALID_PARAMETER);
  return names = host->listed[type].data(), count = host->listed[type].size(), SUCCESS;
}

PROFILER_API(cuptiProfilerHostGetSubMetrics, suffixes,
             Host* host; int type; const char* name; size_t count; const char* const* suffixes;) {
  REQUIRE(host && find(name) >= 0 && metrics[find(name)].type == type, INVALID_METRIC_NAME);
  return suffixes = suffixes_of[type].data(), count = suffixes_of[type].size(), SUCCESS;
}

PROFILER_API(cuptiProfilerHostGetMetricProperties, type,
             Host* host; const char* name; const char* description; const char* unit; const char* dimension; int type;) {
  REQUIRE(host && find(name) >= 0, INVALID_METRIC_NAME);
  return description = "a metric of the virtual GPU", type = metrics[find(name)].type, SUCCESS;
}

PROFILER_API(cuptiProfilerHostConfigAddMetrics, count, Host* host; const char** names; size_t count;) {
  REQUIRE(host && count, INVALID_PARAMETER);
  for (const char* name : std::vector(names, names + count)) {
    REQUIRE(find(name) >= 0, INVALID_METRIC_NAME);
    host->added |= MetricSet{1} << find(name);
  }
  return SUCCESS;
}

PROFILER_API(cuptiProfilerHostGetConfigImageSize, bytes, Host* host; size_t bytes;) {
  REQUIRE(host && host->added, INVALID_PARAMETER);
  return bytes = sizeof(ConfigImage), SUCCESS;
}

PROFILER_API(cuptiProfilerHostGetConfigImage, image, Host* host; size_t bytes; ConfigImage* image;) {
  REQUIRE(host && image && bytes == sizeof *image, INVALID_PARAMETER);
  return image->metrics = host->added, SUCCESS;
}

PROFILER_API(cuptiProfilerHostEvaluateToGpuValues, values,
             Host* host; const DataImage* data; size_t bytes; size_t range; const char** names; size_t count; double* values;) {
  REQUIRE(host && data && bytes == sizeof *data && range < data->ranges, INVALID_PARAMETER);
  for (size_t at = 0; at < count; ++at) {
    const int index = find(names[at]);
    REQUIRE(index >= 0, INVALID_METRIC_NAME);
    const double units = std::strstr(names[at], ".avg") ? 4 : 1;
    values[at] = data->counted >> index & 1 ? metrics[index].value(data->of_metric[index]) / units : NAN;
  }
  return SUCCESS;
}

}  // namespace cupti
