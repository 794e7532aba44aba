// The history of a wide tile in fp64. A warp sums 32 rows and 64 columns, which takes two thirds of the loads that its
// own 16 whole rows would, and then swaps half of them with its neighbour.
#include "cuda/cholesky/kernels/wide_tiles.cuh"
#include "cuda/primitives/carried_sums.cuh"

namespace gamhal::cuda {
namespace {

class Fp64History {
  using Tile = tile::RegisterTile<double>;
  using Pair = Pack<double>;

  /// Between two carries: 384 terms, which cost at most 50 epsilon.
  static constexpr int run_slabs = 24;

 public:
  using Product = tile::Fp64Product;
  using Job = WideJob<double>;
  static constexpr int depth = 16;

  /// Columns of L, for the tile's rows and then for its columns. The padding puts the lanes of an operand in distinct
  /// banks.
  struct Slab {
    double lines[2 * depth][wide::side + 4];
  };
  static_assert(2 * depth == warp_size);

  struct Extra : wide::Barriers {
    /// A thread has the same bytes of both.
    union {
      CarriedSums<2 * Tile::blocks, wide::threads> carried;
      Pair swapped[2 * Tile::blocks][wide::threads];
    };
  };
  using Ring = SlabRing<Slab, 128, 4, Extra>;

  /// A lane owns one line. What lies beyond the matrix is not copied, and meets only sums that are dropped.
  static __device__ __forceinline__ void start_slab(const Job& job, const wide::Place& place, int col, Slab& slab,
                                                    ptx::PhaseBarrier& full) {
    const int top = lane_id() < depth ? place.top : place.left;
    const int rows = top == place.top ? place.rows + place.rows % 2 : wide::side;
    full.arrive_with_bulk_copy(slab.lines[lane_id()], job.lower.address(top, col + lane_id() % depth, place.member),
                               rows * int{sizeof(double)});
  }

  /// A goes into the carried sums, so that the many small terms are not each rounded at its magnitude.
  static __device__ __forceinline__ wide::Halves<double> updated_input(const Job& job, const wide::Place& place,
                                                                       int slabs, Ring& ring) {
    auto& carried = ring.extra().carried;
    Tile sums[2];
    const auto for_fragments = [&](const auto& visit) {
#pragma unroll
      for (int k = 0; k < 2 * Tile::blocks; ++k) visit(k, sums[k / Tile::blocks].f[k % Tile::blocks].v);
    };
#pragma unroll
    for (int band = 0; band < 2; ++band) {
      sums[band] = wide::load_fragments(job.a, place.member, place.top + top(band), place.left + left());
    }
    carried.clear();
    double zero_if_finite[4] = {};
    for_fragments([&](int k, double(&values)[4]) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        zero_if_finite[e] = fma(values[e], 0.0, zero_if_finite[e]);
        values[e] = -values[e];
      }
      carried.carry(k, values);
    });
    if (job.scan && zero_if_finite[0] + zero_if_finite[1] + zero_if_finite[2] + zero_if_finite[3] != 0) {
      report(job.reporter, place.member, status_word::factor_failure(Errc::not_finite));
    }

    const bool above_diagonal = place.left + left() > place.top + top(1);
    // The two warps of a tensor core carry at different times.
    int until_carry = warp_id() < 4 ? run_slabs : run_slabs / 2;
#pragma unroll 1
    for (; slabs > 0; --slabs) {
      if (until_carry-- == 0) {
        until_carry = run_slabs - 1;
        for_fragments([&](int k, double(&values)[4]) { carried.carry(k, values); });
      }
      const Slab& slab = ring.await();
      if (!above_diagonal) multiply(sums, slab);
      ring.release();
    }
    for_fragments([&](int k, double(&values)[4]) {
      carried.finish(k, values);
#pragma unroll
      for (double& value : values) value = -value;
    });
    if (left() == 0) {
      swap(sums[1], ring.extra());
    } else {
      swap(sums[0], ring.extra());
    }
    return {sums[0], sums[1]};
  }

  static __device__ __forceinline__ void solve(const Job& /*job*/, Tile& x, tile::Columns<double> lower) {
    tile::solve_register_tile<Product>(x, lower, lower);
  }

  static __device__ __forceinline__ void store(const Job& job, const wide::Place& place, int top, int left,
                                               const Tile& x, ptx::PhaseBarrier& stored) {
    wide::store_fragments(x, job.lower, place.member, top, left, [](int /*row*/) { return 1.0; });
    stored.arrive();
  }

 private:
  static __device__ int top(int band) { return (warp_id() / 2 * 2 + band) * tile::fragment_rows; }
  static __device__ int left() { return warp_id() % 2 * tile::side; }

  static __device__ __forceinline__ void multiply(Tile (&sums)[2], const Slab& slab) {
    const auto element = [&](int first_line, int k, int place) {
      return slab.lines[first_line + 4 * k + lane_id() % 4][place + lane_id() / 4];
    };
    double rows[2][8];
#pragma unroll
    for (int e = 0; e < 16; ++e) rows[e / 8][e % 8] = element(0, e % 8 / 2, top(e / 8) + e % 2 * 8);
#pragma unroll
    for (int j = 0; j < Tile::blocks; ++j) {
      double cols[4];
#pragma unroll
      for (int k = 0; k < 4; ++k) cols[k] = element(depth, k, left() + j * tile::block);
#pragma unroll
      for (int band = 0; band < 2; ++band) ptx::mma_16x8x16(sums[band].f[j].v, rows[band], cols);
    }
  }

  static __device__ __forceinline__ void swap(Tile& x, Extra& extra) {
#pragma unroll
    for (int k = 0; k < 2 * Tile::blocks; ++k) {
      extra.swapped[k][thread_id()] = {{x.f[k / 2].v[k % 2 * 2], x.f[k / 2].v[k % 2 * 2 + 1]}};
    }
    extra.summed.arrive();
    extra.summed.wait(0);
#pragma unroll
    for (int k = 0; k < 2 * Tile::blocks; ++k) {
      const Pair pair = extra.swapped[k][thread_id() ^ warp_size];
      x.f[k / 2].v[k % 2 * 2] = pair.v[0];
      x.f[k / 2].v[k % 2 * 2 + 1] = pair.v[1];
    }
  }
};

}  // namespace

cudaError_t factor_wide_tiles(cudaStream_t stream, const WideJob<double>& job) {
  return wide::launch_tiles<Fp64History>(stream, job);
}

}  // namespace gamhal::cuda
