#include "report.hpp"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

namespace examples {
namespace {

constexpr std::size_t values_shown = 8;

template <class T>
void print(std::ostream& out, const T& value, const std::string& /*indent*/) {
  out << value;
}

template <class T>
void print(std::ostream& out, const std::vector<T>& values, const std::string& indent) {
  if (values.empty()) out << "(none)";
  for (std::size_t i = 0; i < std::min(values.size(), values_shown); ++i) out << (i > 0 ? indent : "") << values[i];
  if (values.size() > values_shown) out << indent << "... (--json prints all " << values.size() << ')';
}

}  // namespace

std::string Report::table() const {
  const auto shown = std::span(fields_).subspan(summarized_);
  std::size_t width = 0;
  for (const auto& field : shown) width = std::max(width, field.first.size() + 2);
  const std::string indent = '\n' + std::string(width, ' ');
  std::ostringstream out;
  out << summary_ << std::left << std::setprecision(12);
  for (const auto& field : shown) {
    out << std::setw(static_cast<int>(width)) << field.first;
    std::visit([&](const auto& value) { print(out, value, indent); }, field.second);
    out << '\n';
  }
  return out.str();
}

std::string Report::json() const {
  auto object = nlohmann::ordered_json::object();
  for (const auto& field : fields_) std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  return object.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace examples
