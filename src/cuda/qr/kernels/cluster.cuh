// The warps of the cluster that holds a block column, and their sums over its rows.
#pragma once

#include "cuda/primitives/ptx/cluster.cuh"
#include "cuda/qr/kernels/mailbox.cuh"
#include "cuda/qr/kernels/register_tile.cuh"

namespace gamhal::cuda::qr {

/// A block's shared memory for the cluster. Rows of 32 are indexed by lane, and successive reductions alternate sides.
/// The rows of absent warps are zero.
template <class T>
struct alignas(16) ReductionSpace {
  T from_warps[2][max_warps][warp_size];
  T own_pivot_row[2][warp_size];
  T sent_pivot_row[2][warp_size];
  T unscale[warp_size];
  ptx::PhaseBarrier arrivals[2];
};

/// The elements of shared memory in which a block receives the other blocks' parts of the reductions.
inline constexpr int inbox_elements = 2 * max_ranks * warp_size;

inline constexpr int folded_rows = 8;
static_assert(max_warps <= folded_rows && max_ranks <= 2 * folded_rows);

/// Combines a lane's entries of `count` rows, at most `folded_rows`, in a fixed order. Zero must be neutral to `op`.
template <class T, class Op = Sum>
__device__ __forceinline__ T fold_rows(const T* entry, int count, int stride = warp_size, Op op = {}) {
  T values[folded_rows];
#pragma unroll
  for (int k = 0; k < folded_rows; ++k) values[k] = k < count ? entry[k * stride] : T{};
  return op(op(op(values[0], values[1]), op(values[2], values[3])),
            op(op(values[4], values[5]), op(values[6], values[7])));
}

/// A value that all the lanes have, in a form that tells the compiler so. Branches on it then need no reconvergence.
__device__ __forceinline__ int uniform(int value) { return __shfl_sync(all_lanes, value, 0); }

/// Makes the compiler work out again what follows from a value, rather than keep that in registers.
__device__ __forceinline__ int afresh(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// From each lane's four values, one for each of its columns, to the warp's value for `lane_column`.
template <class T, class Op = Sum>
__device__ __forceinline__ T gather_columns(const T (&values)[4], Op op = {}) {
  const bool odd = (lane_id() & 1) != 0;
  const bool high = (lane_id() & 2) != 0;
  const T low_pair = op(odd ? values[1] : values[0], __shfl_xor_sync(all_lanes, odd ? values[0] : values[1], 1));
  const T high_pair = op(odd ? values[3] : values[2], __shfl_xor_sync(all_lanes, odd ? values[2] : values[3], 1));
  return op(high ? high_pair : low_pair, __shfl_xor_sync(all_lanes, high ? low_pair : high_pair, 2));
}

/// The reverse: from the value for `lane_column` to that for this lane's column in group q.
template <class T>
__device__ __forceinline__ T of_group(T value, int q) {
  return __shfl_sync(all_lanes, value, q, 4);
}

/// Tiles are dealt in turn to the ranks, then to their warps, so that the load stays even as the top ones finish.
template <class T>
class Cluster {
 public:
  /// Ends with a barrier of the whole cluster. If `mailed`, the blocks were launched by `ptx::launch_together`, and
  /// talk through one of the `mailboxes`.
  __device__ Cluster(ReductionSpace<T>& reductions, ClusterShape shape, bool mailed = false, void* mailboxes = nullptr)
      : space_(&reductions),
        shape_(shape),
        mailed_(mailed),
        mailboxes_(mailboxes),
        warp_(uniform(ptx::block_thread() / warp_size)) {
    for (int row = warp_; row < 2 * max_warps; row += warps()) reductions.from_warps[row % 2][row / 2][lane_id()] = 0;
    if (!several_blocks() || mailed) {
      ptx::block_sync();
      return;
    }
    if (ptx::block_thread() == 0) {
      for (ptx::PhaseBarrier& barrier : reductions.arrivals) barrier.start(1);
      ptx::show_barriers_to_cluster();
    }
    __syncwarp();
    ptx::cluster_sync();
  }

  /// Several blocks need this shared memory to reduce, at the same place in each.
  __device__ void use_inbox(T* inbox) {
    inbox_ = inbox;
    if (!several_blocks()) return;
#pragma unroll 1
    for (int row = 2 * ranks() + warp_; row < 2 * folded_rows; row += warps())
      from_ranks(row % 2)[row / 2 * warp_size] = 0;
  }

  /// Keeps this block's shared memory alive for the others.
  __device__ void leave() const {
    __syncwarp();
    if (several_blocks()) ptx::cluster_rendezvous();
  }

  [[nodiscard]] __device__ bool several_blocks() const { return shape_.ranks > 1; }
  [[nodiscard]] __device__ int ranks() const { return shape_.ranks; }
  [[nodiscard]] __device__ int warps() const { return shape_.warps; }
  [[nodiscard]] __device__ int size() const { return ranks() * warps(); }
  [[nodiscard]] __device__ int rank() const {
    if (mailed_) return ptx::group_rank();
    return several_blocks() ? ptx::cluster_rank() : 0;
  }
  [[nodiscard]] __device__ int warp() const { return warp_; }
  [[nodiscard]] __device__ int first_tile() const { return warp() * ranks() + rank(); }
  [[nodiscard]] __device__ int rank_of_tile(int tile) const { return tile & (ranks() - 1); }
  [[nodiscard]] __device__ ReductionSpace<T>& space() const { return *space_; }

  /// In an exchange, every rank sends something to every rank, and then all threads receive. Between an exchange and
  /// the next but one there must be a block barrier.
  template <class Value>
  __device__ void send(int to, Value* target, Value value) const {
    ptx::send(to, target, value, arrivals());
  }
  __device__ void receive(int values) {
    if (ptx::block_thread() == 0) arrivals()->arrive_expecting(values * static_cast<int>(sizeof(T)));
    arrivals()->wait_for_cluster((exchanges_ >> 1) & 1);
    ++exchanges_;
  }

  /// For the next exchange, if the blocks are `mailed`.
  [[nodiscard]] __device__ Mailbox next_mail() { return {mailboxes_, ranks(), ++exchanges_}; }

  /// Combines each lane's value over the cluster. With it travels `own_pivot_row[side]` of `pivot_rank`, to
  /// `pivot_row`.
  template <class Op = Sum>
  __device__ __forceinline__ T reduce(T value, int side, int pivot_rank, Op op = {}) {
    const int lane = lane_id();
    space_->from_warps[side][warp()][lane] = value;
    ptx::block_sync();
    value = fold_rows(&space_->from_warps[side][0][lane], max_warps, warp_size, op);
    if (!several_blocks()) return value;
    mailed_ ? mail_to_all(value, side, pivot_rank) : send_to_all(value, side, pivot_rank);
    value = fold_rows(from_ranks(side), folded_rows, warp_size, op);
    if (ranks() <= folded_rows) return value;
    return op(value, fold_rows(from_ranks(side) + folded_rows * warp_size, folded_rows, warp_size, op));
  }

  [[nodiscard]] __device__ const T* pivot_row(int side) const {
    return several_blocks() ? space_->sent_pivot_row[side] : space_->own_pivot_row[side];
  }

 private:
  __device__ __forceinline__ void send_to_all(T value, int side, int pivot_rank) {
    const int lane = lane_id();
#pragma unroll 1
    for (int to = warp(); to < ranks(); to += warps()) {
      send(to, from_ranks(side) + rank() * warp_size, value);
      if (rank() == pivot_rank) send(to, &space_->sent_pivot_row[side][lane], space_->own_pivot_row[side][lane]);
    }
    receive((ranks() + 1) * warp_size);
  }

  /// Each warp waits for another rank's value. The one that would get its own takes the pivot row.
  __device__ __forceinline__ void mail_to_all(T value, int side, int pivot_rank) {
    const Mailbox mail = next_mail();
    if (warp() == 0) mail.post(mail.reduction_row(rank()), value);
    if (warp() == 1 && rank() == pivot_rank) {
      mail.post(mail.reduction_row(ranks()), space_->own_pivot_row[side][lane_id()]);
    }
#pragma unroll 1
    for (int from = warp(); from < ranks(); from += warps()) {
      const bool own = from == rank();
      double letter[1];
      mail.await(mail.reduction_row(own ? ranks() : from), 1, letter);
      if (own) space_->sent_pivot_row[side][lane_id()] = static_cast<T>(letter[0]);
      from_ranks(side)[from * warp_size] = own ? value : static_cast<T>(letter[0]);
    }
    ptx::block_sync();
  }

  /// This lane's entry of the first row. The rows of absent ranks are zero, as far as they are read.
  [[nodiscard]] __device__ T* from_ranks(int side) const { return inbox_ + side * max_ranks * warp_size + lane_id(); }
  [[nodiscard]] __device__ ptx::PhaseBarrier* arrivals() const { return &space_->arrivals[exchanges_ & 1]; }

  ReductionSpace<T>* space_;
  T* inbox_ = nullptr;
  ClusterShape shape_;
  bool mailed_;
  void* mailboxes_;
  int warp_;
  int exchanges_ = 0;
};

}  // namespace gamhal::cuda::qr
