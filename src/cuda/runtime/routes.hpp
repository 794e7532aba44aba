// Which kernel families a Device uses, and why.
#pragma once

#include "cuda/runtime/context.hpp"

namespace gamhal::cuda {

/// For a new Context: sets its routes. On an architecture that is not tested, the first call in the process runs the
/// known-answer checks, on a stream of their own.
Result<> settle_routes(Context& context, Kernels kernels);

}  // namespace gamhal::cuda
