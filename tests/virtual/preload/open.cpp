// Opening: sysfs creates and truncates nothing, and refuses even root a file that cannot be written.
#include "hook.h"

#include "machine/backing.h"
#include "machine/settings.h"
#include "machine/state.h"

#include <climits>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace board {

// The header's device nodes are the board's, wherever a program looks for them.
static string on_board(const char *path) {
    bool header = starts_with(path, "/dev/i2c-") || starts_with(path, "/dev/gpiochip");
    return header ? root() + path : path;
}

struct Target {
    const Attribute *attribute = nullptr;
    bool new_in_sysfs = false;
};

static Target find_target(int folder, const string &path) {
    Target target;
    int fd = NEXT(openat)(folder, path.c_str(), O_PATH | O_CLOEXEC);
    if (fd >= 0) {
        target.attribute = attribute_of(fd);
    } else {
        fd = NEXT(openat)(folder, (path.substr(0, path.rfind('/') + 1) + ".").c_str(), O_PATH | O_CLOEXEC);
        target.new_in_sysfs = starts_with(path_of(fd) + "/", root() + "/sys/");
    }
    close(fd);
    return target;
}

static int open_at(int folder, const char *given, int flags, mode_t mode) {
    if (root().empty() || (flags & (O_PATH | O_DIRECTORY)))
        return NEXT(openat)(folder, given, flags, mode);
    string path = on_board(given);
    Target target = quietly([&] { return find_target(folder, path); });
    if (target.new_in_sysfs && (flags & O_CREAT))
        return fail(EACCES);
    if (target.attribute) {
        bool writing = (flags & O_ACCMODE) != O_RDONLY;
        if (int error = quietly([&] { return refusal(*target.attribute, writing); }))
            return fail(error);
        flags &= ~(O_TRUNC | O_APPEND);
    }
    return NEXT(openat)(folder, path.c_str(), flags, mode);
}

static int access_at(int folder, const char *given, int mode, int flags) {
    string path = on_board(given);
    int error = quietly([&] {
        const Attribute *attribute = mode & (R_OK | W_OK) ? find_target(folder, path).attribute : nullptr;
        return attribute ? refusal(*attribute, mode & W_OK) : 0;
    });
    return error ? fail(error) : NEXT(faccessat)(folder, path.c_str(), mode, flags);
}

} // namespace board

#define OPEN_WITH_MODE(folder)                                                                               \
    va_list rest;                                                                                            \
    va_start(rest, flags);                                                                                   \
    mode_t mode = (flags & O_CREAT) || (flags & O_DIRECTORY) ? va_arg(rest, mode_t) : 0;                     \
    va_end(rest);                                                                                            \
    return board::open_at(folder, path, flags, mode)

HOOK int open(const char *path, int flags, ...) { OPEN_WITH_MODE(AT_FDCWD); }
HOOK int open64(const char *path, int flags, ...) { OPEN_WITH_MODE(AT_FDCWD); }
HOOK int openat(int folder, const char *path, int flags, ...) { OPEN_WITH_MODE(folder); }
HOOK int openat64(int folder, const char *path, int flags, ...) { OPEN_WITH_MODE(folder); }
HOOK int __open_2(const char *path, int flags) { return board::open_at(AT_FDCWD, path, flags, 0); }
HOOK int __open64_2(const char *path, int flags) { return board::open_at(AT_FDCWD, path, flags, 0); }

HOOK int access(const char *path, int mode) { return board::access_at(AT_FDCWD, path, mode, 0); }
HOOK int eaccess(const char *path, int mode) { return board::access_at(AT_FDCWD, path, mode, AT_EACCESS); }
HOOK int euidaccess(const char *path, int mode) { return board::access_at(AT_FDCWD, path, mode, AT_EACCESS); }
HOOK int faccessat(int folder, const char *path, int mode, int flags) {
    return board::access_at(folder, path, mode, flags);
}

// Time passes only when the board is asked something, and a late node may be due.
HOOK DIR *opendir(const char *path) {
    if (strstr(path, "/devfreq") && !board::root().empty())
        board::quietly([] { return board::Moment(), 0; });
    bool devices = !strcmp(path, "/dev") || !strcmp(path, "/dev/");
    return NEXT(opendir)(devices ? (board::root() + path).c_str() : path);
}

// GPIO libraries trust a node only if its real path is /dev/gpiochipN, or it is a true device.
HOOK char *realpath(const char *path, char *resolved) {
    char found[PATH_MAX];
    if (!NEXT(realpath)(board::on_board(path).c_str(), found))
        return nullptr;
    const char *shown =
        found + (board::starts_with(found, board::root() + "/dev/gpiochip") ? board::root().size() : 0);
    return resolved ? strcpy(resolved, shown) : strdup(shown);
}

// Under another name, since only some versions of glibc declare it.
HOOK int hooked_statx(int folder, const char *path, int flags, unsigned mask, void *status) asm("statx");
int hooked_statx(int folder, const char *path, int flags, unsigned mask, void *status) {
    static auto next = reinterpret_cast<decltype(&hooked_statx)>(dlsym(RTLD_NEXT, "statx"));
    if (!next)
        return board::fail(ENOSYS);
    return next(folder, path ? board::on_board(path).c_str() : nullptr, flags, mask, status);
}
