// Running a grid on the CPU. Each thread of a block is a fiber, and blocks run one after another in index order.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <cstddef>
#include <functional>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming, cppcoreguidelines-avoid-non-const-global-variables): CUDA's built-ins.
extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;
// NOLINTEND(readability-identifier-naming, cppcoreguidelines-avoid-non-const-global-variables)

namespace emulator {

inline constexpr int lanes = 32;
inline constexpr unsigned whole_warp = 0xffffffffU;
inline constexpr int max_threads = 1024;
inline constexpr int max_cluster_threads = 2048;  ///< A cluster runs as one block.
inline constexpr std::size_t max_shared_bytes = std::size_t{227} * 1024;

/// Calls `body` on every thread of the grid. One grid runs at a time.
void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& body);

/// Prints the fault, with the block, the thread and its call stack if a grid is running, and aborts.
[[noreturn]] void fail(const char* what);

/// Whether GAMHAL_EMULATOR_FAULT has this value.
bool has_fault(std::string_view name);

// The rest is for code that runs in a grid.

int lane();

/// Each lane's operands and results. A lane that takes no part has a null pointer.
using WarpOperands = std::array<void*, lanes>;

/// Waits for the living lanes of `mask`, and has `operation` called once for them all.
void warp_collective(unsigned mask, void* operands, void (*operation)(const WarpOperands&));

/// Arrives at barrier `id`, 0 to 31, which opens at `threads` arrivals; 0 stands for all living threads.
/// Waits, and returns how many of the threads voted true.
int barrier_wait(int id, int threads, bool vote = false);
/// The same without waiting.
void barrier_arrive(int id, int threads);

/// Call in each turn of a loop that may wait for another thread. Lets the others run, and finds endless waits.
void poll();
/// Call on each write that may end such a loop.
void note_progress();

void* dynamic_shared();

/// Reads the source now and poisons the target, which gets its value only in `wait_copies`.
void copy_async(void* shared, const void* global, int bytes, int source_bytes);
void commit_copies();
void wait_copies(int pending_groups);

}  // namespace emulator
