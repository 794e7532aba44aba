// Moves the chunks of one transfer through a ring of pinned buffers.
#pragma once

#include <atomic>
#include <climits>
#include <memory>
#include <span>
#include <vector>

#include "cuda/runtime/errors.hpp"
#include "cuda/transfer/packing.hpp"

namespace gamhal::cuda {

/// A pinned buffer, and the event after which the GPU is done with it.
struct PinnedBuffer {
  std::shared_ptr<std::byte> memory;
  std::shared_ptr<CUevent_st> done;
};

/// On which stream a copy runs, and which way.
struct CopyPath {
  cudaStream_t stream;
  Direction direction;
};

/// The copy engine is the GPU's own hardware for copies. This is the least that is worth a call to it.
inline constexpr Index least_copy_engine_bytes = Index{512} << 10;

/// Whether the copy engine can take the view as evenly spaced columns.
template <Space S>
bool has_even_columns(const View<std::byte, S>& v, Index element) {
  return v.row_stride == element && (v.cols == 1 || (v.col_stride >= v.rows * element && v.col_stride <= INT_MAX)) &&
         (v.batch == 1 || (v.cols > 1 && v.batch_stride == v.cols * v.col_stride));
}

/// Queues a copy on the copy engine, between views with even columns in pinned and device memory.
Result<> copy_columns(cudaStream_t stream, HostView<std::byte> host, DeviceView<std::byte> device, Direction direction);

/// One thread calls `drive`, and makes all the calls to CUDA, since several would queue for the driver's locks. Any
/// others call `help`, and only pack.
class StagingRing {
 public:
  StagingRing(std::span<const Chunk> chunks, std::span<const PinnedBuffer> buffers, CopyPath path)
      : chunks_(chunks), buffers_(buffers), path_(path), packed_(chunks.size()) {}

  /// Sends the chunks in order, until all are sent and taken for packing. Unless `packs`, it takes one itself only
  /// while nobody helps, so that it is free to keep the bus busy.
  Result<> drive(bool packs) noexcept;
  /// Packs until nothing is left, or `drive` has failed.
  void help() noexcept;

 private:
  [[nodiscard]] const PinnedBuffer& buffer_of(std::size_t number) const { return buffers_[number % buffers_.size()]; }
  Result<> run(bool packs);
  /// Returns whether a chunk was ready to pack.
  bool pack_one() noexcept;

  std::span<const Chunk> chunks_;
  std::span<const PinnedBuffer> buffers_;
  CopyPath path_;
  std::atomic<std::size_t> ready_ = 0;  ///< The chunks whose buffer the host may use.
  std::atomic<std::size_t> taken_ = 0;
  std::vector<std::atomic<bool>> packed_;
  std::atomic<bool> helped_ = false;
  std::atomic<bool> ended_ = false;
};

}  // namespace gamhal::cuda
