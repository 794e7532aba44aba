#pragma once

struct CUstream_st;

namespace gamhal::test {

/// Queues a kernel that stops with an error, after which this process cannot use CUDA.
void queue_trap(CUstream_st* stream);

}  // namespace gamhal::test
