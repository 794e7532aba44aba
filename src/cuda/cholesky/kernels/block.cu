// A block owns one matrix of one or two tiles a side, in shared memory, from its load to its solutions.
#include "cuda/cholesky/kernels/small_member.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/tile/register_tile.cuh"

namespace gamhal::cuda {
namespace {

using tile::side;
constexpr int threads = tile::block_threads;
constexpr int warps = threads / warp_size;

/// Takes a diagonal tile to global memory as it is factored.
template <class T>
struct Keeper {
  T* target;
  int leading;
  int size;
  T zero_if_finite = 0;

  __device__ __forceinline__ void solved(tile::Corner place, const T (&x)[tile::block]) {
    tile::store_solved(target, leading, size, size, place, x);
#pragma unroll
    for (const T value : x) zero_if_finite = fma(value, T{0}, zero_if_finite);
  }
  __device__ void early_columns_solved() const {}
};

template <class T, int Tiles>
class Member {
 public:
  using Matrix = SmallMember<T, Tiles, threads>;
  using Vector = typename Matrix::Vector;
  /// The tiles, and then the pivots' reciprocals.
  static constexpr std::size_t shared_bytes =
      sizeof(T) * (Matrix::tile_columns * tile::Columns<T>::stride + Tiles * side);

  __device__ explicit Member(const SmallJob<T>& job) : job_(job), m_(job) {}

  __device__ __forceinline__ void run() const {
    const bool factors = !job_.a.empty();
    m_.start_load(factors ? job_.a : DeviceView<const T>(job_.lower));
    Vector first;
    if (!job_.x.empty()) load_right_hand_side(first, first_right_hand_side());
    m_.finish_load();
    if (factors) {
      m_.judge(factor());
    } else if (thread_id() == 0 && blockIdx.y == 0) {
      report_failed_factor(job_.reporter, blockIdx.x);
    }
    Vector pivots;
    m_.read_pivots(pivots);
    if (!job_.x.empty()) prepare_solves();
    if (!job_.logdet.empty() && blockIdx.y == 0 && warp_id() == warps - 1) m_.write_logdet(pivots);
    if (!job_.x.empty()) solve(first);
  }

 private:
  /// Returns false in some thread if an element of a tile, or of the garbage above its diagonal, is not finite.
  __device__ __forceinline__ bool factor() const {
    using Product = tile::AccurateProduct<T>;
    bool finite = true;
#pragma unroll 1
    for (int t = 0; t < Tiles; ++t) {
      const auto tiny = tiny_rows(t);
      if (t > 0) {
        auto x = tile::RegisterTile<T>::load(m_.below());
        tile::solve_register_tile<Product>(x, m_.diagonal(0), m_.diagonal(0), tiny.at(x.top()));
        x.store(m_.below());
        __syncthreads();
        tile::LowerGram<T> gram;
        gram.template add<Product>(m_.below(), 0, side, tiny);
        finite &= tile::store<threads>(m_.stored(1, 0), m_.leading(), m_.below(), m_.size(1), side);
        gram.subtract_from(m_.diagonal(1));
        __syncthreads();
      }
      Keeper<T> output{m_.stored(t, t), m_.leading(), m_.size(t)};
      tile::factor_diagonal<Product>(m_.diagonal(t), m_.size(t), tiny, output);
      finite &= output.zero_if_finite == 0;
    }
    return finite;
  }

  /// Turns the tiles into those that `substitute` takes. The block must be synchronized before, and is after.
  __device__ void prepare_solves() const {
    if (thread_id() < Tiles * side) reciprocals(0)[thread_id()] = T{1} / m_.pivot(thread_id());
    __syncthreads();
    m_.for_tiles([&](tile::Columns<T> rows, int row, int col) {
      tile::divide_rows<threads>(rows, reciprocals(row), round_up(m_.size(col), warp_size), row == col);
    });
    __syncthreads();
  }

  [[nodiscard]] static __device__ Index first_right_hand_side() { return Index{blockIdx.y} * warps + warp_id(); }

  __device__ __forceinline__ void load_right_hand_side(Vector& r, Index col) const {
    Matrix::for_rows(r, [&](T& value, int i) {
      value = i < job_.x.rows && col < job_.x.cols ? *job_.b.address(i, col, blockIdx.x) : 0;
    });
  }

  /// A warp takes one right-hand side at a time, and has its first in `r`.
  __device__ __forceinline__ void solve(Vector& r) const {
    const auto divide = [&] { Matrix::for_rows(r, [&](T& value, int i) { value *= reciprocals(0)[i]; }); };
    bool finite = true;
    for (Index col = first_right_hand_side(); col < job_.x.cols;) {
      if (job_.sweeps.forward) {
        divide();
        tile::substitute<false>(m_.diagonal(0), m_.size(0), r[0]);
        if constexpr (Tiles > 1) {
          tile::subtract_product<false>(m_.below(), side, r[0], r[1]);
          tile::substitute<false>(m_.diagonal(1), m_.size(1), r[1]);
        }
      }
      if (job_.sweeps.back) {
        if constexpr (Tiles > 1) {
          tile::substitute<true>(m_.diagonal(1), m_.size(1), r[1]);
          tile::subtract_product<true>(m_.below(), m_.size(1), r[1], r[0]);
        }
        tile::substitute<true>(m_.diagonal(0), m_.size(0), r[0]);
        divide();
      }
      Matrix::for_rows(r, [&](T value, int i) {
        if (i < job_.x.rows) *job_.x.address(i, col, blockIdx.x) = value;
        finite = finite && (i >= job_.x.rows || isfinite(value));
      });
      col += Index{gridDim.y} * warps;
      load_right_hand_side(r, col);
    }
    if (!__all_sync(all_lanes, finite) && lane_id() == 0) {
      report(job_.reporter, blockIdx.x, status_word::result_failure(Errc::not_finite));
    }
  }

  [[nodiscard]] __device__ T* reciprocals(int t) const { return m_.spare().data + t * side; }

  /// Before the diagonal tile is changed. In fp32 it synchronizes the block.
  [[nodiscard]] __device__ __forceinline__ auto tiny_rows([[maybe_unused]] int t) const {
    if constexpr (std::is_same_v<T, float>) {
      const auto tiny = tile::TinyRows::of(m_.pivot(t * side + lane_id()), m_.pivot(t * side + lane_id() + warp_size));
      __syncthreads();
      return tiny;
    } else {
      return tile::NoLift{};
    }
  }

  const SmallJob<T>& job_;
  Matrix m_;
};

template <class T, int Tiles>
__global__ void __launch_bounds__(threads, 32 / sizeof(T) / Tiles)
    cholesky_block(const __grid_constant__ SmallJob<T> job) {
  Member<T, Tiles>(job).run();
}

template <class T, int Tiles>
cudaError_t launch_blocks(cudaStream_t stream, const SmallJob<T>& job) {
  const dim3 grid(static_cast<unsigned>(job.lower.batch), right_hand_side_shares(job));
  return launch(cholesky_block<T, Tiles>, {stream, grid, threads, Member<T, Tiles>::shared_bytes}, job);
}

}  // namespace

template <class T>
cudaError_t cholesky_in_block(cudaStream_t stream, const SmallJob<T>& job) {
  return job.lower.rows <= side ? launch_blocks<T, 1>(stream, job) : launch_blocks<T, 2>(stream, job);
}

template cudaError_t cholesky_in_block(cudaStream_t, const SmallJob<float>&);
template cudaError_t cholesky_in_block(cudaStream_t, const SmallJob<double>&);

}  // namespace gamhal::cuda
