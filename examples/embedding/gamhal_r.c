/* The glue that newton.R loads: a device is an external pointer, and a failure is an R error. */
#define R_NO_REMAP
#include <Rinternals.h>
#include <gamhal/gamhal.h>

static void check(gamhal_status status) {
  if (status != GAMHAL_OK) Rf_error("%s", gamhal_last_message());
}

static void destroy(SEXP pointer) {
  gamhal_device_destroy(R_ExternalPtrAddr(pointer));
  R_ClearExternalPtr(pointer);
}

static gamhal_view view_of(SEXP matrix) {
  if (!Rf_isReal(matrix)) Rf_error("gamhal takes matrices and vectors of doubles");
  return gamhal_host_matrix(REAL(matrix), Rf_nrows(matrix), Rf_ncols(matrix));
}

SEXP open_device(SEXP reference) {
  SEXP pointer = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizerEx(pointer, destroy, TRUE);
  gamhal_device* device = NULL;
  check(Rf_asLogical(reference) ? gamhal_open_reference(&device) : gamhal_open_cuda(NULL, &device));
  R_SetExternalPtrAddr(pointer, device);
  UNPROTECT(1);
  return pointer;
}

SEXP device_name(SEXP device) { return Rf_mkString(gamhal_device_name(R_ExternalPtrAddr(device))); }

SEXP solve_only(SEXP device, SEXP a, SEXP b) {
  SEXP x = PROTECT(Rf_duplicate(b));
  const gamhal_view views[] = {view_of(a), view_of(b), view_of(x)};
  check(gamhal_cholesky_solve_only(R_ExternalPtrAddr(device), &views[0], &views[1], &views[2]));
  UNPROTECT(1);
  return x;
}
