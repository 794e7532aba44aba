#include "cuda/runtime/blas.hpp"

#include <algorithm>
#include <cstdint>

#include "cuda/primitives/copy.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
cublasOperation_t operation_of(DeviceView<T> v) {
  return v.row_stride == 1 ? CUBLAS_OP_N : CUBLAS_OP_T;
}

/// X = L⁻¹ X or X = L⁻ᵀ X. A row-major X is its transpose to cuBLAS, and is solved from the right.
template <class T>
Result<> triangular_solve(cublasHandle_t handle, DeviceView<T> lower, bool transposed, DeviceView<T> x, T** addresses) {
  const bool col_major = x.row_stride == 1;
  const auto side = col_major ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
  const auto op = transposed == col_major ? CUBLAS_OP_T : CUBLAS_OP_N;
  const auto m = static_cast<int>(col_major ? x.rows : x.cols);
  const auto n = static_cast<int>(col_major ? x.cols : x.rows);
  GAMHAL_TRY(const int ldl, vendor_int(leading_of(lower)));
  GAMHAL_TRY(const int ldx, vendor_int(leading_of(x)));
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
Result<> multiply_with_blas(Context& context, BlasProduct<In, Out> product) {
  const bool col_major = product.c.row_stride == 1;
  const auto a = col_major ? product.a : product.b.transposed();
  const auto b = col_major ? product.b : product.a.transposed();
  const auto c = col_major ? product.c : product.c.transposed();
  GAMHAL_TRY(vendor_int(std::max({c.rows, c.cols, a.cols, leading_of(a), leading_of(b), leading_of(c)})));
  GAMHAL_TRY(auto* handle, context.blas());
  const auto compute = std::is_same_v<Out, double> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  return in_vendor_parts(c.batch, [&](Index first, Index count) {
    return checked(
        cublasGemmStridedBatchedEx(
            handle, operation_of(a), operation_of(b), static_cast<int>(c.rows), static_cast<int>(c.cols),
            static_cast<int>(a.cols), &product.alpha, a.member(first).data, product.operand_type,
            static_cast<int>(leading_of(a)), a.batch_stride, b.member(first).data, product.operand_type,
            static_cast<int>(leading_of(b)), b.batch_stride, &product.beta, c.member(first).data, data_type<Out>,
            static_cast<int>(leading_of(c)), c.batch_stride, static_cast<int>(count), compute, CUBLAS_GEMM_DEFAULT),
        "cuBLAS gemm");
  });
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

template Result<> multiply_with_blas(Context&, BlasProduct<double, double>);
template Result<> multiply_with_blas(Context&, BlasProduct<std::uint16_t, float>);
template Result<> solve_with_blas(Context&, DeviceView<float>, DeviceView<float>, float**);
template Result<> solve_with_blas(Context&, DeviceView<double>, DeviceView<double>, double**);

}  // namespace gamhal::cuda
