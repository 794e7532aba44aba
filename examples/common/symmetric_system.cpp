#include "symmetric_system.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "matrix_market.hpp"

namespace examples {
namespace {

using gamhal::Index;
using View = gamhal::HostView<const double>;
using Wide = long double;

bool zero_above_diagonal(View a) {
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < j; ++i) {
      if (a(i, j) != 0) return false;
    }
  }
  return true;
}

std::string describe_entry(View a, Index i, Index j) {
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), a(i, j)).ptr;
  return "entry (" + std::to_string(i + 1) + ", " + std::to_string(j + 1) + ") is " + std::string(digits.data(), end);
}

std::string describe_asymmetry(View a, Index i, Index j) {
  const bool one_triangle = zero_above_diagonal(a) || zero_above_diagonal(a.transposed());
  return "not symmetric: " + describe_entry(a, i, j) + " but " + describe_entry(a, j, i) +
         (one_triangle ? R"(; to store one triangle only, say "symmetric" in the header, and leave out the other)"
                       : "");
}

Wide largest_magnitude(const std::vector<Wide>& values) {
  Wide largest = 0;
  for (const Wide value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

/// Calls `visit(i, j, aᵢⱼ)` for every entry of the symmetric matrix whose lower triangle is in `a`.
template <class Visit>
void for_each_entry(View a, Visit visit) {
  for (Index j = 0; j < a.cols; ++j) {
    visit(j, j, Wide{a(j, j)});
    for (Index i = j + 1; i < a.rows; ++i) {
      visit(i, j, Wide{a(i, j)});
      visit(j, i, Wide{a(i, j)});
    }
  }
}

}  // namespace

gamhal::Result<> check_symmetric(View a, const std::string& name) {
  const auto refuse = [&](const std::string& cause) {
    return gamhal::Error{.code = gamhal::Errc::invalid_argument, .detail = name + ": " + cause};
  };
  if (a.rows != a.cols) return refuse("not square: it is " + std::to_string(a.rows) + " x " + std::to_string(a.cols));
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = j + 1; i < a.rows; ++i) {
      if (a(i, j) == a(j, i) || mirrors_agree(a(i, j), a(j, i), a(i, i), a(j, j))) continue;
      return refuse(describe_asymmetry(a, i, j));
    }
  }
  return gamhal::ok();
}

double backward_error(View a, View b, View x) {
  if (b.empty()) return 0;
  std::vector<Wide> rows(a.rows);
  for_each_entry(a, [&](Index i, Index /*j*/, Wide aij) { rows[i] += std::abs(aij); });
  const Wide a_norm = largest_magnitude(rows);

  Wide worst = 0;
  for (Index k = 0; k < b.cols; ++k) {
    for (Index i = 0; i < a.rows; ++i) rows[i] = x(i, k);
    const Wide x_norm = largest_magnitude(rows);
    for (Index i = 0; i < a.rows; ++i) rows[i] = b(i, k);
    const Wide scale = a_norm * x_norm + largest_magnitude(rows);
    for_each_entry(a, [&](Index i, Index j, Wide aij) { rows[i] -= aij * x(j, k); });
    if (scale > 0) worst = std::max(worst, largest_magnitude(rows) / scale);
  }
  return static_cast<double>(worst);
}

}  // namespace examples
