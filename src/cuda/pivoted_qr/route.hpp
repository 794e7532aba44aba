// Which kernels factor a shape with pivoting. A pure function of the shape and the GPU.
#pragma once

#include <cstddef>

#include "cuda/pivoted_qr/kernels/geometry.hpp"
#include "cuda/runtime/gpu_traits.hpp"
#include "hal/pivoted_qr.hpp"

namespace gamhal::cuda {

struct PivotedQrRoute {
  /// Whether A is first factored without pivoting, so that only a copy of its triangle needs pivots. If not, A is
  /// pivoted in place.
  bool reduces = false;
  Index rows = 0;  ///< Of the matrix that is pivoted.
  pivoted_qr::BlockShape block;
  /// If not zero, each pivot is a launch with this many blocks for each member.
  Index spread_blocks = 0;
  /// The most vectors in a member's basis for the minimum-norm solution, and the blocks that make them.
  Index basis_vectors = 0;
  Index basis_blocks = 0;
};

PivotedQrRoute choose_pivoted_qr_route(const GpuTraits& gpu, const hal::PivotedQrShape& shape,
                                       std::size_t element_bytes);

}  // namespace gamhal::cuda
