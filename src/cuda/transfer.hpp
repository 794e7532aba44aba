// Copies between host and device.
//
// A plain copy from pageable memory runs at a ninth of the bus's speed. So threads pack the wanted elements into pinned
// buffers, two each, while the GPU carries the full ones across. Memory that the caller has pinned goes directly.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cuda/context.hpp"
#include "cuda/conveyor.hpp"
#include "cuda/crew.hpp"

namespace gamhal::cuda {

class Transfers {
 public:
  Transfers(std::shared_ptr<Context> context, int copy_threads);

  /// As hal::Backend's upload and download.
  Result<> run(std::span<const hal::Transfer> transfers, Direction direction);
  /// As hal::Backend's.
  Result<> upload_beside(const hal::Transfer& transfer);
  /// Ends the threads and frees the pinned buffers, after the work that uses them.
  void release() noexcept;

 private:
  Result<> move(std::span<const hal::Transfer> transfers, Trip trip);
  Result<> reserve_slots(std::size_t count);
  Result<> ship(std::span<const Shipment> shipments, Trip trip);

  std::shared_ptr<Context> context_;
  std::size_t threads_;
  std::vector<Slot> slots_;
  std::shared_ptr<Crew> crew_;
};

}  // namespace gamhal::cuda
