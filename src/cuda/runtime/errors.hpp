// Turning the statuses of CUDA into Errors.
#pragma once

#include <cuda_runtime_api.h>

#include "gamhal/result.hpp"
#include "hal/call.hpp"

namespace gamhal::cuda {

/// `what` names the step that failed. A failure also clears the runtime's last error.
Result<> checked(cudaError_t status, const char* what);

/// Whether this process was forked from one in which gamhal had started CUDA. Such a child must not call CUDA at all.
bool in_forked_child() noexcept;
/// Makes `in_forked_child` true in children forked from now on.
void watch_for_forks() noexcept;
Error forked_child_error();

}  // namespace gamhal::cuda
