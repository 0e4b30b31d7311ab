// glibc's streams call the kernel directly, so `echo` in bash and `tee` need hooks of their own.
#include "hook.h"

#include "machine/backing.h"

#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <stdio_ext.h>
#include <unistd.h>

namespace board {

static bool is_attribute(int fd) {
    return quietly([fd] { return attribute_of(fd) != nullptr; });
}

// Sends what a stream has buffered for an attribute through write(). Returns 0 or an errno.
static int drain(FILE *stream) {
    size_t pending = stream ? __fpending(stream) : 0;
    if (!pending || !is_attribute(stream->_fileno))
        return 0;
    int error = write(stream->_fileno, stream->_IO_write_base, pending) < 0 ? errno : 0;
    __fpurge(stream);
    if (error)
        stream->_flags |= _IO_ERR_SEEN;
    return error;
}

static int descriptor(void *cookie) { return int(reinterpret_cast<intptr_t>(cookie)); }

static FILE *open_stream(const char *path, const char *mode) {
    int probe = quietly([path] { return open(path, O_PATH | O_CLOEXEC); });
    bool attribute = is_attribute(probe);
    if (probe >= 0)
        close(probe);
    if (!attribute)
        return NEXT(fopen)(path, mode);
    int fd = open(path, O_CLOEXEC | (strchr(mode, '+') ? O_RDWR : mode[0] == 'r' ? O_RDONLY : O_WRONLY));
    if (fd < 0)
        return nullptr;
    cookie_io_functions_t hooks{};
    hooks.read = [](void *cookie, char *buffer, size_t size) {
        return read(descriptor(cookie), buffer, size);
    };
    hooks.write = [](void *cookie, const char *data, size_t size) {
        return std::max<ssize_t>(0, write(descriptor(cookie), data, size));
    };
    hooks.close = [](void *cookie) { return close(descriptor(cookie)); };
    FILE *stream = fopencookie(reinterpret_cast<void *>(intptr_t(fd)), mode, hooks);
    if (stream)
        stream->_fileno = fd;
    return stream;
}

} // namespace board

HOOK FILE *fopen(const char *path, const char *mode) { return board::open_stream(path, mode); }
HOOK FILE *fopen64(const char *path, const char *mode) { return board::open_stream(path, mode); }

HOOK int fflush(FILE *stream) {
    int error = board::drain(stream);
    return error ? board::fail(error) : NEXT(fflush)(stream);
}

HOOK int fclose(FILE *stream) {
    int error = board::drain(stream), closed = NEXT(fclose)(stream);
    return error ? board::fail(error) : closed;
}

// bash flushes its output at each newline, out of our sight. Fully buffered, it waits for fflush.
HOOK int dup2(int from, int to) {
    if (to == STDOUT_FILENO && board::is_attribute(from))
        setvbuf(stdout, nullptr, _IOFBF, 0);
    return NEXT(dup2)(from, to);
}
