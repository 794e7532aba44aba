// What another library in the process would do with CUDA's contexts. Like cuda_tools.hpp, and defined with it.
#pragma once

#include <memory>

#include "gamhal/device.hpp"

struct CUctx_st;

namespace gamhal::test {

/// This thread's, or null.
CUctx_st* current_context();
/// Makes a context on GPU 0 that is not the primary one, and makes it current.
std::shared_ptr<CUctx_st> make_own_context();
void reset_gpu();
/// A stream that waits for the default stream, so that any use of that breaks its capture.
std::shared_ptr<CUstream_st> make_blocking_stream();
CUstream_st* per_thread_stream();

}  // namespace gamhal::test
