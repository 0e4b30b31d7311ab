// The host's files and clocks, reached by system call so that the preloaded hooks never see it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace board {

using std::string;
using Words = std::vector<string>;

// An open file of the host. What it creates, every user may write.
class HostFile {
public:
    HostFile(const string &path, int flags);
    HostFile(const HostFile &) = delete;
    ~HostFile();
    explicit operator bool() const { return fd >= 0; }
    string read() const;
    void replace(const string &text) const;

    const int fd;
};

// Shuts out other threads and processes. The kernel lets go for a process that is killed.
class FileLock {
public:
    explicit FileLock(const HostFile &file);
    FileLock(const FileLock &) = delete;
    ~FileLock();

private:
    const int fd;
};

std::optional<string> read_file(const string &path);
void write_file(const string &path, const string &text);
void append_line(const string &path, const string &line);
// The path that a descriptor is open on, with links resolved; empty if it has none.
string path_of(int fd);

double monotonic_s();
double wall_clock_s();
void sleep_s(double seconds);
// Uses up that much processor time.
void spin_s(double seconds);

string trim(const string &text);
// The trimmed, non-empty pieces of a text.
Words split(const string &text, char separator = ' ');
bool starts_with(const string &text, const string &prefix);
string format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
[[noreturn]] void die(const string &message);

} // namespace board
