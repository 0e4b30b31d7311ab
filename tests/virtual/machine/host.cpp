// The host's files and clocks, and text helpers.
#include "host.h"

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace board {

static int open_shared(const string &path, int flags) {
    auto attempt = [&](int how) {
        return int(syscall(SYS_openat, AT_FDCWD, path.c_str(), how | O_CLOEXEC, 0666));
    };
    int fd = attempt(flags & ~O_CREAT);
    if (fd < 0 && errno == ENOENT && (flags & O_CREAT) && (fd = attempt(flags)) >= 0)
        fchmod(fd, 0666);
    return fd;
}

HostFile::HostFile(const string &path, int flags) : fd(open_shared(path, flags)) {}

HostFile::~HostFile() {
    if (fd >= 0)
        syscall(SYS_close, fd);
}

string HostFile::read() const {
    string text;
    char block[4096];
    for (long got; (got = syscall(SYS_pread64, fd, block, sizeof block, text.size())) > 0;)
        text.append(block, got);
    return text;
}

// Written before it is cut, so that a reader outside the board never finds the file empty.
void HostFile::replace(const string &text) const {
    syscall(SYS_pwrite64, fd, text.data(), text.size(), 0L);
    syscall(SYS_ftruncate, fd, text.size());
}

FileLock::FileLock(const HostFile &file) : fd(file.fd) {
    while (flock(fd, LOCK_EX) != 0 && errno == EINTR) {
    }
}

// Closing alone would leave the lock with a child that another thread has just forked.
FileLock::~FileLock() { flock(fd, LOCK_UN); }

std::optional<string> read_file(const string &path) {
    HostFile file(path, O_RDONLY);
    return file ? std::optional(file.read()) : std::nullopt;
}

void write_file(const string &path, const string &text) { HostFile(path, O_WRONLY | O_CREAT).replace(text); }

void append_line(const string &path, const string &line) {
    HostFile file(path, O_WRONLY | O_CREAT | O_APPEND);
    syscall(SYS_write, file.fd, (line + "\n").data(), line.size() + 1);
}

string path_of(int fd) {
    char path[PATH_MAX];
    ssize_t length = readlink(format("/proc/self/fd/%d", fd).c_str(), path, sizeof path);
    return length > 0 ? string(path, length) : "";
}

static double seconds_on(clockid_t clock) {
    timespec now{};
    syscall(SYS_clock_gettime, clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

double monotonic_s() { return seconds_on(CLOCK_MONOTONIC); }
double wall_clock_s() { return seconds_on(CLOCK_REALTIME); }

void sleep_s(double seconds) {
    timespec left{time_t(seconds), long((seconds - time_t(seconds)) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

void spin_s(double seconds) {
    for (double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;) {
    }
}

string trim(const string &text) {
    const char *blank = " \t\r\n";
    size_t first = text.find_first_not_of(blank);
    return first == string::npos ? "" : text.substr(first, text.find_last_not_of(blank) - first + 1);
}

Words split(const string &text, char separator) {
    Words words;
    for (size_t from = 0, to = 0; to != string::npos; from = to + 1) {
        to = text.find(separator, from);
        if (string word = trim(text.substr(from, to - from)); !word.empty())
            words.push_back(word);
    }
    return words;
}

bool starts_with(const string &text, const string &prefix) {
    return text.compare(0, prefix.size(), prefix) == 0;
}

string format(const char *pattern, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    return text;
}

void die(const string &message) {
    dprintf(STDERR_FILENO, "virtual-board: %s\n", message.c_str());
    _exit(2);
}

} // namespace board
