#include "cuda/blas.hpp"

#include <algorithm>

#include "cuda/kernels/common/copy.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
cublasOperation_t operation_of(DeviceView<T> v) {
  return v.row_stride == 1 ? CUBLAS_OP_N : CUBLAS_OP_T;
}

template <class T>
Result<int> leading_of(DeviceView<T> v) {
  return vendor_int(v.row_stride == 1 ? v.col_stride : v.row_stride);
}

/// X = L⁻¹ X or X = L⁻ᵀ X. A row-major X is its transpose to cuBLAS, and is solved from the right.
template <class T>
Result<> triangular_solve(cublasHandle_t handle, DeviceView<T> lower, bool transposed, DeviceView<T> x, T** addresses) {
  const bool col_major = x.row_stride == 1;
  const auto side = col_major ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
  const auto op = transposed == col_major ? CUBLAS_OP_T : CUBLAS_OP_N;
  const auto m = static_cast<int>(col_major ? x.rows : x.cols);
  const auto n = static_cast<int>(col_major ? x.cols : x.rows);
  GAMHAL_TRY(const int ldl, leading_of(lower));
  GAMHAL_TRY(const int ldx, leading_of(x));
  const T one = 1;
  const auto call = [&](auto single, auto batched) {
    constexpr auto fill = CUBLAS_FILL_MODE_LOWER;
    constexpr auto diagonal = CUBLAS_DIAG_NON_UNIT;
    if (x.batch == 1) return single(handle, side, fill, op, diagonal, m, n, &one, lower.data, ldl, x.data, ldx);
    return batched(handle, side, fill, op, diagonal, m, n, &one, addresses, ldl, addresses + x.batch, ldx,
                   static_cast<int>(x.batch));
  };
  if constexpr (std::is_same_v<T, double>) {
    return checked(call(cublasDtrsm, cublasDtrsmBatched), "cuBLAS trsm");
  } else {
    return checked(call(cublasStrsm, cublasStrsmBatched), "cuBLAS trsm");
  }
}

}  // namespace

template <class In, class Out>
Result<> add_product(Context& context, Out alpha, DeviceView<In> a, DeviceView<In> b, DeviceView<Out> c) {
  GAMHAL_TRY(auto* handle, context.blas());
  GAMHAL_TRY(const int lda, leading_of(a));
  GAMHAL_TRY(const int ldb, leading_of(b));
  GAMHAL_TRY(const int ldc, leading_of(c));
  const Out one = 1;
  const auto compute = std::is_same_v<Out, double> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  return checked(cublasGemmStridedBatchedEx(handle, operation_of(a), operation_of(b), static_cast<int>(c.rows),
                                            static_cast<int>(c.cols), static_cast<int>(a.cols), &alpha, a.data,
                                            data_type<In>, lda, a.batch_stride, b.data, data_type<In>, ldb,
                                            b.batch_stride, &one, c.data, data_type<Out>, ldc, c.batch_stride,
                                            static_cast<int>(c.batch), compute, CUBLAS_GEMM_DEFAULT),
                 "cuBLAS gemm");
}

template <class T>
Result<> solve_with_blas(Context& context, DeviceView<T> lower, DeviceView<T> x, T** addresses) {
  GAMHAL_TRY(auto* handle, context.blas());
  return in_vendor_parts(x.batch, [&](Index k, Index members) -> Result<> {
    const auto factors = lower.members(k, members);
    for (Index j = 0; j < x.cols; j += most_per_vendor_call) {
      const auto part = x.members(k, members).block(0, j, x.rows, std::min(most_per_vendor_call, x.cols - j));
      if (members > 1) {
        GAMHAL_TRY(checked(list_members(context.stream(), factors, addresses), "listing the members"));
        GAMHAL_TRY(checked(list_members(context.stream(), part, addresses + members), "listing the members"));
      }
      GAMHAL_TRY(triangular_solve(handle, factors, false, part, addresses));
      GAMHAL_TRY(triangular_solve(handle, factors, true, part, addresses));
    }
    return ok();
  });
}

template Result<> add_product(Context&, double, DeviceView<double>, DeviceView<double>, DeviceView<double>);
template Result<> add_product(Context&, float, DeviceView<HalfBits>, DeviceView<HalfBits>, DeviceView<float>);
template Result<> solve_with_blas(Context&, DeviceView<float>, DeviceView<float>, float**);
template Result<> solve_with_blas(Context&, DeviceView<double>, DeviceView<double>, double**);

}  // namespace gamhal::cuda
