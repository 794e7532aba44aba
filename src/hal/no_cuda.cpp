// Stands in for src/cuda in a build without the CUDA toolkit.
#include "hal/backend.hpp"

namespace gamhal::hal {

BackendStatus cuda_status() {
  return {.state = BackendState::not_compiled, .reason = "CUDA support was not compiled in", .devices = {}};
}

Result<std::shared_ptr<Backend>> make_cuda_backend(const CudaOptions& /*options*/) {
  return Error{.code = Errc::device_unavailable, .detail = cuda_status().reason};
}

}  // namespace gamhal::hal
