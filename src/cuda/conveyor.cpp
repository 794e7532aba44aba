#include "cuda/conveyor.hpp"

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
Result<> carry(cudaStream_t stream, const Parcel& parcel, std::byte* staging, Direction direction) {
  const auto pieces = std::span(parcel.pieces).first(parcel.count);
  const auto suits_engine = [](const Piece& piece) {
    return has_even_columns(piece.device, piece.element_bytes) &&
           piece.device.rows * piece.element_bytes >= least_run_bytes;
  };
  if (pieces.back().offset + pieces.back().elements() * pieces.back().element_bytes < engine_bytes ||
      !std::ranges::all_of(pieces, suits_engine)) {
    return checked(move_parcel(stream, parcel, staging, direction), "copying");
  }
  for (const Piece& piece : pieces) {
    const auto& d = piece.device;
    const HostView<std::byte> staged{staging + piece.offset,       d.rows,  d.cols, piece.element_bytes,
                                     d.rows * piece.element_bytes, d.batch, 0};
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

Result<> Conveyor::drive(bool packs) noexcept {
  auto outcome = hal::without_exceptions([&] { return run(packs); });
  ended_ = true;
  return outcome;
}

void Conveyor::help() noexcept {
  helped_ = true;
  while (!ended_ && taken_ < shipments_.size()) {
    if (!pack_one()) std::this_thread::yield();
  }
}

// On the way up a shipment waits for its buffer, is packed, and is sent. On the way down it is sent, arrives, and is
// unpacked.
Result<> Conveyor::run(bool packs) {
  const bool up = trip_.direction == Direction::up;
  const std::size_t count = shipments_.size();
  const std::size_t ring = slots_.size();
  for (std::size_t sent = 0; sent < count || taken_ < count;) {
    if (sent < count && (up ? packed_[sent].load() : sent < ring || packed_[sent - ring])) {
      GAMHAL_TRY(carry(trip_.stream, shipments_[sent].parcel, slot_of(sent).memory.get(), trip_.direction));
      GAMHAL_TRY(checked(cudaEventRecord(slot_of(sent).done.get(), trip_.stream), "cudaEventRecord"));
      ++sent;
      continue;
    }
    if (ready_ < count && ready_ < sent + (up ? ring : 0)) {
      GAMHAL_TRY(const bool free, has_passed(slot_of(ready_).done.get()));
      if (free) {
        ++ready_;
        continue;
      }
    }
    if (packs || !helped_) pack_one();
  }
  return ok();
}

bool Conveyor::pack_one() noexcept {
  std::size_t number = taken_;
  if (number >= ready_ || !taken_.compare_exchange_strong(number, number + 1)) return false;
  pack(shipments_[number], slot_of(number).memory.get(), trip_.direction);
  packed_[number] = true;
  return true;
}

}  // namespace gamhal::cuda
