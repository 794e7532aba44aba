// Stands in for cuda_tools.cpp in a build without the CUDA runtime.
#include "support/context_tools.hpp"
#include "support/cuda_tools.hpp"
#include "support/harness.hpp"

namespace gamhal::test {
namespace {

[[noreturn]] void unavailable() { skip("needs the CUDA runtime"); }

}  // namespace

std::shared_ptr<CUstream_st> make_stream() { unavailable(); }
void queue_delay(CUstream_st* /*stream*/, int /*milliseconds*/) { unavailable(); }
void queue_copy(CUstream_st* /*stream*/, void* /*target*/, const void* /*source*/, std::size_t /*bytes*/) {
  unavailable();
}
void queue_fill(CUstream_st* /*stream*/, void* /*target*/, unsigned char /*byte*/, std::size_t /*bytes*/) {
  unavailable();
}
std::function<void()> capture(CUstream_st* /*stream*/, const std::function<void()>& /*work*/) { unavailable(); }
std::shared_ptr<void> allocate_pinned(std::size_t /*bytes*/) { unavailable(); }
std::size_t free_device_bytes() { unavailable(); }
int current_ordinal() { unavailable(); }
CUctx_st* current_context() { unavailable(); }
std::shared_ptr<CUctx_st> make_own_context() { unavailable(); }
void reset_gpu() { unavailable(); }
std::shared_ptr<CUstream_st> make_blocking_stream() { unavailable(); }
CUstream_st* per_thread_stream() { unavailable(); }

}  // namespace gamhal::test
