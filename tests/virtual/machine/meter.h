// A chip on an I2C bus, at the level of its 16-bit registers.
#pragma once

#include "state.h"

namespace board {

class Meter {
public:
    // A chip of `i2c.meters`, or one of the board's own monitors.
    static std::optional<Meter> at(int bus, int address);
    static bool has_kernel_driver(int bus, int address);

    // One I2C message each: a register pointer and perhaps a value; the value pointed at.
    void receive(const uint8_t *bytes, size_t size);
    void send(uint8_t *bytes, size_t size);

private:
    enum class Chip { ina219, ina226, ina3221, foreign };
    Meter(Chip chip, const string &place, double shunt_ohms, MeterState &kept);
    void reset();
    double conversion_s() const;
    void convert();
    uint16_t read_register();
    void write_register(uint16_t value);

    Chip chip;
    string place;
    double shunt_ohms;
    MeterState &kept;
};

} // namespace board
