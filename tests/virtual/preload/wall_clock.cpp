// The wall clock of a board without a battery, which falls back to 1970.
#include "hook.h"

#include "machine/settings.h"

#include <ctime>

namespace board {

// Every second reading is in 1970, so that any run sees jumps both ways, however fast it is.
static bool in_1970() {
    auto how = fault("clock-jump");
    return how && (*how == "stuck" || count("wall-clock-readings") % 2 == 0);
}

} // namespace board

HOOK int clock_gettime(clockid_t clock, timespec *now) {
    int result = NEXT(clock_gettime)(clock, now);
    if (result == 0 && clock == CLOCK_REALTIME && board::quietly(board::in_1970))
        now->tv_sec = 14;
    return result;
}
