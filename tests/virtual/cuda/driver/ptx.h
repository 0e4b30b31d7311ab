// The little of a PTX text that the stand-in reads. The code itself comes from the kernels' sources.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace vgpu {

struct Entry {
  std::vector<unsigned> parameter_bytes;
  unsigned max_threads, shared_bytes;
};

struct Ptx {
  // Ten times the ISA version, and the number in sm_NN. Both are 0 in a text that is no PTX.
  int version = 0, target = 0;
  std::map<std::string, Entry> entries;
};

Ptx parse_ptx(const char* text);

}  // namespace vgpu
