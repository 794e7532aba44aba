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
Result<> triangular_solve(Context& context, DeviceView<T> lower, bool transposed, DeviceView<T> x, T** addresses) {
  const bool col_major = x.row_stride == 1;
  const auto side = col_major ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
  const auto op = transposed == col_major ? CUBLAS_OP_T : CUBLAS_OP_N;
  const auto m = static_cast<int>(col_major ? x.rows : x.cols);
  const auto n = static_cast<int>(col_major ? x.cols : x.rows);
  GAMHAL_TRY(const int ldl, vendor_int(leading_of(lower)));
  GAMHAL_TRY(const int ldx, vendor_int(leading_of(x)));
  const T one = 1;
  constexpr auto fill = CUBLAS_FILL_MODE_LOWER;
  constexpr auto diagonal = CUBLAS_DIAG_NON_UNIT;
  if (x.batch == 1) {
    return call_vendor<T>(context, for_type<T>(GAMHAL_VENDOR(cublasStrsm), GAMHAL_VENDOR(cublasDtrsm)), side, fill, op,
                          diagonal, m, n, &one, lower.data, ldl, x.data, ldx);
  }
  return call_vendor<T>(context, for_type<T>(GAMHAL_VENDOR(cublasStrsmBatched), GAMHAL_VENDOR(cublasDtrsmBatched)),
                        side, fill, op, diagonal, m, n, &one, addresses, ldl, addresses + x.batch, ldx,
                        static_cast<int>(x.batch));
}

}  // namespace

template <class In, class Out>
Result<> multiply_with_blas(Context& context, BlasProduct<In, Out> product) {
  const bool col_major = product.c.row_stride == 1;
  const auto a = col_major ? product.a : product.b.transposed();
  const auto b = col_major ? product.b : product.a.transposed();
  const auto c = col_major ? product.c : product.c.transposed();
  const auto compute = std::is_same_v<Out, double> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  return in_vendor_parts(c.batch, [&](Index first, Index count) {
    return call_vendor<In>(context, GAMHAL_VENDOR(cublasGemmStridedBatchedEx_64), operation_of(a), operation_of(b),
                           c.rows, c.cols, a.cols, &product.alpha, a.member(first).data, product.operand_type,
                           leading_of(a), a.batch_stride, b.member(first).data, product.operand_type, leading_of(b),
                           b.batch_stride, &product.beta, c.member(first).data, data_type<Out>, leading_of(c),
                           c.batch_stride, count, compute, CUBLAS_GEMM_DEFAULT);
  });
}

template <class T>
Result<> solve_with_blas(Context& context, DeviceView<T> lower, DeviceView<T> x, T** addresses, Triangular with) {
  return in_vendor_parts(x.batch, [&](Index k, Index members) -> Result<> {
    const auto factors = lower.members(k, members);
    for (Index j = 0; j < x.cols; j += most_per_vendor_call) {
      const auto part = x.members(k, members).block(0, j, x.rows, std::min(most_per_vendor_call, x.cols - j));
      if (members > 1) {
        GAMHAL_TRY(checked(list_members(context.stream(), factors, addresses), "listing the members"));
        GAMHAL_TRY(checked(list_members(context.stream(), part, addresses + members), "listing the members"));
      }
      if (with != Triangular::transposed) {
        GAMHAL_TRY(triangular_solve(context, factors, false, part, addresses));
      }
      if (with != Triangular::lower) {
        GAMHAL_TRY(triangular_solve(context, factors, true, part, addresses));
      }
    }
    return ok();
  });
}

template Result<> multiply_with_blas(Context&, BlasProduct<double, double>);
template Result<> multiply_with_blas(Context&, BlasProduct<float, float>);
template Result<> multiply_with_blas(Context&, BlasProduct<std::uint16_t, float>);
template Result<> solve_with_blas(Context&, DeviceView<float>, DeviceView<float>, float**, Triangular);
template Result<> solve_with_blas(Context&, DeviceView<double>, DeviceView<double>, double**, Triangular);

}  // namespace gamhal::cuda
