// Stands in for src/cuda/runtime/vendor_files.cpp. With GAMHAL_EMULATOR_VENDOR=absent, the libraries are not installed.
#include <cstdlib>
#include <string_view>

#include "cuda/runtime/vendor.hpp"

namespace gamhal::cuda {

const char* file_name(VendorLibrary /*library*/) {
  const char* const choice = std::getenv("GAMHAL_EMULATOR_VENDOR");
  return choice != nullptr && choice == std::string_view("absent") ? "libabsent.so" : "libcuda_emulator.so";
}

}  // namespace gamhal::cuda
