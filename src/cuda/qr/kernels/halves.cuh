// A block of eight warps in two halves, each of which has 16 columns of a block column in fp64. A quarter is one warp
// of each half: they have the same tiles, and share a tensor core.
//
// A square is kept here in blocks of 8 × 8, column by column. Lane (g, t) has rows 2 t and the next of a block's column
// g.
#pragma once

#include "cuda/qr/kernels/block_reflector.cuh"

namespace gamhal::cuda::qr {

inline constexpr int half_warps = max_warps / 2;
inline constexpr int half_threads = half_warps * warp_size;
inline constexpr int half_columns = tile_size / 2;
inline constexpr int half_elements = tile_elements / 2;
inline constexpr int half_pairs = half_elements / 2;
inline constexpr int quarter_tiles = 2 * tiles_per_warp;

using HalfTile = RegisterTile<double, 2>;

__device__ __forceinline__ int half_of(const Cluster<double>& cluster) { return cluster.warp() >> 2; }
__device__ __forceinline__ int quarter_of(const Cluster<double>& cluster) { return cluster.warp() & (half_warps - 1); }

__device__ __forceinline__ int blocked_index(int row, int column) {
  return (column / 8 * 4 + row / 8) * 64 + column % 8 * 8 + row % 8;
}

/// The same for a tile that is packed as V is.
__device__ __forceinline__ int packed_index(int row, int column) {
  return (column / 8 * 4 + row / 8) * 64 + Products<double>::within_block(row % 8, column % 8);
}

/// This lane's pair of block (i, q), whose rows start at 8 i and whose columns at 8 q.
__device__ __forceinline__ Pair<double>& block_pair(double* square, int i, int q) {
  return *slice_of(square, 4 * q + i);
}

/// The same in a packed tile.
template <class T>
__device__ __forceinline__ auto& packed_pair(T* tile, int i, int q) {
  using Entries = std::conditional_t<std::is_const_v<T>, const Pair<double>, Pair<double>>;
  return *reinterpret_cast<Entries*>(tile + Products<double>::within_block(2 * lane_t(), lane_g()) + 64 * (4 * q + i));
}

template <int Groups>
__device__ __forceinline__ void pack(const RegisterTile<double, Groups>& held, double* tile) {
#pragma unroll
  for (int k = 0; k < 4 * Groups; ++k)
    packed_pair(tile, k % 4, k / 4) = {held.v[k % 4][k / 4][0], held.v[k % 4][k / 4][1]};
}

template <int Groups>
__device__ __forceinline__ void unpack(const double* tile, RegisterTile<double, Groups>& held) {
#pragma unroll
  for (int k = 0; k < 4 * Groups; ++k) {
    const Pair<double> pair = packed_pair(tile, k % 4, k / 4);
    held.v[k % 4][k / 4][0] = pair.v[0];
    held.v[k % 4][k / 4][1] = pair.v[1];
  }
}

/// For 16 columns of a square X, and a block column of Y: the 8 × 16 product Yᵀ X. `sums[2 q + e]` is entry e of the
/// lane's pair in its block q.
__device__ __forceinline__ void multiply_blocks(const Pair<double> (&y)[4], double* x, double (&sums)[4]) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Pair<double> left = block_pair(x, i, 0);
    const Pair<double> right = block_pair(x, i, 1);
    ptx::mma_16x8x8(sums, {left.v[0], right.v[0], left.v[1], right.v[1]}, y[i].v);
  }
}

/// How the blocks that hold a block column talk to each other.
enum class Link { none, cluster, mail };

/// The shared memory in which a block receives from the others of a cluster.
struct alignas(128) Inboxes {
  double reductions[inbox_elements];
  Pair<double> parts[2][half_pairs];
  ptx::PhaseBarrier gathered[2];
  ptx::PhaseBarrier summed[2];
};

/// Adds the half squares that the warps of a half have written, over all the ranks and in a fixed order.
template <Link L>
class HalfSums {
 public:
  /// `parts` has `half_elements` for each warp. A barrier of the cluster comes between `start` and this.
  __device__ HalfSums(Cluster<double>& cluster, double* parts, Inboxes* inboxes)
      : cluster_(&cluster), parts_(parts), inboxes_(inboxes) {}

  /// By one thread.
  static __device__ void start(Inboxes& inboxes) {
    for (int half = 0; half < 2; ++half) {
      inboxes.gathered[half].start(1);
      inboxes.summed[half].start(1);
    }
  }

  [[nodiscard]] __device__ double* own_part() const { return parts_ + cluster_->warp() * half_elements; }
  /// The half's other parts follow it, and are free once it is there.
  [[nodiscard]] __device__ double* sum(int half) const { return parts_ + half * half_warps * half_elements; }
  __device__ void sync() const { ptx::half_sync(half_of(*cluster_)); }

  /// After a barrier. Afterwards, the whole half sees its sum.
  __device__ __forceinline__ void add() {
    double* total = sum(half_of(*cluster_));
    const int slice = 2 * quarter_of(*cluster_);
    Pair<double> sums[2];
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const Pair<double>* part = slice_of(total, slice + k);
      sums[k] = PairSum{}(PairSum{}(part[0], part[half_pairs]), PairSum{}(part[2 * half_pairs], part[3 * half_pairs]));
    }
    if constexpr (L == Link::cluster) {
      add_over_cluster(sums, reinterpret_cast<Pair<double>*>(total));
    } else {
      if constexpr (L == Link::mail) add_by_mail(sums);
#pragma unroll
      for (int k = 0; k < 2; ++k) *slice_of(total, slice + k) = sums[k];
      sync();
    }
  }

 private:
  /// Each rank gathers an equal share of the pairs, and a thread takes one of those from two ranks and sends its sum to
  /// them. So every warp sends to every rank, which cannot fill an inbox again while it is still being read.
  __device__ __forceinline__ void add_over_cluster(const Pair<double> (&sums)[2], Pair<double>* total) {
    constexpr int bytes = half_elements * sizeof(double);
    const int half = half_of(*cluster_);
    const int ranks = afresh(cluster_->ranks());
    const int shift = __ffs(ranks) - 1;
    const int share = half_pairs >> shift;
    const int first = cluster_->rank() * share;
    const int thread = afresh(ptx::block_thread()) & (half_threads - 1);
    Pair<double>* inbox = inboxes_->parts[half];
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const int pair = thread + (thread & -warp_size) + k * warp_size;
      ptx::send((pair << shift) / half_pairs, inbox + first + (pair & (share - 1)), sums[k], &inboxes_->gathered[half]);
    }
    if (thread == 0) {
      inboxes_->summed[half].arrive_expecting(bytes);
      inboxes_->gathered[half].arrive_expecting(bytes);
    }
    const int own = (2 * thread) >> shift;
    const int other = (2 * thread) & (ranks - 1);
    inboxes_->gathered[half].wait_for_cluster(parity_);
    Pair<double> sum = PairSum{}(inbox[other * share + own], inbox[(other + 1) * share + own]);
#pragma unroll
    for (int distance = 1; distance < max_ranks / 2; distance *= 2) {
      if (2 * distance >= ranks) break;
#pragma unroll
      for (double& value : sum.v) value += __shfl_xor_sync(all_lanes, value, distance);
    }
#pragma unroll
    for (int k = 0; k < 2; ++k) ptx::send(other + k, total + first + own, sum, &inboxes_->summed[half]);
    inboxes_->summed[half].wait_for_cluster(parity_);
    parity_ ^= 1;
  }

  /// A warp's sums are four rows of letters. Each row has one warp, of any rank, that adds it up.
  __device__ __forceinline__ void add_by_mail(Pair<double> (&sums)[2]) const {
    double rows[4] = {sums[0].v[0], sums[0].v[1], sums[1].v[0], sums[1].v[1]};
    const Mailbox mail = cluster_->next_mail();
    const int ranks = cluster_->ranks();
    const int own = 4 * cluster_->warp();
    const int first = half_columns * half_of(*cluster_);
#pragma unroll
    for (int k = 0; k < 4; ++k) mail.post(mail.part_row(own + k, cluster_->rank()), rows[k]);
#pragma unroll 1
    for (int row = quarter_of(*cluster_) * ranks + cluster_->rank(); row < half_columns; row += half_warps * ranks) {
      double sum = 0;
#pragma unroll 1
      for (int from = 0; from < ranks; from += folded_rows) {
        double parts[folded_rows];
        mail.await(mail.part_row(first + row, from), ranks, parts);
        sum += fold_rows(parts, folded_rows, 1);
      }
      mail.post(Mailbox::sum_row(first + row), sum);
    }
    mail.await(Mailbox::sum_row(own), 4, rows);
    sums[0] = {rows[0], rows[1]};
    sums[1] = {rows[2], rows[3]};
  }

  Cluster<double>* cluster_;
  double* parts_;
  Inboxes* inboxes_;
  int parity_ = 0;
};

}  // namespace gamhal::cuda::qr
