// Reads PTX directives, which compilers write one to a line.
#include "ptx.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "sm/sm.h"

namespace vgpu {
namespace {

// The size of what a line such as `.param .align 8 .b8 name[32]` or `.shared .u64 name` declares.
unsigned declared_bytes(const std::string& line) {
  const unsigned bits = std::atoi(line.c_str() + line.rfind(" .", line.find(" .ptr") - 1) + 3);
  const size_t bracket = line.find('[');
  return bits / 8 * (bracket == line.npos ? 1 : std::atoi(line.c_str() + bracket + 1));
}

void read_into(Entry& entry, const std::string& line) {
  if (line.rfind(".param ", 0) == 0) entry.parameter_bytes.push_back(declared_bytes(line));
  if (line.rfind(".shared ", 0) == 0) entry.shared_bytes += declared_bytes(line);
  unsigned x, y = 1, z = 1;
  if (std::sscanf(line.c_str(), ".maxntid %u, %u, %u", &x, &y, &z) > 0) entry.max_threads = x * y * z;
}

}  // namespace

Ptx parse_ptx(const char* text) {
  Ptx ptx;
  Entry* entry = nullptr;
  bool in_body = false;
  while (*(text += std::strspn(text, " \t\r\n"))) {
    const std::string line(text, std::strcspn(text, "\r\n"));
    text += line.size();
    in_body |= line[0] == '{';
    if (line[0] != '.') continue;
    int major, minor;
    char name[256];
    if (std::sscanf(line.c_str(), ".version %d.%d", &major, &minor) == 2) ptx.version = major * 10 + minor;
    std::sscanf(line.c_str(), ".target sm_%d", &ptx.target);
    if (const char* at = std::strstr(line.c_str(), ".entry "); at && std::sscanf(at, ".entry %255[^( ]", name) == 1) {
      entry = &(ptx.entries[name] = {{}, max_block, 0});
      in_body = false;
    } else if (line.find(".func") != line.npos) {
      entry = nullptr;
    } else if (entry && !(in_body && line.rfind(".param ", 0) == 0)) {
      read_into(*entry, line);
    }
  }
  return ptx;
}

}  // namespace vgpu
