// Stacks for GPU threads, and a switch between them that makes no system call.
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "parts.h"

// A switch pushes the callee-saved registers and the return address, and pops the other fiber's.
#if defined(__x86_64__)
constexpr int frame_words = 8, return_word = 6;
asm(R"(
  .pushsection .text
  .globl switch_fiber
  .hidden switch_fiber
switch_fiber:
  .irp r, rbx, rbp, r12, r13, r14, r15
  push %\r
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp r, r15, r14, r13, r12, rbp, rbx
  pop %\r
  .endr
  ret
  .popsection
)");
#elif defined(__aarch64__)
constexpr int frame_words = 20, return_word = 11;
asm(R"(
  .macro each_saved_pair op
  \op x19, x20, [sp]
  \op x21, x22, [sp, 16]
  \op x23, x24, [sp, 32]
  \op x25, x26, [sp, 48]
  \op x27, x28, [sp, 64]
  \op x29, x30, [sp, 80]
  \op d8, d9, [sp, 96]
  \op d10, d11, [sp, 112]
  \op d12, d13, [sp, 128]
  \op d14, d15, [sp, 144]
  .endm
  .pushsection .text
  .balign 4
  .globl switch_fiber
  .hidden switch_fiber
switch_fiber:
  sub sp, sp, 160
  each_saved_pair stp
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  each_saved_pair ldp
  add sp, sp, 160
  ret
  .popsection
)");
#else
#error "the virtual GPU runs on x86-64 and aarch64"
#endif

namespace vgpu {

Region stacks;

Context new_fiber(unsigned number, void (*body)()) {
  // No power of two, or the tops of all stacks would compete for the same cache sets.
  constexpr size_t stack_bytes = 32768 + 320;
  if (!stacks.base) {
    const size_t size = max_block * stack_bytes;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) std::perror("virtual GPU: stacks"), std::abort();
    stacks = {reinterpret_cast<uintptr_t>(memory), size};
  }
  auto* frame = reinterpret_cast<uintptr_t*>(stacks.base + (number + 1) * stack_bytes) - frame_words;
  std::fill_n(frame, frame_words, 0);
  frame[return_word] = reinterpret_cast<uintptr_t>(body);
  return frame;
}

}  // namespace vgpu
