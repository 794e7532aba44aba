// Turning the statuses of CUDA, cuBLAS and cuSOLVER into Errors.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include "gamhal/result.hpp"
#include "hal/call.hpp"

namespace gamhal::cuda {

/// `what` names the step that failed. A failure also clears the runtime's last error, which is the caller's to use.
Result<> checked(cudaError_t status, const char* what);
Result<> checked(cublasStatus_t status, const char* what);
Result<> checked(cusolverStatus_t status, const char* what);

/// Narrows a size or a leading dimension for the vendor calls that take 32 bits.
Result<int> vendor_int(Index value);

/// Whether this process was forked from one in which gamhal had started CUDA. Such a child must not call CUDA at all.
bool in_forked_child() noexcept;
/// Makes `in_forked_child` true in children forked from now on.
void watch_for_forks() noexcept;
Error forked_child_error();

}  // namespace gamhal::cuda
