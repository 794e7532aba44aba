#pragma once

#include "hal/model_matrix.hpp"

namespace gamhal::reference {

hal::ModelMatrixBackend& model_matrix_backend() noexcept;

}  // namespace gamhal::reference
