// What the functions that stand in front of libc's have in common.
#pragma once

#include <cerrno>
#include <dlfcn.h>

#define HOOK extern "C" __attribute__((visibility("default")))

// libc's own function of that name.
#define NEXT(name)                                                                                           \
    ([] {                                                                                                    \
        static auto next = reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name));                     \
        return next;                                                                                         \
    }())

namespace board {

inline int fail(int error) {
    errno = error;
    return -1;
}

inline int from_kernel(int result) { return result < 0 ? fail(-result) : result; }

// Runs a hook's own enquiries without leaving a trace in errno.
template <typename Enquiry> auto quietly(Enquiry enquiry) {
    int before = errno;
    auto answer = enquiry();
    errno = before;
    return answer;
}

} // namespace board
