// The GPIO character device, one line to a request. A requested line is a locked file under
// .virtual/lines, so that it is busy for others until it is closed or its holder dies.
#include "gpio_abi.h"
#include "header.h"

#include "machine/backing.h"
#include "machine/settings.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <sys/file.h>

namespace board {

namespace {

using namespace gpio;

struct Chip {
    explicit Chip(const Attribute &node) : index(atoi(node.path.c_str() + strlen("/dev/gpiochip"))) {
        Words row = rows("gpio.chips", 2).at(index);
        label = row[0];
        lines = to_number(row[1], "a GPIO chip's lines");
    }
    string line_path(uint32_t offset) const {
        return private_path(format("lines/%s.%u", label.c_str(), offset));
    }

    int index;
    string label;
    uint32_t lines;
};

// The content of a line's file.
struct Line {
    char name[48];
    bool second_abi, output, active_low, high;
};

Line load(int fd) {
    Line line{};
    read_file(path_of(fd)).value_or("").copy(reinterpret_cast<char *>(&line), sizeof line);
    return line;
}

void log_line(const Line &line, const string &what) {
    append_line(private_path("gpio.log"), format("%.6f %s ", monotonic_s(), line.name) + what);
}

void drive(int fd, Line line, bool active) {
    line.high = line.output && active != line.active_low;
    write_file(path_of(fd), string(reinterpret_cast<const char *>(&line), sizeof line));
    if (line.output)
        log_line(line, line.high ? "1" : "0");
}

bool held_by_driver(const Chip &chip, uint32_t offset) {
    Words used = split(setting("gpio.used_lines"));
    return chip.index == 0 && std::count(used.begin(), used.end(), std::to_string(offset));
}

bool in_use(const Chip &chip, uint32_t offset) {
    HostFile file(chip.line_path(offset), O_RDONLY);
    return held_by_driver(chip, offset) || (file && flock(file.fd, LOCK_SH | LOCK_NB) != 0);
}

int claim(const Chip &chip, uint32_t offset, Line line, bool active, int &fd) {
    if (offset >= chip.lines)
        return -EINVAL;
    HostFile file(chip.line_path(offset), O_RDWR | O_CREAT);
    if (held_by_driver(chip, offset) || flock(file.fd, LOCK_EX | LOCK_NB) != 0)
        return -EBUSY;
    fchmod(file.fd, BACKING_MODE);
    format("%s %u", chip.label.c_str(), offset).copy(line.name, sizeof line.name - 1);
    fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
    drive(fd, line, active);
    return 0;
}

int request_line(const Chip &chip, v1::Request &request) {
    uint32_t flags = request.flags, allowed = old_kernel() ? v1::FLAGS_OF_4_9 : v1::FLAGS;
    if (request.lines != 1 || (flags & ~allowed) || ((flags & v1::INPUT) && (flags & v1::OUTPUT)))
        return -EINVAL;
    Line line{"", false, bool(flags & v1::OUTPUT), bool(flags & v1::ACTIVE_LOW), false};
    return claim(chip, request.offsets[0], line, request.values[0], request.fd);
}

int request_line(const Chip &chip, v2::Request &request) {
    if (request.lines != 1 || request.property_count > std::size(request.properties))
        return -EINVAL;
    uint64_t flags = request.flags, values = 0;
    // The first property that covers a line wins.
    for (uint32_t i = request.property_count; i-- > 0;) {
        const auto &[property, mask] = request.properties[i];
        if ((mask & 1) && property.id == v2::PROPERTY_FLAGS)
            flags = property.value;
        if ((mask & 1) && property.id == v2::PROPERTY_VALUES)
            values = property.value;
    }
    if ((flags & v2::INPUT) && (flags & v2::OUTPUT))
        return -EINVAL;
    Line line{"", true, bool(flags & v2::OUTPUT), bool(flags & v2::ACTIVE_LOW), false};
    return claim(chip, request.offsets[0], line, values & 1, request.fd);
}

template <typename Info> int describe_line(const Chip &chip, void *argument, uint32_t used_flag) {
    Info &info = *static_cast<Info *>(argument);
    uint32_t offset = info.offset;
    if (offset >= chip.lines)
        return -EINVAL;
    info = {};
    info.offset = offset;
    info.flags = in_use(chip, offset) ? used_flag : 0;
    return 0;
}

int describe_chip(const Chip &chip, ChipInfo &info) {
    info = {"", "", chip.lines};
    format("gpiochip%d", chip.index).copy(info.name, sizeof info.name - 1);
    chip.label.copy(info.label, sizeof info.label - 1);
    return 0;
}

} // namespace

int gpio_chip_ioctl(const Attribute &node, unsigned request, void *argument) {
    Chip chip(node);
    if (request == CHIP_INFO)
        return describe_chip(chip, *static_cast<ChipInfo *>(argument));
    if (request == v1::LINE_INFO)
        return describe_line<v1::LineInfo>(chip, argument, v1::USED);
    if (request == v1::REQUEST)
        return request_line(chip, *static_cast<v1::Request *>(argument));
    if (request == v2::LINE_INFO && !old_kernel())
        return describe_line<v2::LineInfo>(chip, argument, v2::USED);
    if (request == v2::REQUEST && !old_kernel())
        return request_line(chip, *static_cast<v2::Request *>(argument));
    return -EINVAL;
}

bool is_gpio_line(int fd) {
    return is_backing(fd) && !root().empty() && starts_with(path_of(fd), private_path("lines/"));
}

int gpio_line_ioctl(int fd, unsigned request, void *argument) {
    Line line = load(fd);
    auto &first = *static_cast<v1::Values *>(argument);
    auto &second = *static_cast<v2::Values *>(argument);
    bool getting = request == (line.second_abi ? v2::GET : v1::GET),
         setting = request == (line.second_abi ? v2::SET : v1::SET);
    if ((!getting && !setting) || (line.second_abi && !(second.mask & 1)))
        return -EINVAL;
    if (setting && !line.output)
        return -EPERM;
    if (setting)
        drive(fd, line, line.second_abi ? second.bits & 1 : first.values[0]);
    else if (line.second_abi)
        second.bits = line.high != line.active_low;
    else
        first.values[0] = line.high != line.active_low;
    return 0;
}

void gpio_line_closing(int fd) { log_line(load(fd), "released"); }

} // namespace board
