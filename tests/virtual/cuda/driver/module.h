// A loaded kernel: its entry in the PTX, paired with its source as compiled for the host, or interpreted.
#pragma once

#include "driver.h"
#include "interpreter/program.h"
#include "sm/sm.h"

namespace vgpu {

struct Kernel {
  std::string name;
  void (*thread)();
  unsigned argument_bytes, out_offset;
  Scalar answer;
  unsigned max_threads = max_block, shared_bytes = 0;
  std::vector<unsigned> parameter_bytes{};
  std::shared_ptr<const ptx::Program> program{};

  unsigned blocks_per_sm(unsigned block, size_t dynamic_shared_bytes) const;
};

std::shared_ptr<Kernel> kernel_of(Handle function);

}  // namespace vgpu
