// TI's INA219 and INA226, and chips that must not be taken for them. Values go high byte first.
#include "meter.h"

#include "physics.h"
#include "settings.h"

#include <algorithm>
#include <cmath>

namespace board {

enum Register { CONFIG, SHUNT, BUS, POWER, CURRENT, CALIBRATION, MASK, ALERT, MAKER = 0xFE, DIE = 0xFF };
constexpr uint16_t RESET = 0x8000, MODE_SHUNT = 1, MODE_BUS = 2, MODE_CONTINUOUS = 4;
// The INA219 has these flags in its bus register, and the INA226 in its mask register.
constexpr uint16_t READY_219 = 2, OVERFLOW_219 = 1, READY_226 = 8, OVERFLOW_226 = 4;

static string kernel_driver(int bus, int address) {
    for (const Words &row : rows("power.monitors", 3))
        if (row[1] == format("%d-%04x", bus, address))
            return row[0];
    return "";
}

bool Meter::has_kernel_driver(int bus, int address) { return !kernel_driver(bus, address).empty(); }

std::optional<Meter> Meter::at(int bus, int address) {
    const std::map<string, Chip> chips = {
        {"ina219", Chip::ina219}, {"ina226", Chip::ina226}, {"foreign", Chip::foreign}};
    string place = format("%d 0x%02x", bus, address);
    MeterState &kept = state().meters[bus % MAX_BUSES][address];
    if (string driver = kernel_driver(bus, address); !driver.empty())
        return Meter(starts_with(driver, "ina3221") ? Chip::ina3221 : Chip::foreign, place, 0, kept);
    for (const Words &row : rows("i2c.meters", 4)) {
        if (!chips.count(row[0]))
            die("i2c.meters: '" + row[0] + "' is none of ina219, ina226 and foreign");
        if (to_number(row[1], "a meter's bus") == bus && to_number(row[2], "a meter's address") == address)
            return Meter(chips.at(row[0]), place, to_number(row[3], "a meter's shunt"), kept);
    }
    return std::nullopt;
}

Meter::Meter(Chip chip, const string &place, double shunt_ohms, MeterState &kept)
    : chip(chip), place(place), shunt_ohms(shunt_ohms), kept(kept) {
    if (!kept.powered) {
        reset();
        kept.converted_at = 0;
    }
}

void Meter::reset() {
    // The foreign chip is an ADS1115, a converter that shares these addresses.
    const MeterState at_power_on[] = {{true, 0, {0x399F}, 0},
                                      {true, 0, {0x4127}, 0},
                                      {true, 0, {0x7127}, 0},
                                      {true, 0, {0, 0x8583, 0x8000, 0x7FFF}, 0}};
    kept = at_power_on[int(chip)];
    kept.converted_at = state().advanced_at + conversion_s();
}

double Meter::conversion_s() const {
    uint16_t config = kept.registers[CONFIG];
    if (chip == Chip::ina219) {
        const double by_width[] = {84e-6, 148e-6, 276e-6, 532e-6};
        auto time = [&](int field) { return field & 8 ? 532e-6 * (1 << (field & 7)) : by_width[field & 3]; };
        return time(config >> 7) + time(config >> 3);
    }
    const double times[] = {140e-6, 204e-6, 332e-6, 588e-6, 1100e-6, 2116e-6, 4156e-6, 8244e-6};
    const int averages[] = {1, 4, 16, 64, 128, 256, 512, 1024};
    return averages[config >> 9 & 7] * (times[config >> 6 & 7] + times[config >> 3 & 7]);
}

// Results stay as they are until a conversion has had its time. A triggered mode converts once.
void Meter::convert() {
    uint16_t *registers = kept.registers, config = registers[CONFIG];
    bool is_219 = chip == Chip::ina219;
    if (state().advanced_at < kept.converted_at || !(config & (MODE_SHUNT | MODE_BUS)))
        return;
    kept.converted_at = config & MODE_CONTINUOUS ? state().advanced_at + conversion_s() : INFINITY;
    double volts = supply_volts(), drop = watts("total", false) / volts * shunt_ohms;
    long shunt_range = is_219 ? 4000 << (config >> 11 & 3) : 0x7FFF;
    long bus_range = is_219 ? 4000 << (config >> 13 & 1) : 0x7FFF;
    int bus_shift = is_219 ? 3 : 0;
    if (config & MODE_SHUNT)
        registers[SHUNT] =
            std::clamp(std::lround(drop / (is_219 ? 10e-6 : 2.5e-6)), -shunt_range, shunt_range);
    if (config & MODE_BUS)
        registers[BUS] = std::min(std::lround(volts / (is_219 ? 4e-3 : 1.25e-3)), bus_range) << bus_shift;
    long shunt = int16_t(registers[SHUNT]);
    long current = shunt * registers[CALIBRATION] / (is_219 ? 4096 : 2048);
    long power = std::labs(current) * (registers[BUS] >> bus_shift) / (is_219 ? 5000 : 20000);
    bool overflow = std::labs(current) > 0x7FFF || power > 0xFFFF || std::labs(shunt) == shunt_range;
    registers[CURRENT] = std::clamp(current, -0x8000L, 0x7FFFL);
    registers[POWER] = std::min(power, 0xFFFFL);
    if (is_219)
        registers[BUS] = (registers[BUS] & ~7) | READY_219 | (overflow ? OVERFLOW_219 : 0);
    else
        registers[MASK] = (registers[MASK] & ~OVERFLOW_226) | READY_226 | (overflow ? OVERFLOW_226 : 0);
}

uint16_t Meter::read_register() {
    uint8_t index = kept.pointer;
    if (chip == Chip::foreign)
        return kept.registers[index & 3];
    if (chip != Chip::ina219 && index >= MAKER)
        return index == MAKER ? 0x5449 : chip == Chip::ina226 ? 0x2260 : 0x3220;
    if (chip != Chip::ina3221)
        convert();
    uint16_t value = index <= ALERT ? kept.registers[index] : 0;
    if (chip == Chip::ina219 && index == POWER)
        kept.registers[BUS] &= ~READY_219;
    if (chip == Chip::ina226 && index == MASK)
        kept.registers[MASK] &= ~READY_226;
    return value;
}

void Meter::write_register(uint16_t value) {
    append_line(private_path("i2c.log"), place + format(" 0x%02x 0x%04x", kept.pointer, value));
    uint16_t *registers = kept.registers;
    bool is_219 = chip == Chip::ina219;
    if (chip == Chip::foreign) {
        registers[kept.pointer & 3] = value;
    } else if (kept.pointer == CONFIG && (value & RESET)) {
        reset();
    } else if (kept.pointer == CONFIG) {
        registers[CONFIG] = is_219 ? value & 0x3FFF : (value & 0x0FFF) | (registers[CONFIG] & 0x7000);
        registers[is_219 ? BUS : MASK] &= ~(is_219 ? READY_219 : READY_226);
        kept.converted_at = state().advanced_at + conversion_s();
    } else if (kept.pointer == CALIBRATION) {
        registers[CALIBRATION] = value & (is_219 ? 0xFFFE : 0x7FFF);
    } else if (!is_219 && (kept.pointer == MASK || kept.pointer == ALERT)) {
        registers[kept.pointer] = kept.pointer == MASK ? value & 0xFC03 : value;
    }
}

void Meter::receive(const uint8_t *bytes, size_t size) {
    if (size >= 1)
        kept.pointer = bytes[0];
    if (size >= 3)
        write_register(bytes[1] << 8 | bytes[2]);
}

void Meter::send(uint8_t *bytes, size_t size) {
    uint16_t value = read_register();
    for (size_t i = 0; i < size; i++)
        bytes[i] = i == 0 ? value >> 8 : i == 1 ? value & 0xFF : 0xFF;
}

} // namespace board
