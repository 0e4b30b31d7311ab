// The Range Profiler's device side: one user range, replayed by the user, two metrics to a pass.
#include <cstring>

#include "profiler.h"

namespace cupti {

bool initialised;

namespace {

constexpr int metrics_per_pass = 2;

enum class State { off, enabled, configured, started, pushed, popped, complete };

struct Profiler {
  State state;
  MetricSet uncounted;
  Totals start;
  DataImage counts;
  DataImage* image;
} the_profiler;

// Takes the one step that is allowed from each state.
int step(const Profiler* profiler, State from, State to) {
  REQUIRE(profiler == &the_profiler, INVALID_PARAMETER);
  REQUIRE(the_profiler.state == from, INVALID_OPERATION);
  return the_profiler.state = to, SUCCESS;
}

}  // namespace

PROFILER_API(cuptiProfilerInitialize, reserved, ) { return initialised = true, SUCCESS; }

PROFILER_API(cuptiDeviceGetChipName, name, size_t device; const char* name;) {
  REQUIRE(device == 0, INVALID_DEVICE);
  return name = chip_name, SUCCESS;
}

PROFILER_API(cuptiProfilerGetCounterAvailability, image, Handle context; size_t bytes; char* image;) {
  REQUIRE(is_current(context), INVALID_CONTEXT);
  REQUIRE(permitted(), INSUFFICIENT_PRIVILEGES);
  REQUIRE(the_profiler.state == State::off, INVALID_OPERATION);
  REQUIRE(!image || bytes >= sizeof chip_name, INVALID_PARAMETER);
  if (image) std::strcpy(image, chip_name);
  return bytes = sizeof chip_name, SUCCESS;
}

PROFILER_API(cuptiRangeProfilerEnable, profiler, Handle context; Profiler* profiler;) {
  REQUIRE(is_current(context), INVALID_CONTEXT);
  return step(profiler = &the_profiler, State::off, State::enabled);
}

PROFILER_API(cuptiRangeProfilerDisable, profiler, Profiler* profiler;) {
  REQUIRE(profiler == &the_profiler && profiler->state != State::off, INVALID_PARAMETER);
  return *profiler = {}, SUCCESS;
}

PROFILER_API(cuptiRangeProfilerGetCounterDataSize, bytes,
             Profiler* profiler; const char** names; size_t count; size_t ranges; uint32_t nodes; size_t bytes;) {
  REQUIRE(names && count && ranges && nodes >= ranges, INVALID_PARAMETER);
  return bytes = sizeof(DataImage), step(profiler, State::enabled, State::enabled);
}

PROFILER_API(cuptiRangeProfilerCounterDataImageInitialize, image, Profiler* profiler; size_t bytes; DataImage* image;) {
  REQUIRE(profiler == &the_profiler && image && bytes == sizeof *image, INVALID_PARAMETER);
  *image = {};
  return profiler->image = image, step(profiler, State::enabled, State::enabled);
}

PROFILER_API(cuptiRangeProfilerSetConfig, target_level,
             Profiler* profiler; size_t config_bytes; const ConfigImage* config; size_t data_bytes; DataImage* data;
             int range; int replay; size_t ranges; uint16_t levels; uint16_t min_level; size_t pass; uint16_t target_level;) {
  constexpr int user_range = 2, user_replay = 3;
  REQUIRE(profiler == &the_profiler && config && config_bytes == sizeof *config, INVALID_PARAMETER);
  REQUIRE(data && data == profiler->image && data_bytes == sizeof *data, INVALID_PARAMETER);
  REQUIRE(range == user_range && replay == user_replay && ranges && pass == 0, INVALID_PARAMETER);
  REQUIRE(levels == 1 && min_level == 1 && target_level == 1, INVALID_PARAMETER);
  return profiler->uncounted = config->metrics, step(profiler, State::enabled, State::configured);
}

PROFILER_API(cuptiRangeProfilerStart, profiler, Profiler* profiler;) {
  return step(profiler, State::configured, State::started);
}

PROFILER_API(cuptiRangeProfilerPushRange, name, Profiler* profiler; const char* name;) {
  REQUIRE(name && *name, INVALID_PARAMETER);
  return the_profiler.start = totals_now(), step(profiler, State::started, State::pushed);
}

PROFILER_API(cuptiRangeProfilerPopRange, profiler, Profiler* profiler;) {
  if (const int error = step(profiler, State::pushed, State::popped)) return error;
  for (int taken = 0; taken < metrics_per_pass && profiler->uncounted; ++taken) {
    const MetricSet next = profiler->uncounted & -profiler->uncounted;
    profiler->counts.of_metric[__builtin_ctzll(next)] = totals_since(profiler->start);
    profiler->counts.counted |= next;
    profiler->uncounted &= ~next;
  }
  return SUCCESS;
}

PROFILER_API(cuptiRangeProfilerStop, all_submitted, Profiler* profiler; size_t pass; size_t level; uint8_t all_submitted;) {
  all_submitted = !the_profiler.uncounted;
  return step(profiler, State::popped, all_submitted ? State::complete : State::configured);
}

PROFILER_API(cuptiRangeProfilerDecodeData, dropped, Profiler* profiler; size_t dropped;) {
  if (const int error = step(profiler, State::complete, State::complete)) return error;
  *profiler->image = profiler->counts;
  return profiler->image->ranges = 1, dropped = 0, SUCCESS;
}

PROFILER_API(cuptiRangeProfilerGetCounterDataInfo, ranges, const DataImage* image; size_t bytes; size_t ranges;) {
  REQUIRE(image && bytes == sizeof *image, INVALID_PARAMETER);
  return ranges = image->ranges, SUCCESS;
}

}  // namespace cupti
