#include "cuda/transfer/block_list.hpp"

#include <cstdint>

#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;

/// A thread owns one element, so that all of them cross the bus at once. They are few enough for 32-bit indices.
template <class Word>
__device__ void move_element(const StagedBlock& block, std::byte* staging, Direction direction) {
  if (grid_thread_id() >= block.elements()) return;
  const auto e = static_cast<unsigned>(grid_thread_id());
  const auto rows = static_cast<unsigned>(block.device.rows);
  const auto cols = static_cast<unsigned>(block.device.cols);
  const Index i = e % rows;
  const Index j = e / rows % cols;
  if (i < block.first_row(j) || i >= block.end_row(j)) return;
  Word* staged = reinterpret_cast<Word*>(staging + block.offset) + e;
  Word* placed = reinterpret_cast<Word*>(block.device.address(i, j, e / rows / cols));
  if (direction == Direction::up) {
    *placed = *staged;
  } else {
    *staged = *placed;
  }
}

/// Each row of the grid owns one entry of the list.
__global__ void __launch_bounds__(threads) move_elements(BlockList list, std::byte* staging, Direction direction) {
#pragma unroll
  for (std::size_t p = 0; p < BlockList::capacity; ++p) {
    if (p != blockIdx.y) continue;
    if (list.blocks[p].element_bytes == sizeof(std::uint8_t)) {
      move_element<std::uint8_t>(list.blocks[p], staging, direction);
    } else if (list.blocks[p].element_bytes == sizeof(std::uint16_t)) {
      move_element<std::uint16_t>(list.blocks[p], staging, direction);
    } else if (list.blocks[p].element_bytes == sizeof(std::uint32_t)) {
      move_element<std::uint32_t>(list.blocks[p], staging, direction);
    } else {
      move_element<std::uint64_t>(list.blocks[p], staging, direction);
    }
  }
}

}  // namespace

cudaError_t move_blocks(cudaStream_t stream, const BlockList& list, std::byte* staging, Direction direction) {
  Index most = 0;
  for (std::size_t p = 0; p < list.count; ++p) most = std::max(most, list.blocks[p].elements());
  const dim3 grid(static_cast<unsigned>(ceil_div(most, threads)), static_cast<unsigned>(list.count));
  return launch(move_elements, {stream, grid, threads}, list, staging, direction);
}

}  // namespace gamhal::cuda
