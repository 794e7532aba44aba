// Copies and scans of device views, in any layout. Each function queues one kernel. T is float or double.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda {

enum class Region : std::uint8_t {
  all,
  lower,            ///< Elements above the diagonal are neither read nor written.
  lower_then_zero,  ///< They are not read, and are written as zero.
};

template <class T>
struct CopyJob {
  DeviceView<const T> source;
  DeviceView<T> target{};  ///< Of the same shape. Without data, the source is only scanned.
  Region region = Region::all;
  /// If not zero, this is reported for each member in which an element is not finite.
  StatusWord if_not_finite = 0;
  Reporter reporter{};
  /// If given, `rows` factors per member of a square source: element (i, j) is multiplied by factors i and j.
  const T* scales = nullptr;
  bool adds = false;  ///< Whether to add to the target.
};

template <class T>
cudaError_t copy_matrix(cudaStream_t stream, const CopyJob<T>& job);

/// Ones on the diagonal and zeros elsewhere.
template <class T>
cudaError_t set_identity(cudaStream_t stream, DeviceView<T> target);

/// A kernel that follows this starts sooner than one that follows a memset.
cudaError_t clear_words(cudaStream_t stream, StatusWord* words, Index count);

/// The address of each member, for the batched vendor calls.
template <class T>
cudaError_t list_members(cudaStream_t stream, DeviceView<T> view, T** pointers);

/// For a call that uses the factors of a batch: reports each member whose factorization failed.
cudaError_t report_failed_factors(cudaStream_t stream, Index batch, const Reporter& reporter);

/// The compute capability for which the kernels that the current GPU runs were written. Fails if the build has none.
cudaError_t find_code_capability(int& capability);

}  // namespace gamhal::cuda
