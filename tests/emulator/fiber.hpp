// Switching stacks. Unlike swapcontext this makes no system call, which matters at one switch per lane per shuffle.
#pragma once

#include <cstddef>

/// Saves the caller's context in `*from`, and resumes `to`.
extern "C" void emulator_switch_fiber(void** from, void* to);

namespace emulator {

/// A context that starts in `entry`, which must not return. `stack_end` is aligned to 16 bytes.
void* make_fiber(std::byte* stack_end, void (*entry)());

}  // namespace emulator
