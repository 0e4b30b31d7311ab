// PTX that is not jetbench's own has no source to compile for the host, so it is interpreted.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace vgpu::ptx {

using Bits = uint64_t;
using Shape = std::array<unsigned, 3>;

struct Type {
  // b, u, s or f, or p for a predicate.
  char kind = 'b';
  unsigned bits = 64;
};

enum class Space { generic, shared, local, param };

// Its value is the register's plus the constant. Register 0 always holds zero.
struct Operand {
  unsigned reg = 0;
  Bits constant = 0;
  bool negated = false;
};

struct Instruction;
using Arithmetic = Bits (*)(const Instruction&, Bits, Bits, Bits, Bits);
enum class Action { compute, load, store, atomic, pack, unpack, branch, barrier, shuffle, vote, to_generic, from_generic, nothing, exit, trap };

struct Instruction {
  Action action = Action::compute;
  Arithmetic arithmetic = nullptr;
  // The opcode's words, as in `.mul.wide.s32.`.
  std::string words;
  Type type, source_type;
  Space space = Space::generic;
  Operand guard{0, 1};
  std::vector<Operand> operands;

  bool has(const char* word) const;
};

// The registers after the zero one are %tid, %ntid, %ctaid and %nctaid, each in x, y and z, and then %laneid.
constexpr unsigned first_special = 1, first_declared = 14;

struct Program {
  std::vector<Instruction> code;
  std::vector<unsigned> parameter_offsets, parameter_sizes;
  unsigned registers = first_declared, parameter_bytes = 0, shared_bytes = 0, local_bytes = 0;
  // The module's .global and .const variables.
  std::shared_ptr<std::vector<char>> variables;
};

// By entry. It throws std::runtime_error for a text that it can't run.
std::map<std::string, Program> parse(const std::string& text);
// Null for an opcode that it doesn't know.
Arithmetic arithmetic_of(const std::string& opcode);
Bits extended(Type type, Bits value);
Bits encode(Type type, double value);

// Readies `thread` for a launch.
void begin_launch(const Program& program, Shape grid, Shape block, unsigned dynamic_shared_bytes);
void thread();

}  // namespace vgpu::ptx
