// Printing rows on standard output, each as soon as it is measured.
#pragma once

#include <string>

#include "harness.hpp"

namespace gamhal::bench {

void print_json(const Row& row, const std::string& device);

void print_table_head(const std::string& device);
void print_table_row(const Row& row);

}  // namespace gamhal::bench
