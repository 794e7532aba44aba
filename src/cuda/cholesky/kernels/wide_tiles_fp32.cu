// The history of a wide tile in fp32, from the fp16 halves of L. Two warpgroups, each for 64 rows, take turns at the
// tensor cores.
#include <type_traits>

#include "cuda/cholesky/kernels/fp64_source.cuh"
#include "cuda/cholesky/kernels/half_boxes.cuh"
#include "cuda/cholesky/kernels/halves.cuh"
#include "cuda/cholesky/kernels/wide_tiles.cuh"

namespace gamhal::cuda {
namespace {

struct MappedJob : WideHalvesJob {
  half_boxes::Maps maps;
};

template <int Count>
class HalvesHistory {
  using Tile = tile::RegisterTile<float>;
  using Fragment = tile::Fragment<float>;

 public:
  using Product = std::conditional_t<Count == 1, tile::OneProduct, tile::SplitProduct<>>;
  using Job = MappedJob;
  using Slab = half_boxes::Slab<Count>;
  using Ring = SlabRing<Slab, 1024, 6 / Count, wide::Barriers>;
  static constexpr int depth = half_boxes::depth;

  static __device__ __forceinline__ void start_slab(const Job& job, const wide::Place& place, int col, Slab& slab,
                                                    ptx::PhaseBarrier& full) {
    if (lane_id() == 0) {
      slab.start(job.maps, place.member, place.top, place.left, col, full);
    } else {
      full.arrive();
    }
  }

  static __device__ __forceinline__ wide::Halves<float> updated_input(const Job& job, const wide::Place& place,
                                                                      int slabs, Ring& ring) {
    const int top = place.top + Tile::top();
    const auto input = [&] {
      return wide::Halves<float>{wide::load_fragments(job.a, place.member, top, place.left),
                                 wide::load_fragments(job.a, place.member, top, place.left + tile::side)};
    };
    wide::Halves<float> x{};
    float sums[half_boxes::sum_count] = {};
    const auto for_elements = [&](const auto& visit) {
#pragma unroll
      for (int e = 0; e < half_boxes::sum_count; ++e) {
        visit((e / 4 < Tile::blocks ? x.left : x.right).f[e / 4 % Tile::blocks].v[e % 4], sums[e]);
      }
    };
    const bool rounds = Count == 1 && job.source.a.data != nullptr;
    if (!rounds || job.first > 0) x = input();
    if (rounds) {
      for_elements([](float value, float& sum) { sum = value; });
      x = round_fragments(job.source, top, place.left);
    }
#pragma unroll 1
    for (; slabs > 0; --slabs) {
      ring.await().multiply(sums);
      ring.release();
      if (Count == 2) for_elements(half_boxes::carry);
    }
    if (Count == 1) for_elements(half_boxes::carry);
    return x;
  }

  static __device__ __forceinline__ void solve(const Job& job, Tile& x, tile::Columns<float> lower) {
    if (Count == 1 && job.rough_block > 0) {
      solve_roughly(x, lower);
    } else {
      tile::solve_register_tile<Product>(x, lower, lower);
    }
  }

  static __device__ __forceinline__ void store(const Job& job, const wide::Place& place, int top, int left,
                                               const Tile& x, ptx::PhaseBarrier& stored) {
    if (!place.diagonal()) store_halves(job.halves, place.member, top, left, x);
    stored.arrive();
    if (Count == 1 && job.rough_block > 0 && top - top % job.rough_block > left) return;
    wide::store_fragments(x, job.lower, place.member, top, left, [&](int row) {
      return job.halves.scales.data == nullptr || place.diagonal() ? 1 : unscaling_of(job.halves, place.member, row);
    });
  }

 private:
  /// As `solve_register_tile`, without the corrections that make it backward stable.
  static __device__ __forceinline__ void solve_roughly(Tile& x, tile::Columns<float> lower) {
#pragma unroll
    for (int j = 0; j < Tile::blocks; ++j) {
      const tile::Corner corner = tile::inverse_square(j * tile::block);
      Fragment solved{};
      tile::SplitProduct<true>::add(solved, x.f[j],
                                    tile::Square<float>::load_transposed(lower, corner.top, corner.left));
      x.f[j] = solved;
#pragma unroll
      for (int i = j + 1; i < Tile::blocks; ++i) {
        Product::add(x.f[i], -solved, tile::Square<float>::load(lower, i * tile::block, j * tile::block));
      }
    }
  }

  /// Adjacent lanes trade pairs, so that four of them fill a sector of memory.
  static __device__ __forceinline__ void store_halves(const PanelHalves& halves, int member, int top, int left,
                                                      const Tile& x) {
    const bool odd = lane_id() % 2 != 0;
    const int col = left + lane_id() % 2 * tile::block + lane_id() % 4 / 2 * 4;
#pragma unroll
    for (int e = 0; e < 4; e += 2) {
      const int row = top + Fragment::row(e);
#pragma unroll
      for (int j = 0; j < Tile::blocks; j += 2) {
        const SplitPair pairs[2] = {split_pair(x.f[j].v[e] * half_scale, x.f[j].v[e + 1] * half_scale),
                                    split_pair(x.f[j + 1].v[e] * half_scale, x.f[j + 1].v[e + 1] * half_scale)};
        const auto store = [&](const DeviceView<HalfBits>& view, std::uint32_t first, std::uint32_t second) {
          const std::uint32_t traded = __shfl_xor_sync(all_lanes, odd ? first : second, 1);
          if (row >= view.rows) return;
          *reinterpret_cast<Pack<std::uint32_t, 2>*>(view.address(row, 0, member) + col +
                                                     j * tile::block) = {{odd ? traded : first, odd ? second : traded}};
        };
        store(halves.high, pairs[0].high, pairs[1].high);
        if (Count == 2) store(halves.low, pairs[0].low, pairs[1].low);
      }
    }
  }
};

/// A block owns one diagonal tile, and a thread one of its rows.
__global__ void __launch_bounds__(wide::side) unscale_diagonal(DeviceView<float> lower, PanelHalves halves) {
  const int member = static_cast<int>(blockIdx.x) / wide::tiles_over(lower.rows);
  const int corner = static_cast<int>(blockIdx.x) % wide::tiles_over(lower.rows) * wide::side;
  const int row = corner + thread_id();
  if (row >= lower.rows) return;
  const float factor = unscaling_of(halves, member, row);
  constexpr int batch = 16;
  for (int first = corner; first <= row; first += batch) {
    float values[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k) values[k] = first + k <= row ? *lower.address(row, first + k, member) : 0;
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      if (first + k <= row) *lower.address(row, first + k, member) = values[k] * factor;
    }
  }
}

}  // namespace

cudaError_t factor_wide_tiles(cudaStream_t stream, const WideHalvesJob& job) {
  MappedJob mapped{job, {}};
  if (const cudaError_t status = mapped.maps.make(job.halves.high, job.halves.low); status != cudaSuccess)
    return status;
  return job.halves.low.data == nullptr ? wide::launch_tiles<HalvesHistory<1>>(stream, mapped)
                                        : wide::launch_tiles<HalvesHistory<2>>(stream, mapped);
}

cudaError_t unscale_wide_diagonal(cudaStream_t stream, const WideHalvesJob& job) {
  const dim3 grid(static_cast<unsigned>(job.lower.batch * wide::tiles_over(job.lower.rows)));
  return launch(unscale_diagonal, {stream, grid, wide::side}, job.lower, job.halves);
}

}  // namespace gamhal::cuda
