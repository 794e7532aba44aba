// The update of a large matrix by finished columns H of its factor. Needs sm_90a.
//
// Each subtracts H Hᵀ from the lower trapezoid of each member's C, which has as many rows as H and is column-major with
// 16-byte aligned columns. Parts of C above the diagonal are overwritten. H has a multiple of 64 columns.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "cuda/cholesky/kernels/halves.hpp"

namespace gamhal::cuda {

inline constexpr std::size_t trailing_shared_kib = 197;

/// H is laid out like C.
cudaError_t update_trailing(cudaStream_t stream, DeviceView<double> c, DeviceView<const double> h);

/// H is given by its halves: row-major with 16-byte aligned rows, and a whole number of rows from member to member.
cudaError_t update_trailing(cudaStream_t stream, DeviceView<float> c, DeviceView<const HalfBits> high,
                            DeviceView<const HalfBits> low);

}  // namespace gamhal::cuda
