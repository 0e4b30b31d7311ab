// Runs one thread of a program on the virtual SM, which checks and counts its accesses as a compiled kernel's.
#include <cstring>

#include "driver/api.h"
#include "program.h"
#include "sm/parts.h"

extern "C" {
void __asan_loadN_noabort(uintptr_t at, size_t size);
void __asan_storeN_noabort(uintptr_t at, size_t size);
void __sanitizer_cov_trace_pc();
}

namespace vgpu::ptx {
namespace {

// The threads of a block take turns, so each has registers and local memory of its own.
struct {
  const Program* program;
  Shape grid, block;
  std::vector<Bits> registers;
  std::vector<char> shared, local;
} now;

bool holds(const std::vector<char>& memory, Bits address, size_t size) {
  const Bits offset = address - reinterpret_cast<Bits>(memory.data());
  return offset < memory.size() && size <= memory.size() - offset;
}

struct Thread {
  const unsigned number = threadIdx.x;
  Bits* const registers = &now.registers[number * now.program->registers];

  Bits read(const Operand& operand) const { return (registers[operand.reg] + operand.constant) ^ operand.negated; }
  Bits read(const Instruction& it, size_t operand) const { return operand < it.operands.size() ? read(it.operands[operand]) : 0; }
  void write(const Instruction& it, size_t operand, Bits value) { registers[it.operands.at(operand).reg] = value; }

  Bits base(Space space) const {
    const char* const local = now.local.data() + number * (now.local.size() / blockDim.x);
    return reinterpret_cast<Bits>(space == Space::shared ? now.shared.data() : space == Space::local ? local : space == Space::param ? arguments : nullptr);
  }

  char* memory(const Instruction& it, size_t operand, size_t size, bool is_store) const {
    const Bits offset = it.space == Space::generic ? read(it, operand) : uint32_t(read(it, operand)), address = base(it.space) + offset;
    if (offset % size) fail(MISALIGNED_ADDRESS, "a misaligned access", address);
    const bool is_ours = holds(now.shared, address, size) || holds(now.local, address, size) || holds(*now.program->variables, address, size);
    if (it.space == Space::generic && !is_ours) (is_store ? __asan_storeN_noabort : __asan_loadN_noabort)(address, size);
    else if (it.space == Space::param ? offset + size > now.program->parameter_bytes : !is_ours) fail(ILLEGAL_ADDRESS, "an access outside its state space", offset);
    return reinterpret_cast<char*>(address);
  }

  void transfer(const Instruction& it, bool is_store) {
    const size_t count = it.operands.size() - 1, size = it.type.bits / 8;
    char* at = memory(it, is_store ? 0 : count, count * size, is_store);
    for (size_t i = 0; i < count; ++i, at += size) {
      Bits value = is_store ? read(it, i + 1) : 0;
      if (is_store) std::memcpy(at, &value, size);
      else std::memcpy(&value, at, size), write(it, i, extended(it.type, value));
    }
  }

  void atomic(const Instruction& it) {
    const size_t address = it.has("atom"), size = it.type.bits / 8;
    char* const at = memory(it, address, size, true);
    Bits old = 0;
    std::memcpy(&old, at, size);
    const Bits updated = it.arithmetic(it, old, read(it, address + 1), read(it, address + 2), 0);
    std::memcpy(at, &updated, size);
    if (address) write(it, 0, old);
  }

  void exchange(const Instruction& it) {
    const size_t first = it.operands.size() - 4;
    const int lane = number % warp_size, by = read(it, first + 1) & 31, segment = read(it, first + 2) >> 8 & 31;
    const int last = (lane & segment) | (read(it, first + 2) & 31 & ~segment);
    const int from = it.has("up") ? lane - by : it.has("down") ? lane + by : it.has("bfly") ? lane ^ by : (lane & segment) | (by & ~segment);
    const bool is_valid = it.has("up") ? from >= last : from <= last;
    write(it, 0, shuffle(read(it, first + 3), read(it, first), is_valid ? from : lane));
    if (first == 2) write(it, 1, is_valid);
  }

  Bits vote(const Instruction& it) {
    const unsigned mask = read(it, 2), own = read(it, 1);
    if (!it.has("ballot")) return it.has("all") ? !any(mask, !own) : any(mask, own);
    Bits ballot = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane) ballot |= Bits{any(mask, own && lane == number % warp_size)} << lane;
    return ballot;
  }

  void set_special_registers() {
    Bits* special = registers + first_special;
    for (auto [index, shape] : {std::pair{number, now.block}, {blockIdx.x, now.grid}}) {
      for (unsigned length : shape) *special++ = index % length, index /= length;
      for (unsigned length : shape) *special++ = length;
    }
    *special = number % warp_size;
  }

  void run() {
    set_special_registers();
    const auto& code = now.program->code;
    for (size_t next = 0; next < code.size();) {
      const Instruction& it = code[next++];
      __sanitizer_cov_trace_pc();
      if (!read(it.guard)) continue;
      const size_t parts = it.operands.size() - 1;
      Bits packed = 0;
      switch (it.action) {
        case Action::compute: write(it, 0, it.arithmetic(it, read(it, 1), read(it, 2), read(it, 3), read(it, 4))); break;
        case Action::load: transfer(it, false); break;
        case Action::store: transfer(it, true); break;
        case Action::atomic: atomic(it); break;
        case Action::pack:
          for (unsigned i = 0, bits = it.type.bits / parts; i < parts; ++i) packed |= extended({'b', bits}, read(it, i + 1)) << i * bits;
          write(it, 0, packed);
          break;
        case Action::unpack:
          for (unsigned i = 0; i < parts; ++i) write(it, i, read(it, parts) >> i * it.type.bits / parts);
          break;
        case Action::branch: next = read(it, 0); break;
        case Action::barrier: it.has("warp") ? void(shuffle(read(it, 0), 0, 0)) : sync_block(); break;
        case Action::shuffle: exchange(it); break;
        case Action::vote: write(it, 0, vote(it)); break;
        case Action::to_generic: write(it, 0, read(it, 1) + base(it.space)); break;
        case Action::from_generic: write(it, 0, read(it, 1) - base(it.space)); break;
        case Action::nothing: break;
        case Action::exit: return;
        case Action::trap: fail(LAUNCH_FAILED, "a trap");
      }
    }
  }
};

}  // namespace

void begin_launch(const Program& program, Shape grid, Shape block, unsigned dynamic_shared_bytes) {
  const size_t threads = block[0] * block[1] * block[2];
  now.program = &program, now.grid = grid, now.block = block;
  now.registers.assign(threads * program.registers, 0);
  now.local.assign(threads * ((program.local_bytes + 15) / 16 * 16), garbage);
  now.shared.resize(program.shared_bytes + dynamic_shared_bytes);
}

void thread() {
  if (threadIdx.x == 0) std::fill(now.shared.begin(), now.shared.end(), garbage);
  Thread().run();
}

}  // namespace vgpu::ptx
