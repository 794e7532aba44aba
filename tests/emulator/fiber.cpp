#include "fiber.hpp"

// A context is the stack pointer, below the return address and the six registers that x86-64 functions preserve.
asm(R"(
  .pushsection .text
  .globl emulator_switch_fiber
  .hidden emulator_switch_fiber
  .type emulator_switch_fiber, @function
emulator_switch_fiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace emulator {

void* make_fiber(std::byte* stack_end, void (*entry)()) {
  constexpr int saved_registers = 6;
  void** const top = reinterpret_cast<void**>(stack_end);
  top[-1] = nullptr;  // The return address of `entry`, at which a backtrace stops.
  top[-2] = reinterpret_cast<void*>(entry);
  return static_cast<void*>(top - 2 - saved_registers);
}

}  // namespace emulator
