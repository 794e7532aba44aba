#include "report.hpp"

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace gamhal::bench {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
std::string text(const T& value, int digits = 4) {
  std::ostringstream out;
  out << std::setprecision(digits) << value;
  return out.str();
}

void print_columns(const std::string& suite, const std::string& variant, const std::string& shape,
                   std::initializer_list<std::string> figures) {
  std::cout << std::left << std::setw(10) << suite << std::setw(16) << variant << std::setw(16) << shape << std::right;
  for (const std::string& figure : figures) std::cout << std::setw(10) << figure;
}

}  // namespace

void print_json(const Row& row, const std::string& device) {
  Json line{{"suite", row.suite},
            {"variant", row.variant},
            {"shape", row.shape},
            {"ms", row.ms ? Json(*row.ms) : Json()},
            {"peer_ms", row.peer_ms ? Json(*row.peer_ms) : Json()},
            {"verified", row.verified()}};
  for (const auto& [key, value] : row.extras) line[key] = std::visit([](const auto& x) { return Json(x); }, value);
  line["device"] = device;
  std::cout << line.dump() << '\n' << std::flush;
}

void print_table_head(const std::string& device) {
  std::cout << "Device: " << device << '\n';
  print_columns("suite", "variant", "shape", {"ms", "peer ms", "speedup", "verified"});
  std::cout << '\n';
}

void print_table_row(const Row& row) {
  print_columns(row.suite, row.variant, row.shape,
                {row.ms ? text(*row.ms) : "-", row.peer_ms ? text(*row.peer_ms) : "-",
                 row.ms && row.peer_ms ? text(*row.peer_ms / *row.ms, 3) : "-", row.verified() ? "yes" : "NO"});
  for (const auto& [key, value] : row.extras) {
    std::cout << "  " << key << '=' << std::visit([](const auto& x) { return text(x, 3); }, value);
  }
  std::cout << '\n' << std::flush;
}

}  // namespace gamhal::bench
