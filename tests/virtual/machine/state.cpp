// Maps the shared state, and moves it on in time.
#include "state.h"

#include "gpu.h"
#include "physics.h"
#include "settings.h"

#include <algorithm>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace board {

static State *map_state() {
    HostFile file(private_path("state"), O_RDWR | O_CREAT);
    void *memory = MAP_FAILED;
    if (file && ftruncate(file.fd, sizeof(State)) == 0)
        memory = mmap(nullptr, sizeof(State), PROT_READ | PROT_WRITE, MAP_SHARED, file.fd, 0);
    if (memory == MAP_FAILED)
        die("cannot map " + private_path("state"));
    return static_cast<State *>(memory);
}

State &state() {
    static State *shared = map_state();
    return *shared;
}

// Clocks change only under a Moment, so the time since the last one is a busy stretch and then an idle one.
Moment::Moment() : file(private_path("lock"), O_RDONLY | O_CREAT), lock(file) {
    double now = monotonic_s();
    notice_gpu_work(now);
    double idle_from = std::min(now, std::max(state().advanced_at, state().gpu.busy_until));
    for (double until : {idle_from, now}) {
        double seconds = std::max(0.0, until - state().advanced_at);
        if (seconds > 0) {
            run_gpu(seconds);
            run_physics(seconds);
        }
        state().advanced_at = until;
    }
    run_gpu(0);
}

} // namespace board
