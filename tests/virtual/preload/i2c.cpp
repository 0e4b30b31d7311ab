// i2c-dev. The chosen address is kept as the file offset, which dup and fork share just as they should.
#include "header.h"

#include "machine/meter.h"
#include "machine/settings.h"

#include <cstring>
#include <linux/i2c-dev.h>
#include <linux/i2c.h>
#include <unistd.h>

namespace board {

constexpr unsigned long LAST_ADDRESS = 0x7F;

static int bus_number(const Attribute &bus) { return atoi(bus.path.c_str() + strlen("/dev/i2c-")); }

// Tegra's adapter reports a chip that doesn't answer as EREMOTEIO.
static int send_messages(const Attribute &bus, const i2c_msg *messages, size_t count) {
    if (auto seconds = fault_number("sensors-blocking", 3600))
        sleep_s(*seconds);
    Moment moment;
    for (const i2c_msg *message = messages; message != messages + count; message++) {
        auto meter = message->addr <= LAST_ADDRESS ? Meter::at(bus_number(bus), message->addr) : std::nullopt;
        if (!meter || fault("sensors-dead"))
            return -EREMOTEIO;
        auto *bytes = reinterpret_cast<uint8_t *>(message->buf);
        if (message->flags & I2C_M_RD)
            meter->send(bytes, message->len);
        else
            meter->receive(bytes, message->len);
    }
    return count;
}

static i2c_msg message_for(int fd, bool reading, void *bytes, size_t size) {
    return {uint16_t(lseek(fd, 0, SEEK_CUR)), uint16_t(reading ? I2C_M_RD : 0), uint16_t(size),
            static_cast<uint8_t *>(bytes)};
}

int i2c_transfer(const Attribute &bus, int fd, bool reading, void *bytes, size_t size) {
    i2c_msg message = message_for(fd, reading, bytes, std::min<size_t>(size, 8192));
    int result = send_messages(bus, &message, 1);
    return result < 0 ? result : message.len;
}

// SMBus puts a word's low byte first, so these chips' registers come out swapped.
static int smbus(const Attribute &bus, int fd, const i2c_smbus_ioctl_data &call) {
    bool reading = call.read_write == I2C_SMBUS_READ;
    uint8_t sent[1 + I2C_SMBUS_BLOCK_MAX] = {call.command};
    if (call.size == I2C_SMBUS_QUICK || call.size == I2C_SMBUS_BYTE) {
        size_t size = call.size == I2C_SMBUS_BYTE;
        return std::min(0, i2c_transfer(bus, fd, reading, reading ? call.data->block : sent, size));
    }
    bool block = call.size == I2C_SMBUS_I2C_BLOCK_DATA;
    if (!block && call.size != I2C_SMBUS_BYTE_DATA && call.size != I2C_SMBUS_WORD_DATA)
        return -EOPNOTSUPP;
    size_t size = block ? call.data->block[0] : call.size == I2C_SMBUS_WORD_DATA ? 2 : 1;
    if (size > I2C_SMBUS_BLOCK_MAX)
        return -EINVAL;
    uint8_t *data = call.data->block + block;
    memcpy(sent + 1, data, size);
    i2c_msg messages[] = {message_for(fd, false, sent, reading ? 1 : 1 + size),
                          message_for(fd, true, data, size)};
    return std::min(0, send_messages(bus, messages, reading ? 2 : 1));
}

static int choose_address(const Attribute &bus, int fd, unsigned long address, bool force) {
    if (address > LAST_ADDRESS)
        return -EINVAL;
    if (!force && Meter::has_kernel_driver(bus_number(bus), address))
        return -EBUSY;
    lseek(fd, address, SEEK_SET);
    return 0;
}

int i2c_ioctl(const Attribute &bus, int fd, unsigned request, void *argument) {
    switch (request) {
    case I2C_FUNCS:
        *static_cast<unsigned long *>(argument) = I2C_FUNC_I2C | I2C_FUNC_SMBUS_EMUL;
        return 0;
    case I2C_SLAVE:
    case I2C_SLAVE_FORCE:
        return choose_address(bus, fd, reinterpret_cast<uintptr_t>(argument), request == I2C_SLAVE_FORCE);
    case I2C_RDWR: {
        const auto *call = static_cast<i2c_rdwr_ioctl_data *>(argument);
        return call->nmsgs == 0 || call->nmsgs > 42 ? -EINVAL : send_messages(bus, call->msgs, call->nmsgs);
    }
    case I2C_SMBUS:
        return smbus(bus, fd, *static_cast<i2c_smbus_ioctl_data *>(argument));
    case I2C_TENBIT:
    case I2C_PEC:
    case I2C_RETRIES:
    case I2C_TIMEOUT:
        return 0;
    default:
        return -ENOTTY;
    }
}

} // namespace board
