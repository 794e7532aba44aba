// The quickest factorization and solve of a matrix of one or two tiles a side, by a block of eight warps.
//
// A substitution is a chain as long as the factorization's. So the right-hand side and the identity are solved along
// with the last diagonal tile, and the other unknowns are products with a tile's inverse. Those are not backward
// stable, so each is corrected once from its residual.
#include "cuda/cholesky/kernels/small_member.cuh"
#include "cuda/primitives/launch.cuh"
#include "cuda/primitives/tile/panel.cuh"
#include "cuda/primitives/tile/times_vector.cuh"

namespace gamhal::cuda {
namespace {

using tile::block;
using tile::side;
using Columns = tile::Columns<double>;
constexpr int threads = tile::panel_threads;
using Products = tile::VectorProducts<double>;
using tile::Part;

constexpr int forward_barrier = tile::Panel::updated_barrier + 1;

template <int Tiles>
class Member {
 public:
  using Matrix = SmallMember<double, Tiles, threads>;
  /// The tiles of L, and then the inverse transposes of those on the diagonal.
  static constexpr std::size_t shared_bytes = sizeof(double) * (Matrix::tile_columns + Tiles * side) * Columns::stride;

  __device__ explicit Member(const SmallJob<double>& job) : job_(job), m_(job) {}

  __device__ __forceinline__ void run() {
    load();
    const bool finite = factor();
    if (solves()) finish_last_tile();
    m_.judge(finite);
    if (solves()) {
      solve_back();
    } else if (!job_.logdet.empty() && warp_id() == threads / warp_size - 1) {
      typename Matrix::Vector pivots;
      m_.read_pivots(pivots);
      m_.write_logdet(pivots);
    }
  }

 private:
  static constexpr int last = Tiles - 1;

  [[nodiscard]] static __device__ bool solves() { return tile::Panel::solves(); }
  [[nodiscard]] static __device__ int unknown() { return Products::index(); }
  /// What is solved with the last diagonal tile: the right-hand side in the first row, and the identity under it. The
  /// identity's last row thus falls into the padding, and is left to `finish_last_tile`.
  [[nodiscard]] __device__ Columns carried() const { return m_.spare().from(last * side); }
  [[nodiscard]] __device__ Columns inverse(int t) const { return t == last ? carried().at(1, 0) : m_.spare(); }

  /// Each row of the identity is solved times a power of two near the root of its diagonal entry, so that nothing
  /// depends on the ratio of two rows' scales.
  __device__ __forceinline__ void load() {
    m_.start_load(job_.a);
#pragma unroll
    for (int t = 0; t < Tiles; ++t) {
      r_[t] = solves() && unknown() < m_.size(t) ? *job_.b.address(t * side + unknown(), 0, blockIdx.x) : 0;
    }
    auto* const packs = reinterpret_cast<Pack<double>*>(carried().data);
    for (int k = thread_id(); k < side * Columns::stride / 2; k += threads) packs[k] = {};
    m_.finish_load();
    if (solves()) {
      constexpr int one = 1023;
      const int exponent = ((__double2hiint(m_.pivot(last * side + unknown())) >> 20 & 0x7ff) + one) / 2;
      unscaling_ = __hiloint2double((2 * one - exponent) << 20, 0);
      if (Products::leads()) inverse(last)(unknown(), unknown()) = __hiloint2double(exponent << 20, 0);
      if (Tiles == 1 && Products::leads()) carried()(0, unknown()) = r_[last];
    }
    __syncthreads();
  }

  /// Returns false in some thread if an element of a tile, or of the garbage above its diagonal, is not finite.
  __device__ __forceinline__ bool factor() {
    double zero_if_finite = 0;
#pragma unroll 1
    for (int t = 0; t < Tiles; ++t) {
      const tile::Panel panel{m_.diagonal(t), t == last ? carried() : m_.below(), m_.size(t), t == last};
      if (solves()) {
        if (t > 0) solve_first_tile_forward();
        const int row = t + thread_id() / side;
        double* const target = m_.stored(row, t);
        const int rows = row < Tiles ? m_.size(row) : 0;
        panel.solve([&](tile::Corner place, const double(&x)[block]) {
          tile::store_solved(target, m_.leading(), rows, panel.size, place, x);
#pragma unroll
          for (const double value : x) zero_if_finite = fma(value, 0.0, zero_if_finite);
        });
      } else {
        tile::PanelUpdates updates(panel);
        if (t > 0) {
#pragma unroll 1
          for (int left = 0; left < side; left += block) updates.subtract(m_.below().from(left), m_.below(), false);
          ptx::wait_at<forward_barrier>(threads);
        }
        updates.start();
        updates.finish();
      }
      __syncthreads();
    }
    return zero_if_finite == 0;
  }

  __device__ __forceinline__ void solve_first_tile_forward() {
    clear_above_diagonal(0);
    tile::invert(m_.diagonal(0), inverse(0));
    ptx::wait_at<1>(tile::block_threads);
    r_[0] = solve_with<false>(0, r_[0]);
    const double rest = r_[last] - below_times<false>(r_[0]);
    if (Products::leads()) carried()(0, unknown()) = rest;
    ptx::arrive_at<forward_barrier>(threads);
  }

  __device__ __forceinline__ void finish_last_tile() const {
    clear_above_diagonal(last);
    if (thread_id() == 0) inverse(last)(side - 1, side - 1) /= m_.pivot(Tiles * side - 1);
  }

  /// The only garbage is in the diagonal squares.
  __device__ __forceinline__ void clear_above_diagonal(int t) const {
    using Fragment = tile::Fragment<double>;
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      const int corner = warp_id() * tile::fragment_rows + e / 2 * block;
      if (Fragment::row(0) < Fragment::col(e)) m_.diagonal(t)(corner + Fragment::row(0), corner + Fragment::col(e)) = 0;
    }
  }

  /// Solves with a diagonal tile, or going `Back` with its transpose.
  template <bool Back>
  __device__ __forceinline__ double solve_with(int t, double r, double unscaling = 1) {
    constexpr Part part = Back ? Part::upper : Part::lower;
    const auto inverse_tile = tile::load_part<part, !Back>(inverse(t));
    const double x = products_.times(inverse_tile, r) * unscaling;
    const double residual = r - products_.times(tile::load_part<part, Back>(m_.diagonal(t)), x);
    return x + products_.times(inverse_tile, residual) * unscaling;
  }

  template <bool Back>
  __device__ __forceinline__ double below_times(double x) {
    return products_.times(tile::load_part<Part::whole, Back>(m_.below()), x);
  }

  __device__ __forceinline__ void solve_back() {
    r_[last] = solve_with<true>(last, carried()(0, unknown()), unscaling_);
    if constexpr (Tiles > 1) r_[0] = solve_with<true>(0, r_[0] - below_times<true>(r_[1]));
    bool finite = true;
#pragma unroll
    for (int t = 0; t < Tiles; ++t) {
      if (unknown() >= m_.size(t) || !Products::leads()) continue;
      *job_.x.address(t * side + unknown(), 0, blockIdx.x) = r_[t];
      finite = finite && isfinite(r_[t]);
    }
    if (!finite) report(job_.reporter, blockIdx.x, status_word::result_failure(Errc::not_finite));
  }

  const SmallJob<double>& job_;
  Matrix m_;
  double r_[Tiles] = {};  ///< This thread's unknown of each tile.
  double unscaling_ = 1;  ///< Of this thread's row of the last inverse.
  Products products_;
};

template <int Tiles>
__global__ void __launch_bounds__(threads, 1) solve_member(const __grid_constant__ SmallJob<double> job) {
  Member<Tiles>(job).run();
}

template <int Tiles>
cudaError_t launch_members(cudaStream_t stream, const SmallJob<double>& job) {
  const dim3 grid(static_cast<unsigned>(job.lower.batch));
  return launch(solve_member<Tiles>, {stream, grid, threads, Member<Tiles>::shared_bytes}, job);
}

}  // namespace

cudaError_t solve_alone(cudaStream_t stream, const SmallJob<double>& job) {
  return job.lower.rows <= side ? launch_members<1>(stream, job) : launch_members<2>(stream, job);
}

}  // namespace gamhal::cuda
