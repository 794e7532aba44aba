// The Cholesky factorization of an fp64 tile together with the solve of another below it, by eight warps. The solve
// adds next to nothing to the chain of pivots.
//
// It goes `block` columns at a time. In the first four warps each thread solves a row of those columns. The other four
// keep the sums of the later columns' updates in registers. They hand over the next columns first, and add to the rest
// while those are being solved.
#pragma once

#include "cuda/primitives/ptx/barriers.cuh"
#include "cuda/primitives/tile/square.cuh"

namespace gamhal::cuda::tile {

inline constexpr int panel_threads = 2 * block_threads;

/// Two tiles in shared memory, in the same columns.
struct Panel {
  static constexpr int solved_barrier = 1;
  static constexpr int updated_barrier = 2;
  /// From this column on the second warp has no rows left, and takes no part.
  static constexpr int second_warp_ends = side - warp_size;

  /// What lies above its diagonal or beyond `size` has no effect, and ends as garbage.
  Columns<double> diagonal;
  Columns<double> below;
  int size;
  bool hessenberg = false;  ///< Whether `below` is zero under its first subdiagonal, which saves products.

  [[nodiscard]] static __device__ bool solves() { return thread_id() < block_threads; }
  static constexpr int threads_at(int left) { return panel_threads - (left < second_warp_ends ? 0 : warp_size); }

  /// The columns of a step before they are solved.
  [[nodiscard]] static __device__ PanelRow<double>* rows() {
    __shared__ PanelRow<double> memory[2 * side];
    return memory;
  }

  /// By the warps that solve: the first two in the diagonal tile, and the others below it. `solved(place, x)` gets each
  /// `block` elements of a row as they are written, and some beyond the tile.
  template <class Solved>
  __device__ __forceinline__ void solve(const Solved& solved) const {
    const bool in_diagonal = thread_id() < side;
    const int end = warp_id() == 1 ? min(size, second_warp_ends) : size;
    const int step = in_diagonal ? block : 0;
    Corner place{thread_id() % side, 0};
    Columns<double> target = (in_diagonal ? diagonal : below).at(place.top, 0);
    const PanelRow<double>* source = rows() + thread_id();
#pragma unroll 1
    for (; place.left < end; place = {place.top + step, place.left + block}) {
      const bool exists = place.top < side;
      const PanelRow<double>& row = exists ? *source : rows()[side - 1];
      double x[block];
      ptx::wait_at<updated_barrier>(threads_at(place.left));
      solve_row(rows() + place.left, row, x, target, exists);
      if (place.left + block < size) ptx::arrive_at<solved_barrier>(threads_at(place.left));
      solved(place, x);
      source += step;
      target = target.at(step, block);
    }
  }
};

/// The work of the warps that do not solve. Each has a band of fragments in both tiles.
class PanelUpdates {
 public:
  __device__ explicit PanelUpdates(const Panel& panel) : panel_(panel) {}

  /// Subtracts the products of `block` earlier columns of L in the rows of the diagonal tile, and `also_below`.
  __device__ __forceinline__ void subtract(Columns<double> diagonal, Columns<double> below, bool also_below = true) {
    add_from(0, {Fragment<double>::load(diagonal, top(), 0), Fragment<double>::load(below, top(), 0)}, diagonal,
             also_below);
  }

  /// Once `wait()` has returned, subtracts the last columns before `Next`, and hands over the `block` from there.
  template <int Next, class Wait>
  __device__ __forceinline__ void subtract_last(Columns<double> diagonal, Columns<double> below, const Wait& wait) {
    Bands next = brought_up_to_date(Next);
    wait();
    const auto others = Square<double>::load(diagonal, Next, 0);
    const Bands rows{Fragment<double>::load(diagonal, top(), 0), Fragment<double>::load(below, top(), 0)};
    Fp64Product::add(next.diagonal, rows.diagonal, -others);
    Fp64Product::add(next.below, rows.below, -others);
    hand_over(Next, next);
    // The branch also keeps the assembler from moving these products behind the next wait.
    if (Next + block < panel_.size) add_from(Next + block, rows, diagonal, !panel_.hessenberg || Next >= top());
  }

  /// In place of `subtract_last<0>`.
  __device__ __forceinline__ void start() const { hand_over(0, brought_up_to_date(0)); }

  /// The factorization's own steps. `idle(left)` is called while the columns from `left` are being solved. The calls
  /// of `solved` for all but the `block` just before them have returned by then.
  template <int Left = 0, class Idle = Nothing>
  __device__ __forceinline__ void finish(const Idle& idle = {}) {
    if constexpr (Left + block < side) {
      if (Left + block >= panel_.size) return;
      subtract_last<Left + block>(panel_.diagonal.from(Left), panel_.below.from(Left),
                                  [] { ptx::wait_at<Panel::solved_barrier>(Panel::threads_at(Left)); });
      idle(Left + block);
      finish<Left + block>(idle);
    }
  }

 private:
  struct Bands {
    Fragment<double> diagonal;
    Fragment<double> below;
  };

  [[nodiscard]] static __device__ int top() { return warp_id() * fragment_rows - side; }

  [[nodiscard]] __device__ __forceinline__ Bands brought_up_to_date(int left) const {
    return {Fragment<double>::load(panel_.diagonal, top(), left) - sums_[left / block].diagonal,
            Fragment<double>::load(panel_.below, top(), left) - sums_[left / block].below};
  }

  static __device__ __forceinline__ void hand_over(int left, const Bands& columns) {
    put_rows(Panel::rows() + top(), columns.diagonal);
    put_rows(Panel::rows() + side + top(), columns.below);
    ptx::arrive_at<Panel::updated_barrier>(Panel::threads_at(left));
  }

  /// A product holds up the pivots of the warp that shares its scheduler, so those that have no effect are left out.
  __device__ __forceinline__ void add_from(int first, const Bands& rows, Columns<double> diagonal, bool also_below) {
    const int diagonal_end = top() < panel_.size ? top() + fragment_rows : 0;
    const int below_end = also_below ? panel_.size : 0;
#pragma unroll
    for (int left = first; left < side; left += block) {
      const auto others = Square<double>::load(diagonal, left, 0);
      if (left < diagonal_end) Fp64Product::add(sums_[left / block].diagonal, rows.diagonal, others);
      if (left < below_end) Fp64Product::add(sums_[left / block].below, rows.below, others);
    }
  }

  Panel panel_;
  Bands sums_[side / block] = {};
};

}  // namespace gamhal::cuda::tile
