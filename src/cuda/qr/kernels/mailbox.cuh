// How blocks that run at once exchange doubles without a cluster: through global memory.
//
// A letter is one double in two words, each of which also has the number of its exchange. So it needs no fence, and its
// place is used again without being cleared. A mailbox starts as zeros, and exchanges count from 1.
#pragma once

#include <cstdint>

#include "cuda/primitives/ptx/cluster.cuh"
#include "cuda/qr/kernels/register_tile.cuh"

namespace gamhal::cuda::qr {

/// One exchange, in which each lane has its own letter of a row.
class Mailbox {
 public:
  __device__ Mailbox(void* mailboxes, int ranks, int exchange)
      : letters_(static_cast<Letter*>(mailboxes) + lane_id() +
                 ptx::group_index() * static_cast<int>(mailbox_rows(ranks)) * warp_size),
        ranks_(ranks),
        stamp_(static_cast<std::uint32_t>(exchange)) {}

  /// Of a rank, or after the last, of the pivot row. Successive reductions alternate sides.
  [[nodiscard]] __device__ int reduction_row(int rank) const {
    return (ranks_ + 1) * (tile_size + static_cast<int>(stamp_ & 1)) + rank;
  }
  /// Of a row of a square: the ranks' parts are adjacent, and so are the rows of the sum.
  [[nodiscard]] __device__ int part_row(int row, int rank) const { return tile_size + row * ranks_ + rank; }
  [[nodiscard]] static __device__ int sum_row(int row) { return row; }

  __device__ __forceinline__ void post(int row, double value) const {
    ptx::store_relaxed(letters_ + row * warp_size,
                       Letter{stamped(__double2loint(value)), stamped(__double2hiint(value))});
  }

  /// Waits for `count` adjacent rows. The other values are zero.
  template <int Most>
  __device__ __forceinline__ void await(int first, int count, double (&values)[Most]) const {
    for (bool arrived = false; !arrived;) {
      Letter letters[Most];
#pragma unroll
      for (int k = 0; k < Most; ++k) {
        letters[k] = k < count ? ptx::load_relaxed(letters_ + (first + k) * warp_size) : Letter{stamped(0), stamped(0)};
      }
      arrived = true;
#pragma unroll
      for (int k = 0; k < Most; ++k) {
        arrived &= letters[k].x >> 32 == stamp_ && letters[k].y >> 32 == stamp_;
        values[k] = __hiloint2double(static_cast<int>(letters[k].y), static_cast<int>(letters[k].x));
      }
      arrived = __all_sync(all_lanes, arrived) != 0;
    }
  }

 private:
  using Letter = ulonglong2;

  [[nodiscard]] __device__ std::uint64_t stamped(int half) const {
    return std::uint64_t{stamp_} << 32 | static_cast<std::uint32_t>(half);
  }

  Letter* letters_;
  int ranks_;
  std::uint32_t stamp_;
};

}  // namespace gamhal::cuda::qr
