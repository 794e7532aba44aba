// The product of a sparse matrix and a dense one, by which constraints are applied.
#pragma once

#include <cuda_runtime_api.h>

#include "cuda/primitives/report.hpp"

namespace gamhal::cuda::design {

/// Row i has the entries from starts[i] up to starts[i + 1].
struct SparseRows {
  struct Entry {
    Index col;
    double value;
  };

  const Index* starts = nullptr;
  const Entry* entries = nullptr;
};

/// out = A [in; hidden]. Every result is checked to be finite.
struct SparseJob {
  SparseRows a{};
  DeviceView<const double> in{};
  DeviceView<const double> hidden{};
  DeviceView<double> out{};
  /// The rows of `in` outside this range count as zero, and are not read. So do its columns if it is symmetric.
  Index first{};
  Index end{};
  bool symmetric_in{};   ///< Only its lower triangle is read.
  bool symmetric_out{};  ///< Its lower triangle is computed, and mirrored.
  bool adds{};
  Reporter reporter{};
};

cudaError_t multiply_sparse(cudaStream_t stream, const SparseJob& job);

}  // namespace gamhal::cuda::design
