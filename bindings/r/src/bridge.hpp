// Between R's objects and the C ABI. The R code checks and coerces the arguments; whatever may leave by longjmp goes
// through cpp11, so that destructors run.
#pragma once

#include <gamhal/gamhal.h>

#include <cpp11.hpp>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

namespace gamhal_r {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Signals the library's latest failure as an R error, unless `status` is GAMHAL_OK.
void check(gamhal_status status);

/// A struct of the C ABI, with its size and every other field at its default.
template <class T>
T sized() {
  T fields{};
  fields.size = sizeof fields;
  return fields;
}

gamhal_device* device_of(SEXP pointer);

/// Borrows a vector, a matrix or an array of matrices, of doubles or integers.
gamhal_view view_of(SEXP array);

/// Keeps the views that structs point to.
class Views {
 public:
  const gamhal_view* add(const gamhal_view& view) { return &views_.emplace_back(view); }
  /// Gives a null pointer for NULL.
  const gamhal_view* optional(SEXP array) { return array == R_NilValue ? nullptr : add(view_of(array)); }

 private:
  std::deque<gamhal_view> views_;
};

/// A new R array of up to three dimensions, for the library to fill.
struct Output {
  explicit Output(const std::vector<std::int64_t>& extents, SEXPTYPE type = REALSXP);
  /// With the dimensions of `other`.
  static Output like(SEXP other);

  cpp11::sexp array;
  gamhal_view view{};
};

template <class T>
T field(const cpp11::list& fields, const char* name) {
  return cpp11::as_cpp<T>(fields[name]);
}

std::vector<std::int64_t> indices_of(SEXP integers);

/// From the list that `describe_design` makes.
Owned<gamhal_plan> make_design(gamhal_device* device, const cpp11::list& design);

// The calls that R makes.
SEXP open_reference();
SEXP open_cuda(SEXP ordinal, SEXP threads);
SEXP bin(SEXP device, SEXP columns, SEXP bins);
SEXP fit(SEXP device, SEXP design, SEXP observations, SEXP penalties, SEXP options, SEXP progress);
SEXP pivoted_cholesky(SEXP device, SEXP a);
SEXP cholesky_solve(SEXP device, SEXP a, SEXP b);
SEXP refinement_solve(SEXP device, SEXP a, SEXP b, SEXP options);
SEXP batched_cholesky(SEXP device, SEXP a, SEXP partial);
SEXP batched_cholesky_solve(SEXP device, SEXP a, SEXP b, SEXP partial);
SEXP batched_qr(SEXP device, SEXP a, SEXP partial);
SEXP least_squares(SEXP device, SEXP a, SEXP b, SEXP partial);

}  // namespace gamhal_r
