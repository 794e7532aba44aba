// The cuBLAS calls that the engines share, on views.
#pragma once

#include <algorithm>

#include "cuda/primitives/sizes.hpp"
#include "cuda/runtime/vendor.hpp"

namespace gamhal::cuda {

/// The libraries put members and right-hand sides on grid dimensions that end at 65,535.
inline constexpr Index most_per_vendor_call = 32768;

/// Calls `run(first, count)` on parts of a batch that the libraries can take. The parts are about equal, since a short
/// one might get other kernels, and its members other bits.
template <class Run>
Result<> in_vendor_parts(Index batch, const Run& run) {
  const Index parts = ceil_div(batch, most_per_vendor_call);
  for (Index part = 0; part < parts; ++part) {
    const Index first = batch * part / parts;
    GAMHAL_TRY(run(first, batch * (part + 1) / parts - first));
  }
  return ok();
}

/// C = alpha A B + beta C for each member. The operands have the type of C, or 16 bits with a float C.
template <class In, class Out>
struct BlasProduct {
  DeviceView<const In> a;
  DeviceView<const In> b;
  DeviceView<Out> c;
  Out alpha = 1;
  Out beta = 0;
  cudaDataType operand_type = data_type<In>;
};

template <class In, class Out>
Result<> multiply_with_blas(Context& context, BlasProduct<In, Out> product);

/// The leading dimension of a view that is column-major or row-major.
template <class T>
Index leading_of(DeviceView<T> v) {
  return v.row_stride == 1 ? std::max(v.col_stride, v.rows) : v.row_stride;
}

enum class Triangular { lower, transposed, both };

/// Replaces X by L⁻¹X, by L⁻ᵀX or by (L Lᵀ)⁻¹X for each member. L is column-major. A batch needs room for two addresses
/// per member of one call.
template <class T>
Result<> solve_with_blas(Context& context, DeviceView<T> lower, DeviceView<T> x, T** addresses,
                         Triangular with = Triangular::both);

}  // namespace gamhal::cuda
