// Which kernels factor and solve a shape. Pure functions of the shape and the GPU.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cuda/runtime/gpu_traits.hpp"
#include "hal/cholesky.hpp"
#include "hal/refinement.hpp"

namespace gamhal::cuda {

enum class CholeskyKernel : std::uint8_t {
  vendor_looped,   ///< cuSOLVER, a member at a time.
  vendor_batched,  ///< cuSOLVER's batched call.
  registers,       ///< Some lanes of a warp per matrix.
  block,           ///< A block per matrix.
  tiles,           ///< A block per tile.
  panels,          ///< Wide panels by the tile kernel, each updated by large products first.
};

struct CholeskyRoute {
  CholeskyKernel kernel = CholeskyKernel::vendor_looped;
  Index leading = 0;  ///< Of the factor's storage.
  /// After the last member. With them, fp32 panels find a row of halves for each row of the padding.
  Index spare_columns = 0;
  Index panel = 0;        ///< Columns per launch of the tile kernel.
  Index panel_group = 0;  ///< Columns per update from the earlier groups: whole panels.
  /// Whether updates by one product of rounded operands are offered: they save time, and fit the bound of
  /// Accuracy::fast.
  bool has_one_product = false;
  /// On the route `block`: whether a factorization with one right-hand side takes `solve_alone`.
  bool alone = false;
  /// On the route `tiles`: whether a matrix that is all there takes `factor_tile_chain`.
  bool short_chain = false;
  int most_resident = 0;        ///< As in TileJob.
  bool short_pipeline = false;  ///< Whether solves and inverses by tiles take `tile::short_stages`.
  /// Whether tiles of 128 factor an fp64 matrix that is all there, or fp32 panels. Our own kernels then update panels.
  bool wide_tiles = false;
  /// For fp32 in wide tiles, whose low halves fill the memory that a plan may take. The solves then work in those.
  bool solves_in_halves = false;
  /// Whether a forward sweep may start beside the factorization.
  bool overlaps_solve = false;
  /// The right-hand sides that one launch of the sweep kernel takes, and the most that are not solved by tiles.
  Index sweep_columns = 0;
  Index most_swept_columns = 0;
};

bool runs_own_cholesky(const GpuTraits& gpu);

CholeskyRoute choose_cholesky_route(const GpuTraits& gpu, const hal::CholeskyShape& shape, std::size_t element_bytes);

/// For the route `tiles`, and a matrix that is still arriving: how many lines the next launch completes, when `done`
/// are complete. They fill whole tiles, or the matrix.
Index next_uploaded_lines(const GpuTraits& gpu, hal::Lines lines, Index n, Index done);

/// For fp64 panels, and for the mixed-precision solve: how many columns to upload once `needed` are.
Index direct_upload_columns(const GpuTraits& gpu, Index n, Index needed);
Index mixed_upload_columns(const GpuTraits& gpu, Index n, Index needed);

/// Whether the mixed-precision solve's preconditioner works in blocks, or is an ordinary solve with this factor.
bool preconditions_by_blocks(const CholeskyRoute& route, Index n);

/// Whether the mixed-precision solve is quicker than the direct one.
bool refinement_pays(const GpuTraits& gpu, Index n, Index right_hand_sides);

/// All but `has_one_product`.
hal::RefinementCosts refinement_costs(const GpuTraits& gpu, Index n);

}  // namespace gamhal::cuda
