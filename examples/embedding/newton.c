/* Newton's method from C, for the minimum of f(x) = sum exp(x_i) + x'Sx / 2 - c'x, with S = tridiag(-1, 2, -1).
 *
 *   cc -std=c99 newton.c $(pkg-config --cflags --libs gamhal-reference) -lm
 */
#include <gamhal/gamhal.h>
#include <math.h>
#include <stdio.h>

enum { p = 4 };

static gamhal_status minimize(gamhal_device* device, double x[p]) {
  double gradient[p];
  double hessian[p * p] = {0}; /* Column-major. Only the lower triangle is read. */
  double step[p];
  const gamhal_view a = gamhal_host_matrix(hessian, p, p);
  const gamhal_view b = gamhal_host_matrix(gradient, p, 1);
  const gamhal_view out = gamhal_host_matrix(step, p, 1);
  for (int steps = 0; steps < 10; ++steps) {
    for (int i = 0; i < p; ++i) {
      const double c = exp(1) + (i == 0 || i == p - 1); /* So that the minimum is at x = 1. */
      gradient[i] = exp(x[i]) + 2 * x[i] - (i > 0 ? x[i - 1] : 0) - (i < p - 1 ? x[i + 1] : 0) - c;
      hessian[i + i * p] = exp(x[i]) + 2;
      if (i < p - 1) hessian[i + 1 + i * p] = -1;
    }
    const gamhal_status status = gamhal_cholesky_solve_only(device, &a, &b, &out);
    if (status != GAMHAL_OK) return status;
    for (int i = 0; i < p; ++i) x[i] -= step[i];
  }
  return GAMHAL_OK;
}

int main(void) {
  gamhal_device* device = NULL;
  double x[p] = {0};
  gamhal_status status = gamhal_open_cuda(NULL, &device);
  if (status == GAMHAL_DEVICE_UNAVAILABLE) {
    fprintf(stderr, "running on the reference: %s\n", gamhal_last_message());
    status = gamhal_open_reference(&device);
  }
  if (status == GAMHAL_OK) status = minimize(device, x);
  if (status == GAMHAL_OK) {
    printf("%s: x = %.12f %.12f %.12f %.12f\n", gamhal_device_name(device), x[0], x[1], x[2], x[3]);
  } else {
    fprintf(stderr, "%s\n", gamhal_last_message());
  }
  gamhal_device_destroy(device);
  return status != GAMHAL_OK;
}
