// The tile Cholesky factorization of a batch of matrices, or of tall panels, in one launch.
#pragma once

#include <cuda_runtime_api.h>

#include <limits>

#include "cuda/cholesky/kernels/halves.hpp"
#include "cuda/primitives/report.hpp"
#include "cuda/primitives/sizes.hpp"
#include "cuda/primitives/tile/shape.hpp"

namespace gamhal::cuda {

template <class T>
struct TileJob {
  /// Square, or a panel with more rows than columns whose columns fill whole tiles. It may be `lower` itself,
  /// and in fp32 must then have a diagonal of about 1.
  DeviceView<const T> a;
  /// Column-major, with 16-byte aligned columns. Parts of it above the diagonal are overwritten.
  DeviceView<T> lower;
  int* flags;  ///< `tile_flag_words` zeros.
  Reporter reporter;
  bool one_product = false;  ///< In fp32: whether the updates round their operands to 11 bits.
  Index first_pivot = 0;     ///< The panel's first column in the whole matrix.
  bool scan = true;          ///< Whether to report input that is not finite.
  /// If given, only the members whose word here is not zero are factored.
  const StatusWord* only = nullptr;
  /// The columns of this launch, in whole tiles. Successive launches with the same flags take successive ranges, and
  /// each reads `a` up to a tile beyond its end.
  Index first_col = 0;
  Index end_col = std::numeric_limits<Index>::max();
  /// Or else, for one square matrix in fp64: the order, in whole tiles, of the leading square that earlier launches
  /// with the same flags have factored.
  Index first_row = 0;
  PanelHalves halves{};  ///< In fp32 only.
  /// If 1 or 2, each block asks for enough shared memory that no more than this share a multiprocessor.
  int most_resident = 0;
  std::size_t shared_room = 0;  ///< The most that a block may have, which is 1 KiB less than a multiprocessor's.
};

/// The counters of a row of tiles have a cache line to themselves, since many blocks poll them.
inline constexpr int tile_flag_stride = 32;

/// A ticket counter, then the counters of each row of tiles.
constexpr Index tile_flag_words(Index rows, Index batch) {
  return tile_flag_stride * (1 + ceil_div(rows, tile::side) * batch);
}

/// The counters of one member.
struct TileFlags {
  int* first;

  static constexpr TileFlags of(int* flags, Index rows, Index member) {
    return {flags + tile_flag_words(rows, member)};
  }

  /// How many tiles of a row, left of the diagonal, are final. They become so from left to right.
  [[nodiscard]] constexpr int* finished(int row) const { return first + row * tile_flag_stride; }
  /// `tile::side` once the row's diagonal tile holds all but its newest history.
  [[nodiscard]] constexpr int* prepared(int row) const { return finished(row) + 1; }
  /// `tile::side` once the row's diagonal tile is final, and before that a number of its columns that are.
  [[nodiscard]] constexpr int* factored(int row) const { return finished(row) + 2; }
  /// In `factor_tile_chain`: how many of the row's columns, left of the diagonal tile, are final.
  [[nodiscard]] constexpr int* solved(int row) const { return finished(row) + 3; }
};

cudaError_t factor_tiles(cudaStream_t stream, const TileJob<double>& job);
cudaError_t factor_tiles(cudaStream_t stream, const TileJob<float>& job);

/// The same with the shortest chain from one diagonal tile to the next, for whole square matrices. `a` is not `lower`.
cudaError_t factor_tile_chain(cudaStream_t stream, const TileJob<double>& job);

}  // namespace gamhal::cuda
