#include "trap.hpp"

namespace gamhal::test {
namespace {

__global__ void trap() { __trap(); }

}  // namespace

void queue_trap(CUstream_st* stream) { cudaLaunchKernel(trap, 1, 1, nullptr, 0, stream); }

}  // namespace gamhal::test
