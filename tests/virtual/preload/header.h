// The character devices of the 40-pin header. As in the kernel, a failure is a negative errno.
#pragma once

#include "machine/tree.h"

namespace board {

int i2c_ioctl(const Attribute &bus, int fd, unsigned request, void *argument);
// A plain read() or write() on a bus.
int i2c_transfer(const Attribute &bus, int fd, bool reading, void *bytes, size_t size);

int gpio_chip_ioctl(const Attribute &chip, unsigned request, void *argument);
bool is_gpio_line(int fd);
int gpio_line_ioctl(int fd, unsigned request, void *argument);
void gpio_line_closing(int fd);

} // namespace board
