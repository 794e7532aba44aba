// Which kernels form the products with a model matrix. A pure function of the shape and the GPU.
#pragma once

#include "cuda/runtime/gpu_traits.hpp"
#include "gamhal/view.hpp"

namespace gamhal::cuda {

struct ModelMatrixRoute {
  bool tuned = false;
  bool deep_ring = false;          ///< Tuned: as in LeverageJob.
  bool loader_warps = false;       ///< Tuned: as in GramJob.
  int gram_splits = 0;             ///< Tuned: how many blocks share the rows of each part of XᵀWX.
  Index paced_rows = 0;            ///< Tuned: from this many rows on, those blocks are kept in step.
  Index chunk_rows = 0;            ///< Vendor: the rows of WX or of X M that are held at a time.
  Index squares = 0;               ///< Vendor: the partial sums of XᵀWX, which take runs of rows in turn.
  bool symmetric_product = false;  ///< Vendor: whether syrkx beats gemm.
  Index most_thin_columns = 0;     ///< An unweighted product with more columns is left to cuBLAS.
  Index workspace_elements = 0;
};

ModelMatrixRoute choose_model_matrix_route(const GpuTraits& gpu, Index max_rows, Index p);

}  // namespace gamhal::cuda
