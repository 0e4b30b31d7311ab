// What names the board, /proc, and the device nodes of the 40-pin header.
#include "cpu.h"
#include "settings.h"

namespace board {

// Most of what is available is page cache, which MemFree leaves out.
static Reading meminfo() {
    auto row = [](const char *name, double bytes) { return format("%-15s %8.0f kB\n", name, bytes / 1024); };
    double available = number("memory.available_bytes");
    return row("MemTotal:", number("memory.total_bytes")) + row("MemFree:", available / 8) +
           row("MemAvailable:", available) + row("Buffers:", 0) + row("Cached:", available * 7 / 8) +
           row("SwapTotal:", 0) + row("SwapFree:", 0);
}

static Reading uptime() {
    double seconds = state().advanced_at - state().booted_at;
    return format("%.2f %.2f\n", seconds, seconds * cpu_cores());
}

static Reading boot_id() {
    string id = state().boot_id;
    if (auto other = fault("new-boot-id"))
        id = other->empty() ? "00000000" + id.substr(8) : *other;
    return id + "\n";
}

static void add_header(Tree &tree) {
    auto add = [&](Part part, const string &path) {
        tree.add(part, path, [] { return Reading::failure(EINVAL); }, [](const string &) { return EINVAL; });
    };
    for (const string &bus : split(setting("i2c.buses")))
        add(Part::i2c_bus, "/dev/i2c-" + bus);
    for (size_t chip = 0; chip < rows("gpio.chips", 2).size(); chip++) {
        string name = format("gpiochip%zu", chip), device = "/sys/devices/platform/gpio/" + name;
        add(Part::gpio_chip, "/dev/" + name);
        tree.line(Part::other, device + "/dev", format("254:%zu", chip));
        tree.links["/sys/bus/gpio/devices/" + name] = device;
    }
}

void add_system(Tree &tree) {
    string device_tree = "/sys/firmware/devicetree/base";
    tree.links["/proc/device-tree"] = device_tree;
    tree.property(device_tree + "/model", {setting("model") + " (virtual)"});
    tree.property(device_tree + "/compatible", split(setting("compatible")));
    tree.property(device_tree + "/serial-number", {setting("serial_number")});
    tree.add(Part::other, "/proc/meminfo", meminfo);
    tree.add(Part::other, "/proc/uptime", uptime);
    tree.add(Part::other, "/proc/sys/kernel/random/boot_id", boot_id);
    tree.line(Part::other, "/proc/sys/kernel/hostname", setting("hostname"));
    tree.line(Part::other, "/proc/sys/kernel/osrelease", setting("kernel"));
    add_header(tree);
}

} // namespace board
