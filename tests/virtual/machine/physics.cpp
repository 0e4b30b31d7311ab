// Power is a known function of load and clock; heat and the monitors follow it with a lag.
#include "physics.h"

#include "gpu.h"
#include "settings.h"

#include <cmath>

namespace board {

static double gpu_watts_at(double share_of_top_clock) {
    return number("power.scale") *
           (number("power.static_w") + number("power.dynamic_w") * std::pow(share_of_top_clock, 3));
}

static double gpu_watts() {
    return gpu_busy() ? gpu_watts_at(double(gpu_real_hz()) / gpu_clock().steps.highest()) : 0;
}

double watts(const string &shares, bool sensed) {
    double idle = number("power.scale") * number("power.idle_w");
    double gpu = sensed && number("power.sensor_lag_s") > 0 ? state().sensed_gpu_w : gpu_watts();
    double cpu = idle / 5, rest = idle - cpu;
    for (const Words &row : rows("power.constant_w", 3)) {
        gpu = to_number(row[1], "power.constant_w");
        cpu = to_number(row[2], "power.constant_w");
        rest = to_number(row[0], "power.constant_w") - gpu - cpu;
    }
    const std::map<string, double> known = {
        {"gpu", gpu},     {"cpu", cpu}, {"soc", rest / 2},           {"memory", rest / 4},
        {"io", rest / 4}, {"none", 0},  {"total", gpu + cpu + rest},
    };
    double sum = 0;
    for (const string &share : split(shares, '+')) {
        if (!known.count(share))
            die("a rail cannot cover '" + share + "'");
        sum += known.at(share);
    }
    return sum;
}

double supply_volts() {
    double nominal = number("power.supply_v");
    return gpu_busy() ? fault_number("sag", 0.88 * nominal).value_or(0.992 * nominal) : nominal;
}

double gpu_temperature_c() {
    double usual = number("thermal.idle_c") + state().heat_c;
    return usual + state().warmth * (fault_number("overheat", 110).value_or(usual) - usual);
}

static void approach(double &value, double goal, double seconds, double time_constant) {
    value = time_constant > 0 ? goal + (value - goal) * std::exp(-seconds / time_constant) : goal;
}

void run_physics(double seconds) {
    State &now = state();
    double drawn = gpu_watts();
    approach(now.sensed_gpu_w, drawn, seconds, number("power.sensor_lag_s"));
    approach(now.heat_c, number("thermal.rise_c") * drawn / gpu_watts_at(1), seconds,
             number("thermal.lag_s"));
    approach(now.warmth, gpu_busy(), seconds, number("thermal.overheat_lag_s"));
    if (fault("over-current"))
        now.over_current_events++;
}

} // namespace board
