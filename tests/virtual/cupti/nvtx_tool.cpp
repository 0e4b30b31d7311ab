// A stand-in for an Nsight tool's NVTX library. It appends `start NAME` and `end NAME` to $NVTX_LOG.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cuda/driver/api.h"

namespace {

using Function = void (*)();

struct Callbacks {
  size_t size;
  int (*module_table)(unsigned module, Function*** table, unsigned* size);
};

void log(const char* verb, const char* name) {
  FILE* const file = std::fopen(std::getenv("NVTX_LOG"), "a");
  if (!file) std::abort();
  std::fprintf(file, "%s %s\n", verb, name);
  std::fclose(file);
}

uint64_t start_range(const char* name) { return log("start", name), reinterpret_cast<uint64_t>(strdup(name)); }
void end_range(uint64_t id) { log("end", reinterpret_cast<char*>(id)), std::free(reinterpret_cast<char*>(id)); }

}  // namespace

API InitializeInjectionNvtx2(const void* (*export_table)(uint32_t)) {
  constexpr unsigned callbacks_table = 1, core = 1, last_module = 6, range_start = 5, range_end = 7;
  const auto* callbacks = static_cast<const Callbacks*>(export_table(callbacks_table));
  if (!callbacks || callbacks->size < sizeof *callbacks) return 0;
  // A real tool fills every slot of every module, so each must be there.
  for (unsigned module = core; module <= last_module; ++module) {
    Function** table;
    unsigned size;
    if (!callbacks->module_table(module, &table, &size)) return 0;
    for (unsigned slot = 1; slot < size; ++slot) *table[slot] = std::abort;
    if (module != core) continue;
    *table[range_start] = reinterpret_cast<Function>(start_range);
    *table[range_end] = reinterpret_cast<Function>(end_range);
  }
  return 1;
}
