#include "cuda/transfer/staging_ring.hpp"

#include <algorithm>
#include <thread>

namespace gamhal::cuda {

Result<> copy_columns(cudaStream_t stream, HostView<std::byte> host, DeviceView<std::byte> device,
                      Direction direction) {
  const auto run = static_cast<std::size_t>(host.rows * host.row_stride);
  const auto count = static_cast<std::size_t>(host.cols * host.batch);
  const auto host_pitch = std::max(run, static_cast<std::size_t>(host.col_stride));
  const auto device_pitch = std::max(run, static_cast<std::size_t>(device.col_stride));
  return checked(direction == Direction::up ? cudaMemcpy2DAsync(device.data, device_pitch, host.data, host_pitch, run,
                                                                count, cudaMemcpyHostToDevice, stream)
                                            : cudaMemcpy2DAsync(host.data, host_pitch, device.data, device_pitch, run,
                                                                count, cudaMemcpyDeviceToHost, stream),
                 "copying");
}

namespace {

/// The shortest columns that the copy engine moves at full speed.
constexpr Index least_run_bytes = 1024;

/// A kernel starts sooner and takes any layout. The copy engine leaves the multiprocessors to other work.
Result<> queue_copy(cudaStream_t stream, const BlockList& list, std::byte* staging, Direction direction) {
  const auto blocks = std::span(list.blocks).first(list.count);
  const auto suits_copy_engine = [](const StagedBlock& block) {
    return has_even_columns(block.device, block.element_bytes) &&
           block.device.rows * block.element_bytes >= least_run_bytes;
  };
  if (blocks.back().offset + blocks.back().elements() * blocks.back().element_bytes < least_copy_engine_bytes ||
      !std::ranges::all_of(blocks, suits_copy_engine)) {
    return checked(move_blocks(stream, list, staging, direction), "copying");
  }
  for (const StagedBlock& block : blocks) {
    const auto& d = block.device;
    const HostView<std::byte> staged{staging + block.offset,       d.rows,  d.cols, block.element_bytes,
                                     d.rows * block.element_bytes, d.batch, 0};
    GAMHAL_TRY(copy_columns(stream, staged, d, direction));
  }
  return ok();
}

Result<bool> has_passed(cudaEvent_t event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status == cudaErrorNotReady) return false;
  GAMHAL_TRY(checked(status, "waiting for a copy"));
  return true;
}

}  // namespace

Result<> StagingRing::drive(bool packs) noexcept {
  auto outcome = hal::without_exceptions([&] { return run(packs); });
  ended_ = true;
  return outcome;
}

void StagingRing::help() noexcept {
  helped_ = true;
  while (!ended_ && taken_ < chunks_.size()) {
    if (!pack_one()) std::this_thread::yield();
  }
}

// On the way up a chunk waits for its buffer, is packed, and is sent. On the way down it is sent, arrives, and is
// unpacked.
Result<> StagingRing::run(bool packs) {
  const bool up = path_.direction == Direction::up;
  const std::size_t count = chunks_.size();
  const std::size_t ring = buffers_.size();
  for (std::size_t sent = 0; sent < count || taken_ < count;) {
    if (sent < count && (up ? packed_[sent].load() : sent < ring || packed_[sent - ring])) {
      GAMHAL_TRY(queue_copy(path_.stream, chunks_[sent].list, buffer_of(sent).memory.get(), path_.direction));
      GAMHAL_TRY(checked(cudaEventRecord(buffer_of(sent).done.get(), path_.stream), "cudaEventRecord"));
      ++sent;
      continue;
    }
    if (ready_ < count && ready_ < sent + (up ? ring : 0)) {
      GAMHAL_TRY(const bool free, has_passed(buffer_of(ready_).done.get()));
      if (free) {
        ++ready_;
        continue;
      }
    }
    if (packs || !helped_) pack_one();
  }
  return ok();
}

bool StagingRing::pack_one() noexcept {
  std::size_t number = taken_;
  if (number >= ready_ || !taken_.compare_exchange_strong(number, number + 1)) return false;
  pack(chunks_[number], buffer_of(number).memory.get(), path_.direction);
  packed_[number] = true;
  return true;
}

}  // namespace gamhal::cuda
