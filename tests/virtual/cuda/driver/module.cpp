// Loading PTX, finding its kernels, and what can be asked about them.
#include "module.h"

#include <algorithm>
#include <cstdio>

#include "machine.h"
#include "ptx.h"

namespace vgpu {
namespace {

using Source = std::map<std::string, Kernel>;
using Module = std::map<std::string, Handle>;

// A function, since kernels enrol while the library's variables are still being made.
std::map<std::string, Source>& sources() {
  static auto& all = immortal<std::map<std::string, Source>>();
  return all;
}
Handles<Module>& modules = immortal<Handles<Module>>();
Handles<Kernel>& functions = immortal<Handles<Kernel>>();

// The options of cuModuleLoadDataEx that ask for logs.
class JitLog {
 public:
  JitLog(unsigned count, const int* options, void** values) {
    enum { INFO = 3, INFO_SIZE, ERRORS, ERRORS_SIZE, OPTIONS_OF_10_2 = 20 };
    for (unsigned i = 0; i < count; ++i) {
      require(options[i] >= 0 && options[i] < OPTIONS_OF_10_2);
      if (options[i] == ERRORS) buffer = static_cast<char*>(values[i]);
      if (options[i] == ERRORS_SIZE) size = unsigned(reinterpret_cast<uintptr_t>(values[i])), written = &values[i];
      if (options[i] == ERRORS_SIZE || options[i] == INFO_SIZE) values[i] = nullptr;
    }
  }

  void check(bool condition, int result, const std::string& why) const {
    if (!condition && buffer && size) {
      std::snprintf(buffer, size, "%s", why.c_str());
      *written = reinterpret_cast<void*>(std::min(size, why.size() + 1));
    }
    require(condition, result, why);
  }

 private:
  char* buffer = nullptr;
  size_t size = 0;
  void** written = nullptr;
};

const Source& source_of(const Ptx& ptx, const JitLog& log) {
  const auto found = std::find_if(sources().begin(), sources().end(), [&](const auto& source) {
    return std::all_of(ptx.entries.begin(), ptx.entries.end(), [&](auto& entry) { return source.second.count(entry.first); });
  });
  log.check(found != sources().end(), INVALID_PTX,
            "no kernel file has all the entries of this PTX: it is stale, or not jetbench's own");
  return found->second;
}

Handle load(const char* text, const JitLog& log) {
  const Ptx ptx = parse_ptx(text);
  require(ptx.version && ptx.target, INVALID_IMAGE);
  if (machine_fault("no-jit")) machine_log_fault("no-jit", "cuModuleLoadData"), throw Refusal{JIT_COMPILER_NOT_FOUND};
  log.check(ptx.version <= board().max_ptx, board().driver_version < 11010 ? INVALID_PTX : UNSUPPORTED_PTX_VERSION,
            "Unsupported .version " + std::to_string(ptx.version / 10) + "." + std::to_string(ptx.version % 10));
  log.check(ptx.target <= board().compute_capability(), INVALID_PTX, "the .target is newer than the GPU");

  const Source& source = source_of(ptx, log);
  const auto module = std::make_shared<Module>();
  for (const auto& [name, entry] : ptx.entries) {
    const auto kernel = std::make_shared<Kernel>(source.at(name));
    log.check(entry.parameter_bytes == std::vector<unsigned>{kernel->argument_bytes}, INVALID_PTX,
              "the arguments of " + name + " differ between the PTX and the source: is the PTX stale?");
    kernel->max_threads = entry.max_threads;
    kernel->shared_bytes = entry.shared_bytes;
    (*module)[name] = functions.add(kernel);
  }
  return modules.add(module);
}

constexpr unsigned registers_per_thread = 32;

int attribute(const Kernel& kernel, int number) {
  enum { MAX_THREADS, SHARED, CONSTANT, LOCAL, REGISTERS, PTX_TARGET, BINARY_TARGET, CACHE_MODE, MAX_DYNAMIC_SHARED };
  switch (number) {
    case MAX_THREADS: return kernel.max_threads;
    case SHARED: return kernel.shared_bytes;
    case CONSTANT: case LOCAL: case CACHE_MODE: return 0;
    case REGISTERS: return registers_per_thread;
    case PTX_TARGET: case BINARY_TARGET: return board().compute_capability();
    case MAX_DYNAMIC_SHARED: return 49152 - kernel.shared_bytes;
    default: throw Refusal{INVALID_VALUE};
  }
}

}  // namespace

bool enrol(const char* source, const char* name, void (*thread)(), unsigned argument_bytes, unsigned out_offset,
           Scalar answer) {
  return sources()[source].emplace(name, Kernel{name, thread, argument_bytes, out_offset, answer}).second;
}

std::shared_ptr<Kernel> kernel_of(Handle function) { return functions.at(function); }

unsigned Kernel::blocks_per_sm(unsigned block, size_t dynamic_shared_bytes) const {
  if (block > max_threads) return 0;
  const size_t warps = (block + warp_size - 1) / warp_size, shared = shared_bytes + dynamic_shared_bytes;
  const size_t slots = board().compute_capability() == 87 ? 16 : 32;
  return std::min({slots, board().threads_per_sm / warp_size / warps, shared ? board().shared_bytes_per_sm / shared : slots});
}

void drop_modules() { modules.live.clear(), functions.live.clear(); }

API cuModuleLoadDataEx(Handle* module, const char* image, unsigned count, const int* options, void** values) {
  return in_context([&] {
    require(module && image && (!count || (options && values)));
    *module = load(image, JitLog(count, options, values));
  });
}

API cuModuleLoadData(Handle* module, const char* image) { return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr); }

API cuModuleUnload(Handle module) {
  return in_context([&] {
    for (const auto& [name, function] : *modules.at(module)) functions.remove(function);
    modules.remove(module);
  });
}

API cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return in_context([&] {
    require(modules.at(module)->count(name), NOT_FOUND);
    *function = modules.at(module)->at(name);
  });
}

API cuFuncGetAttribute(int* value, int number, Handle function) {
  return in_context([&] { *value = attribute(*kernel_of(function), number); });
}

API cuFuncSetCacheConfig(Handle function, int preference) {
  return in_context([&] { require(kernel_of(function) && preference >= 0 && preference <= 3); });
}

API cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle function, int block, size_t shared_bytes) {
  return in_context([&] {
    require(block > 0);
    *blocks = kernel_of(function)->blocks_per_sm(block, shared_bytes);
  });
}

}  // namespace vgpu
