// What a caller would do with the CUDA runtime, without its headers. A failure throws. In a build without the runtime,
// each function skips the case.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "gamhal/device.hpp"

namespace gamhal::test {

/// A non-blocking stream.
std::shared_ptr<CUstream_st> make_stream();
/// Holds up the work queued after it.
void queue_delay(CUstream_st* stream, int milliseconds);
void queue_copy(CUstream_st* stream, void* target, const void* source, std::size_t bytes);
void queue_fill(CUstream_st* stream, void* target, unsigned char byte, std::size_t bytes);

/// Captures what `work` queues in a graph, in the mode that forbids allocation and waiting. The result replays it.
std::function<void()> capture(CUstream_st* stream, const std::function<void()>& work);

std::shared_ptr<void> allocate_pinned(std::size_t bytes);
std::size_t free_device_bytes();
int current_ordinal();

}  // namespace gamhal::test
