// The layouts of the GPIO character device's two ABIs, which the headers of an old sysroot lack.
#pragma once

#include <cstdint>
#include <linux/ioctl.h>

namespace board::gpio {

struct ChipInfo {
    char name[32], label[32];
    uint32_t lines;
};
constexpr unsigned CHIP_INFO = _IOR(0xB4, 0x01, ChipInfo);

namespace v1 {

struct LineInfo {
    uint32_t offset, flags;
    char name[32], consumer[32];
};
struct Request {
    uint32_t offsets[64], flags;
    uint8_t values[64];
    char consumer[32];
    uint32_t lines;
    int fd;
};
struct Values {
    uint8_t values[64];
};
constexpr uint32_t USED = 1, INPUT = 1, OUTPUT = 2, ACTIVE_LOW = 4, FLAGS_OF_4_9 = 0x1F, FLAGS = 0xFF;
constexpr unsigned LINE_INFO = _IOWR(0xB4, 0x02, LineInfo), REQUEST = _IOWR(0xB4, 0x03, Request),
                   GET = _IOWR(0xB4, 0x08, Values), SET = _IOWR(0xB4, 0x09, Values);

} // namespace v1

namespace v2 {

struct Property {
    uint32_t id, padding;
    uint64_t value;
};
struct LineInfo {
    char name[32], consumer[32];
    uint32_t offset, property_count;
    uint64_t flags;
    Property properties[10];
    uint32_t padding[4];
};
struct Request {
    uint32_t offsets[64];
    char consumer[32];
    uint64_t flags;
    uint32_t property_count, config_padding[5];
    struct {
        Property property;
        uint64_t mask;
    } properties[10];
    uint32_t lines, event_buffer_size, padding[5];
    int fd;
};
struct Values {
    uint64_t bits, mask;
};
static_assert(sizeof(LineInfo) == 256 && sizeof(Request) == 592);
constexpr uint32_t USED = 1, ACTIVE_LOW = 2, INPUT = 4, OUTPUT = 8, PROPERTY_FLAGS = 1, PROPERTY_VALUES = 2;
constexpr unsigned LINE_INFO = _IOWR(0xB4, 0x05, LineInfo), REQUEST = _IOWR(0xB4, 0x07, Request),
                   GET = _IOWR(0xB4, 0x0E, Values), SET = _IOWR(0xB4, 0x0F, Values);

} // namespace v2

} // namespace board::gpio
