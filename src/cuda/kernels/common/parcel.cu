#include "cuda/kernels/common/parcel.hpp"

#include <cstdint>

#include "cuda/kernels/common/launch.cuh"
#include "cuda/kernels/common/warp.cuh"

namespace gamhal::cuda {
namespace {

constexpr int threads = 256;

/// A thread owns one element, so that a whole piece is in flight at once. A piece is small enough for 32-bit indices.
template <class Word>
__device__ void move_element(const Piece& piece, std::byte* staging, Direction direction) {
  if (grid_thread_id() >= piece.elements()) return;
  const auto e = static_cast<unsigned>(grid_thread_id());
  const auto rows = static_cast<unsigned>(piece.device.rows);
  const auto cols = static_cast<unsigned>(piece.device.cols);
  const Index i = e % rows;
  const Index j = e / rows % cols;
  if (i < piece.first_row(j) || i >= piece.end_row(j)) return;
  Word* staged = reinterpret_cast<Word*>(staging + piece.offset) + e;
  Word* placed = reinterpret_cast<Word*>(piece.device.address(i, j, e / rows / cols));
  if (direction == Direction::up) {
    *placed = *staged;
  } else {
    *staged = *placed;
  }
}

__global__ void __launch_bounds__(threads) move_pieces(Parcel parcel, std::byte* staging, Direction direction) {
#pragma unroll
  for (std::size_t p = 0; p < Parcel::capacity; ++p) {
    if (p != blockIdx.y) continue;
    if (parcel.pieces[p].element_bytes == sizeof(std::uint8_t)) {
      move_element<std::uint8_t>(parcel.pieces[p], staging, direction);
    } else if (parcel.pieces[p].element_bytes == sizeof(std::uint16_t)) {
      move_element<std::uint16_t>(parcel.pieces[p], staging, direction);
    } else if (parcel.pieces[p].element_bytes == sizeof(std::uint32_t)) {
      move_element<std::uint32_t>(parcel.pieces[p], staging, direction);
    } else {
      move_element<std::uint64_t>(parcel.pieces[p], staging, direction);
    }
  }
}

}  // namespace

cudaError_t move_parcel(cudaStream_t stream, const Parcel& parcel, std::byte* staging, Direction direction) {
  Index most = 0;
  for (std::size_t p = 0; p < parcel.count; ++p) most = std::max(most, parcel.pieces[p].elements());
  const dim3 grid(static_cast<unsigned>(ceil_div(most, threads)), static_cast<unsigned>(parcel.count));
  return launch(move_pieces, {stream, grid, threads}, parcel, staging, direction);
}

}  // namespace gamhal::cuda
