// Routes the calls that only device nodes take.
#include "header.h"
#include "hook.h"

#include "machine/backing.h"

#include <cstdarg>
#include <sys/ioctl.h>
#include <unistd.h>

namespace board {

static std::optional<int> device_ioctl(int fd, unsigned request, void *argument) {
    const Attribute *node = attribute_of(fd);
    if (node && node->part == Part::i2c_bus)
        return i2c_ioctl(*node, fd, request, argument);
    if (node && node->part == Part::gpio_chip)
        return gpio_chip_ioctl(*node, request, argument);
    return is_gpio_line(fd) ? std::optional(gpio_line_ioctl(fd, request, argument)) : std::nullopt;
}

} // namespace board

HOOK int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    auto result = board::quietly([=] { return board::device_ioctl(fd, request, argument); });
    return result ? board::from_kernel(*result) : NEXT(ioctl)(fd, request, argument);
}

HOOK int close(int fd) {
    if (board::quietly([fd] { return board::is_gpio_line(fd); }))
        board::gpio_line_closing(fd);
    return NEXT(close)(fd);
}
