// Moves a few blocks of matrices between a pinned staging buffer and their places on the device, in one launch.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "gamhal/view.hpp"

namespace gamhal::cuda {

/// A block of a transfer. In the staging buffer it is dense and column-major, with holes where it is not copied.
struct StagedBlock {
  DeviceView<std::byte> device;  ///< Strides count bytes.
  Index element_bytes = 0;       ///< 1, 2, 4 or 8.
  Index offset = 0;              ///< In the staging buffer, in bytes.
  /// Element (i, j) is copied if lowest_diagonal <= i - j <= highest_diagonal.
  Index lowest_diagonal = 0;
  Index highest_diagonal = 0;

  [[nodiscard]] constexpr Index elements() const { return device.rows * device.cols * device.batch; }
  [[nodiscard]] constexpr Index first_row(Index j) const { return std::max(Index{0}, j + lowest_diagonal); }
  [[nodiscard]] constexpr Index end_row(Index j) const { return std::min(device.rows, j + highest_diagonal + 1); }
};

struct BlockList {
  static constexpr std::size_t capacity = 4;
  std::array<StagedBlock, capacity> blocks{};
  std::size_t count = 0;
};

/// Up is from the host to the device.
enum class Direction { up, down };

/// `staging` is mapped host memory, which the kernel reads or writes across the bus.
cudaError_t move_blocks(cudaStream_t stream, const BlockList& list, std::byte* staging, Direction direction);

}  // namespace gamhal::cuda
