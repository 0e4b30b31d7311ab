// Preloaded under qemu-aarch64, so that jetbench can start itself again, as a worker or a guardian.
// The host's kernel can't run an aarch64 program unless binfmt_misc is set up, which a test must not do.
#include <climits>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <unistd.h>
#include <vector>

extern "C" int execvp(const char *file, char *const arguments[]) {
    auto real_execvp = reinterpret_cast<decltype(&execvp)>(dlsym(RTLD_NEXT, "execvp"));
    char self[PATH_MAX] = {};
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return -1;
    if (file != std::string(self) && file != std::string("/proc/self/exe"))
        return real_execvp(file, arguments);

    std::vector<std::string> words = {"qemu-aarch64", "-0", arguments[0]};
    // These are for the emulated program, not for the emulator.
    for (std::string name : {"LD_PRELOAD", "LD_LIBRARY_PATH"}) {
        if (const char *value = getenv(name.c_str()))
            words.insert(words.end(), {"-E", name + "=" + value});
        unsetenv(name.c_str());
    }
    words.push_back(self);
    for (char *const *argument = arguments + 1; *argument; argument++)
        words.push_back(*argument);

    std::vector<char *> pointers;
    for (std::string &word : words)
        pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return real_execvp(pointers[0], pointers.data());
}
