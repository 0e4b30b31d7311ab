// Thermal zones, live, fake and dead, with their trip points; and the cooling devices.
#include "gpu.h"
#include "physics.h"
#include "settings.h"

#include <cmath>

namespace board {

// `how` is an errno's name, `empty`, or the text that the zone is stuck at.
static Reading dead_zone(const string &how) {
    if (how == "EAGAIN" || how == "ENODATA")
        return Reading::failure(how == "EAGAIN" ? EAGAIN : ENODATA);
    return how == "empty" ? "" : how + "\n";
}

// `kind` is `gpu`, `warm` for a zone that gets half of the GPU's heat, `ahead` for one that reads
// above the GPU, or a way of being dead.
static Reading zone_temperature(const string &kind) {
    if (kind != "gpu" && kind != "warm" && kind != "ahead")
        return dead_zone(kind);
    if (auto how = kind == "gpu" ? fault("gpu-zone-dead") : std::nullopt)
        return dead_zone(how->empty() ? "EAGAIN" : *how);
    double celsius = gpu_temperature_c();
    if (kind == "warm")
        celsius = (celsius + number("thermal.idle_c")) / 2 + 1;
    if (kind == "ahead")
        celsius += number("thermal.ahead_c");
    return decimal(std::llround(celsius * 10) * 100);
}

static string add_thermal_device(Tree &tree, const string &name, const string &type) {
    string folder = "/sys/devices/virtual/thermal/" + name;
    tree.links["/sys/class/thermal/" + name] = folder;
    tree.line(Part::other, folder + "/type", type);
    return folder;
}

static void add_trip(Tree &tree, const string &zone, int index, const string &type, double celsius) {
    tree.line(Part::other, zone + format("/trip_point_%d_type", index), type);
    tree.line(Part::other, zone + format("/trip_point_%d_temp", index), format("%.0f", celsius * 1e3));
}

static int steps_lost_to_heat() {
    int lost = 0;
    uint64_t cap = thermal_cap_hz();
    for (uint64_t step : gpu_clock().steps.all)
        lost += step > cap;
    return lost;
}

void add_thermal(Tree &tree) {
    int index = 0;
    for (const Words &row : rows("thermal.zones", 2)) {
        string zone = add_thermal_device(tree, format("thermal_zone%d", index++), row[0]);
        tree.add(Part::zone, zone + "/temp", [kind = row[1]] { return zone_temperature(kind); });
        if (row[1] == "gpu" || row[1] == "warm") {
            add_trip(tree, zone, 0, "critical", number("thermal.shutdown_c"));
            add_trip(tree, zone, 1, "passive", number("thermal.throttle_c"));
        }
        if (row[1] == "ahead")
            add_trip(tree, zone, 0, "critical", number("thermal.ahead_shutdown_c"));
    }
    // A fan that turns is a cooling device in use too, but no throttle.
    string fan = add_thermal_device(tree, "cooling_device0", "pwm-fan");
    tree.line(Part::other, fan + "/cur_state", "1");
    tree.line(Part::other, fan + "/max_state", "3");
    string gpu = add_thermal_device(tree, "cooling_device1",
                                    old_kernel() ? "gpu-balanced" : "devfreq-" + setting("gpu.node"));
    tree.add(Part::gpu, gpu + "/cur_state", [] { return decimal(steps_lost_to_heat()); });
    tree.line(Part::other, gpu + "/max_state", std::to_string(gpu_clock().steps.all.size() - 1));
}

} // namespace board
