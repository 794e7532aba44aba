// The libFuzzer target for the Matrix Market reader; scripts/fuzz builds and runs it.
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "reader_fault.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string fault = gamhal::test::reader_fault(std::string(data, data + size));
  if (fault.empty()) return 0;
  std::cerr << fault << '\n';
  std::abort();
}
