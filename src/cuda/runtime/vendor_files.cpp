// A file of its own, so that the emulator can link another in its place.
#include <boost/config.hpp>

#include "cuda/runtime/vendor.hpp"

namespace gamhal::cuda {

const char* file_name(VendorLibrary library) {
  return library == VendorLibrary::blas ? "libcublas.so." BOOST_STRINGIZE(CUBLAS_VER_MAJOR)
                                        : "libcusolver.so." BOOST_STRINGIZE(CUSOLVER_VER_MAJOR);
}

}  // namespace gamhal::cuda
