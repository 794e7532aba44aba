// The host side of a staged transfer: cutting it into parcels that fit a pinned buffer, and packing them.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "cuda/kernels/common/parcel.hpp"
#include "hal/backend.hpp"

namespace gamhal::cuda {

/// A parcel, and where each of its pieces lies in the caller's memory.
struct Shipment {
  Parcel parcel;
  std::array<HostView<std::byte>, Parcel::capacity> host{};
  Index bytes = 0;
};

/// Appends the shipments of a transfer, none larger than `limit` bytes. Small pieces join the last shipment. Pieces are
/// transposed where needed so that their columns run along the host's shortest stride.
void cut_into_shipments(const hal::Transfer& transfer, Index limit, std::vector<Shipment>& shipments);

/// Copies from the caller's memory into `staging` on the way up, and from `staging` on the way down.
void pack(const Shipment& shipment, std::byte* staging, Direction direction) noexcept;

}  // namespace gamhal::cuda
