#pragma once

#include <string>

namespace gamhal::test {

/// What the Matrix Market reader does wrong with this input, whatever it holds; empty if nothing.
std::string reader_fault(const std::string& input);

}  // namespace gamhal::test
