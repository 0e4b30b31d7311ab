// Reading and writing. A descriptor is known by the file it is open on, so dup and exec lose nothing.
#include "header.h"
#include "hook.h"

#include "machine/backing.h"
#include "machine/settings.h"
#include "machine/state.h"

#include <cstdlib>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

namespace board {

static const Attribute *hooked(int fd) {
    return quietly([fd] { return attribute_of(fd); });
}

static void take_time(const Attribute &attribute) {
    bool measures = attribute.part == Part::monitor && attribute.path.rfind("_input") != string::npos;
    if (!measures && attribute.part != Part::zone)
        return;
    if (auto seconds = fault_number(measures ? "sensors-blocking" : "zones-blocking", 3600))
        sleep_s(*seconds);
    if (measures)
        spin_s(number("power.read_cost_s"));
}

// As in sysfs, a read at offset 0 makes the text, and later ones go on through the same text.
static ssize_t read_from(const Attribute &attribute, int fd, void *buffer, size_t size, off_t offset) {
    thread_local std::map<std::pair<int, const Attribute *>, string> texts;
    if (offset == 0)
        take_time(attribute);
    int error = 0;
    size_t copied = quietly([&] {
        auto [entry, fresh] = texts.try_emplace({fd, &attribute});
        string &text = entry->second;
        if (fresh || offset == 0) {
            Moment moment;
            Reading reading = read_attribute(attribute);
            error = reading.error;
            text = reading.text;
        }
        return text.copy(static_cast<char *>(buffer), size, std::min<size_t>(offset, text.size()));
    });
    return error ? fail(error) : ssize_t(copied);
}

static ssize_t write_to(const Attribute &attribute, int fd, string text) {
    if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY || !attribute.store)
        return fail(EBADF);
    if (attribute.part == Part::i2c_bus)
        return from_kernel(i2c_transfer(attribute, fd, false, text.data(), text.size()));
    int error = text.empty() ? 0 : quietly([&] { return Moment(), write_attribute(attribute, text); });
    return error ? fail(error) : ssize_t(text.size());
}

static bool in_state_dir(int fd) {
    const char *folder = getenv("JETBENCH_STATE_DIR");
    HostFile state_dir(folder ? folder : "", O_PATH);
    return state_dir && starts_with(path_of(fd), path_of(state_dir.fd) + "/");
}

// How many of `size` bytes still fit, where the state folder's disk is filling up.
static size_t room_for(int fd, size_t size) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return size;
    auto capacity = fault_number("disk-full", 0);
    if (!capacity || !in_state_dir(fd))
        return size;
    double used = count("disk-bytes", size) - size;
    size_t room = std::min<double>(size, std::max(0.0, *capacity - used));
    if (room < size)
        log_fault("disk-full", path_of(fd));
    return room;
}

template <typename Write> static ssize_t write_through(int fd, const void *data, size_t size, Write plain) {
    if (const Attribute *attribute = hooked(fd))
        return write_to(*attribute, fd, string(static_cast<const char *>(data), size));
    size_t room = quietly([=] { return room_for(fd, size); });
    return size && !room ? fail(ENOSPC) : plain(room);
}

} // namespace board

HOOK ssize_t read(int fd, void *buffer, size_t size) {
    const board::Attribute *attribute = board::hooked(fd);
    if (!attribute)
        return NEXT(read)(fd, buffer, size);
    if (attribute->part == board::Part::i2c_bus)
        return board::from_kernel(board::i2c_transfer(*attribute, fd, true, buffer, size));
    ssize_t got = board::read_from(*attribute, fd, buffer, size, lseek(fd, 0, SEEK_CUR));
    if (got > 0)
        lseek(fd, got, SEEK_CUR);
    return got;
}

HOOK ssize_t pread(int fd, void *buffer, size_t size, off_t offset) {
    const board::Attribute *attribute = board::hooked(fd);
    return attribute ? board::read_from(*attribute, fd, buffer, size, offset)
                     : NEXT(pread)(fd, buffer, size, offset);
}

HOOK ssize_t write(int fd, const void *data, size_t size) {
    return board::write_through(fd, data, size, [=](size_t room) { return NEXT(write)(fd, data, room); });
}

HOOK ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    return board::write_through(fd, data, size,
                                [=](size_t room) { return NEXT(pwrite)(fd, data, room, offset); });
}

HOOK ssize_t pread64(int fd, void *buffer, size_t size, off64_t offset) {
    return pread(fd, buffer, size, offset);
}
HOOK ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset) {
    return pwrite(fd, data, size, offset);
}

// Copies inside the kernel would pass the hooks by. Refused, callers fall back on read and write.
HOOK ssize_t splice(int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size, unsigned flags) {
    if (board::hooked(from) || board::hooked(to))
        return board::fail(EINVAL);
    return NEXT(splice)(from, from_offset, to, to_offset, size, flags);
}

HOOK ssize_t sendfile64(int to, int from, off64_t *offset, size_t size) {
    if (board::hooked(from) || board::hooked(to))
        return board::fail(EINVAL);
    return NEXT(sendfile64)(to, from, offset, size);
}

HOOK ssize_t sendfile(int to, int from, off_t *offset, size_t size) {
    return sendfile64(to, from, offset, size);
}

HOOK ssize_t copy_file_range(int, off64_t *, int, off64_t *, size_t, unsigned) { return board::fail(EXDEV); }
