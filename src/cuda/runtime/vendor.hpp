// Calling cuBLAS and cuSOLVER. They are not linked but opened on first use, since most calls need neither:
//
//   GAMHAL_TRY(call_vendor<double>(context, GAMHAL_VENDOR(cublasDscal), n, &alpha, x, 1));
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <type_traits>

#include "cuda/runtime/context.hpp"

namespace gamhal::cuda {

enum class VendorLibrary { blas, solver };

/// The name by which the loader finds it.
const char* file_name(VendorLibrary library);

template <class Signature>
struct VendorFunction {
  const char* name;
};

/// The second macro sees the name after the vendor's headers have versioned it.
#define GAMHAL_VENDOR(function) GAMHAL_VENDOR_EXPANDED(function)
#define GAMHAL_VENDOR_EXPANDED(function) (::gamhal::cuda::VendorFunction<decltype(function)>{#function})

/// One of a pair of functions, for T float or double.
template <class T, class Single, class Double>
constexpr auto for_type([[maybe_unused]] Single for_float, [[maybe_unused]] Double for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

template <class T>
inline constexpr cudaDataType data_type =
    std::is_same_v<T, double> ? CUDA_R_64F : (std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_16F);

/// Narrows a size or a leading dimension for the calls that take 32 bits.
Result<int> vendor_int(Index value);

namespace detail {
Result<void*> find(VendorLibrary library, const char* name);
Result<> check_environment(cudaDataType operands);
Result<> checked(cublasStatus_t status, const char* name);
Result<> checked(cusolverStatus_t status, const char* name);
}  // namespace detail

/// Calls a function whose first argument is a library's handle, with the context's. T is the type of its operands: it
/// is refused if the environment lets the library compute on them less accurately.
template <class T, class Status, class Handle, class... Parameters>
Result<> call_vendor(Context& context, VendorFunction<Status(Handle, Parameters...)> function,
                     std::type_identity_t<Parameters>... arguments) {
  constexpr bool blas = std::is_same_v<Handle, cublasHandle_t>;
  GAMHAL_TRY(detail::check_environment(data_type<T>));
  GAMHAL_TRY(void* address, detail::find(blas ? VendorLibrary::blas : VendorLibrary::solver, function.name));
  Handle handle = nullptr;
  if constexpr (blas) {
    GAMHAL_TRY(handle, context.blas());
  } else {
    GAMHAL_TRY(handle, context.solver());
  }
  return detail::checked(reinterpret_cast<Status (*)(Handle, Parameters...)>(address)(handle, arguments...),
                         function.name);
}

}  // namespace gamhal::cuda
