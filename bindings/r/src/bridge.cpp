// Errors, devices and arrays, and the table of calls.
#include "bridge.hpp"

#include <R_ext/Visibility.h>

#include <cpp11/declarations.hpp>
#include <string>

namespace gamhal_r {
namespace {

using DevicePointer = cpp11::external_pointer<gamhal_device, gamhal_device_destroy>;

std::vector<std::int64_t> extents_of(SEXP array) {
  SEXP dim = Rf_getAttrib(array, R_DimSymbol);
  return dim == R_NilValue ? std::vector<std::int64_t>{Rf_xlength(array)} : indices_of(dim);
}

/// The device is not closed when R exits, since CUDA may have shut down by then.
SEXP wrap(gamhal_device* device) { return DevicePointer(device, true, false); }

template <auto function, class... Arguments>
SEXP guarded(Arguments... arguments) {
  BEGIN_CPP11
  return function(arguments...);
  END_CPP11
}

template <auto function, class... Arguments>
R_CallMethodDef entry(const char* name, SEXP (*)(Arguments...)) {
  // GCC lets any function pointer pass through this type.
  const auto untyped = reinterpret_cast<void (*)()>(&guarded<function, Arguments...>);
  return {name, reinterpret_cast<DL_FUNC>(untyped), sizeof...(Arguments)};
}

template <auto function>
R_CallMethodDef entry(const char* name) {
  return entry<function>(name, function);
}

}  // namespace

void check(gamhal_status status) {
  if (status == GAMHAL_OK) return;
  const std::string message = gamhal_last_message();
  auto error = sized<gamhal_error>();
  gamhal_last_error(&error);
  cpp11::package("gamhal")["signal_failure"](status, message, error.pivot, error.member);
}

gamhal_device* device_of(SEXP pointer) { return static_cast<gamhal_device*>(R_ExternalPtrAddr(pointer)); }

gamhal_view view_of(SEXP array) {
  auto extents = extents_of(array);
  extents.resize(3, 1);
  const bool integers = TYPEOF(array) == INTSXP;
  const void* data = integers ? static_cast<const void*>(cpp11::safe[INTEGER_RO](array)) : cpp11::safe[REAL_RO](array);
  const std::int64_t rows = extents[0], cols = extents[1];
  return {data, integers ? GAMHAL_I32 : GAMHAL_F64, GAMHAL_HOST, rows, cols, extents[2], 1, rows, rows * cols};
}

Output::Output(const std::vector<std::int64_t>& extents, SEXPTYPE type) {
  R_xlen_t length = 1;
  for (const std::int64_t extent : extents) length *= extent;
  array = cpp11::safe[Rf_allocVector](type, length);
  if (extents.size() > 1) {
    const cpp11::sexp dim = cpp11::as_sexp(std::vector<int>(extents.begin(), extents.end()));
    cpp11::safe[Rf_setAttrib](array, R_DimSymbol, dim);
  }
  view = view_of(array);
}

Output Output::like(SEXP other) { return Output(extents_of(other)); }

std::vector<std::int64_t> indices_of(SEXP integers) {
  const auto values = cpp11::as_cpp<std::vector<int>>(integers);
  return {values.begin(), values.end()};
}

SEXP open_reference() {
  gamhal_device* device = nullptr;
  check(gamhal_open_reference(&device));
  return wrap(device);
}

SEXP open_cuda(SEXP ordinal, SEXP threads) {
  auto options = sized<gamhal_cuda_options>();
  options.ordinal = cpp11::as_cpp<int>(ordinal);
  options.copy_threads = cpp11::as_cpp<int>(threads);
  gamhal_device* device = nullptr;
  check(gamhal_open_cuda(&options, &device));
  return wrap(device);
}

}  // namespace gamhal_r

extern "C" attribute_visible void R_init_gamhal(DllInfo* library) {
  using namespace gamhal_r;
  static const R_CallMethodDef calls[]{entry<open_reference>("c_open_reference"),
                                       entry<open_cuda>("c_open_cuda"),
                                       entry<bin>("c_bin"),
                                       entry<fit>("c_fit"),
                                       entry<pivoted_cholesky>("c_pivoted_cholesky"),
                                       entry<cholesky_solve>("c_cholesky_solve"),
                                       entry<refinement_solve>("c_refinement_solve"),
                                       entry<batched_cholesky>("c_batched_cholesky"),
                                       entry<batched_cholesky_solve>("c_batched_cholesky_solve"),
                                       entry<batched_qr>("c_batched_qr"),
                                       entry<least_squares>("c_least_squares"),
                                       {}};
  R_registerRoutines(library, nullptr, calls, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}
