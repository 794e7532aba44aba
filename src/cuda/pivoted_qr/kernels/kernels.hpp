// The pivoted QR kernels, as the host sees them. Each function queues its work on the stream. T is float or double.
//
// Every column is scaled by a power of two, to a largest entry of about 1, and no column moves. The column that step j
// chooses holds R above row j, and from there down what the step's reflector is made of. A dropped column holds R above
// row `rank`, and below that what is left of it. Vectors of unknowns are in the columns' own order and scaled units.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "cuda/pivoted_qr/kernels/geometry.hpp"
#include "cuda/primitives/report.hpp"

namespace gamhal::cuda::pivoted_qr {

/// What a factorization keeps beside the matrix. Each array but `ranks` has an entry for each column of each member.
struct Records {
  int* ranks;
  int* order;        ///< The permutation.
  int* shifts;       ///< The power of two by which the column was scaled.
  int* steps;        ///< The step that chose the column, or else a negative number.
  double* norms;     ///< The scaled column's sum of squares.
  double* left;      ///< The same below the rows that are done. Scratch once the pivots are chosen.
  double* diagonal;  ///< Of R, in pivot order.
};

/// How good a pivot a column is. The larger is the better, and zero is none.
using Bid = std::uint64_t;

template <class T>
struct FactorJob {
  DeviceView<const T> source;  ///< `work` itself, or a matrix whose upper triangle is to be factored.
  DeviceView<T> work;
  Records records;
  double tolerance;
  double hidden_tolerance;  ///< A chosen column is dropped if it lies this near to the span of the others.
  int compared_bits;
  BlockShape block;
  Reporter reporter;
};

/// A block factors each member.
template <class T>
cudaError_t factor_by_blocks(cudaStream_t stream, const FactorJob<T>& job);

/// Each pivot is a launch, with `blocks` for each member. `bids` has room for two for each of those.
template <class T>
cudaError_t factor_by_launches(cudaStream_t stream, const FactorJob<T>& job, Index blocks, Bid* bids);

/// R, in the caller's units and with a positive diagonal.
template <class T>
cudaError_t write_upper(cudaStream_t stream, const FactorJob<T>& job, DeviceView<T> upper);

/// For the minimum-norm solution: orthogonal vectors that span each member's null space, or its row space if that is
/// the smaller.
template <class T>
struct Basis {
  DeviceView<T> vectors;  ///< Dense. Without columns for the basic solution.
  double* squares;        ///< Each vector's weighted sum of squares,
  int* levels;            ///< and the power of two by which its weights are scaled.
  int* counters;          ///< Two for each member.
};

template <class T>
struct Factors {
  DeviceView<const T> work;
  Records records;
  Basis<T> basis;
  int lanes;
};

/// The counters must be zero. Shares of a column below `negligible` count as zero.
template <class T>
cudaError_t find_basis(cudaStream_t stream, const Factors<T>& factors, double negligible, Index blocks);

template <class T>
struct SolveJob {
  Factors<T> factors;
  DeviceView<T> b;  ///< Its rows below those of `work` belong to the residual. The others are overwritten.
  DeviceView<T> x;
  DeviceView<double> residual_norm;  ///< May be empty.
  Reporter reporter;
};

template <class T>
cudaError_t solve(cudaStream_t stream, const SolveJob<T>& job);

}  // namespace gamhal::cuda::pivoted_qr
