/* The C ABI, in C99. Each function has the contract of the C++ call that it is named after; see docs/embedding.md.
 *
 * - A function returns GAMHAL_OK or an error code. None throws, aborts or prints.
 * - The caller owns every output. A view that is called optional may be NULL.
 * - Options may be NULL. Otherwise zero the struct and set `size` to its sizeof: a zero field means the default, so a
 *   program keeps working when later releases add fields.
 * - A device, with its plans, serves one thread at a time. Handles may be destroyed in any order, and NULL is ignored.
 */
#ifndef GAMHAL_GAMHAL_H
#define GAMHAL_GAMHAL_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

/* Such as "0.1.0". */
const char* gamhal_version(void);

/* ---- Errors */

typedef int32_t gamhal_status;
enum {
  GAMHAL_OK = 0,
  GAMHAL_INVALID_ARGUMENT = 1,
  GAMHAL_NOT_FINITE = 2,
  GAMHAL_NOT_POSITIVE_DEFINITE = 3,
  GAMHAL_RANK_DEFICIENT = 4,
  GAMHAL_NOT_CONVERGED = 5,
  GAMHAL_OUT_OF_MEMORY = 6,
  GAMHAL_DEVICE_UNAVAILABLE = 7,
  GAMHAL_DEVICE_LOST = 8,
  GAMHAL_BACKEND_FAILURE = 9
};

/* Indices count from 0, and are -1 where they do not apply. */
typedef struct gamhal_error {
  int64_t size;
  int64_t code;
  int64_t member; /* The failing member of a batch. */
  int64_t pivot;  /* The first failing pivot or column. */
  int64_t call;   /* From a plan's check: which of the calls since the previous check failed. */
  int64_t native; /* The status that CUDA or one of its libraries returned. */
} gamhal_error;

typedef struct gamhal_member_status {
  int64_t code;
  int64_t pivot;
} gamhal_member_status;

/* This thread's latest failure. The message is never NULL, and is overwritten by the next failure. */
const char* gamhal_last_message(void);
gamhal_status gamhal_last_error(gamhal_error* out);

/* ---- Devices */

typedef struct gamhal_device gamhal_device;

enum { GAMHAL_KERNELS_TUNED = 0, GAMHAL_KERNELS_VENDOR = 1 };

typedef struct gamhal_cuda_options {
  int64_t size;
  int64_t ordinal;
  int64_t has_stream; /* Whether to use `stream`. If not, the device makes its own. */
  uint64_t stream;    /* The caller's cudaStream_t, as an integer; 0 is the default stream. */
  int64_t kernels;
  int64_t copy_threads;
  int64_t has_cache_bytes;
  int64_t cache_bytes;
} gamhal_cuda_options;

/* Gives GAMHAL_DEVICE_UNAVAILABLE, with the reason and a count of 0, if CUDA cannot be used. */
gamhal_status gamhal_cuda_device_count(int64_t* out);
/* Like every function that makes a handle, these leave NULL in `out` when they fail. */
gamhal_status gamhal_open_cuda(const gamhal_cuda_options* options, gamhal_device** out);
gamhal_status gamhal_open_reference(gamhal_device** out); /* In libgamhal_reference. */
void gamhal_device_destroy(gamhal_device* device);

/* Valid as long as the device. */
const char* gamhal_device_name(const gamhal_device* device);
typedef struct gamhal_route {
  int64_t size;
  const char* family;
  int64_t kernels;
  const char* reason;
} gamhal_route;
/* DeviceInfo's routes. Their texts are valid as long as the device. */
int64_t gamhal_device_route_count(const gamhal_device* device);
gamhal_status gamhal_device_route(const gamhal_device* device, int64_t index, gamhal_route* out);
/* The cudaStream_t on which all work is queued. */
uint64_t gamhal_device_stream(const gamhal_device* device);
int64_t gamhal_device_cached_bytes(const gamhal_device* device);
gamhal_status gamhal_device_synchronize(gamhal_device* device);
gamhal_status gamhal_device_release_workspace(gamhal_device* device);

/* ---- Views and buffers */

enum { GAMHAL_F64 = 1, GAMHAL_F32 = 2, GAMHAL_U8 = 8, GAMHAL_U16 = 16, GAMHAL_I32 = 32 };
enum { GAMHAL_HOST = 1, GAMHAL_DEVICE = 2 };

/* Element (i, j) of member k is data[i * row_stride + j * col_stride + k * batch_stride]. An input is never written. */
typedef struct gamhal_view {
  const void* data;
  int32_t type;
  int32_t space;
  int64_t rows, cols, batch;
  int64_t row_stride, col_stride, batch_stride;
} gamhal_view;

/* One dense column-major matrix of doubles on the host. */
static inline gamhal_view gamhal_host_matrix(const double* data, int64_t rows, int64_t cols) {
  const gamhal_view view = {data, GAMHAL_F64, GAMHAL_HOST, rows, cols, 1, 1, rows, 0};
  return view;
}

/* Dense column-major device memory, with unspecified contents. Its view is valid as long as the buffer. */
typedef struct gamhal_buffer gamhal_buffer;
gamhal_status gamhal_buffer_create(gamhal_device* device, int32_t type, int64_t rows, int64_t cols, int64_t batch,
                                   gamhal_buffer** out);
const gamhal_view* gamhal_buffer_view(const gamhal_buffer* buffer);
void gamhal_buffer_destroy(gamhal_buffer* buffer);

gamhal_status gamhal_upload(gamhal_device* device, const gamhal_view* source, const gamhal_view* target);
gamhal_status gamhal_download(gamhal_device* device, const gamhal_view* source, const gamhal_view* target);

/* ---- One call: host views in and out, blocking. A failure leaves the outputs as they were. */

gamhal_status gamhal_cholesky_solve(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                    const gamhal_view* x, double* logdet);
gamhal_status gamhal_cholesky_solve_only(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                         const gamhal_view* x);
gamhal_status gamhal_cholesky_logdet(gamhal_device* device, const gamhal_view* a, double* logdet);
gamhal_status gamhal_cholesky_lower(gamhal_device* device, const gamhal_view* a, const gamhal_view* lower);

enum { GAMHAL_ROUTE_ONE_PRODUCT = 0, GAMHAL_ROUTE_SPLIT_PRODUCTS = 1, GAMHAL_ROUTE_SHIFTED = 2, GAMHAL_ROUTE_FP64 = 3 };
enum {
  GAMHAL_FALLBACK_NONE = 0,
  GAMHAL_FALLBACK_REQUESTED = 1,
  GAMHAL_FALLBACK_LOGDET_WANTED = 2,
  GAMHAL_FALLBACK_BREAKDOWN = 3,
  GAMHAL_FALLBACK_NEGATIVE_CURVATURE = 4,
  GAMHAL_FALLBACK_STALLED = 5,
  GAMHAL_FALLBACK_TOO_SLOW = 6,
  GAMHAL_FALLBACK_STEP_LIMIT = 7,
  GAMHAL_FALLBACK_NEARLY_SINGULAR = 8
};

typedef struct gamhal_refinement_options {
  int64_t size;
  double tolerance;
  int64_t max_steps;
  int64_t no_fallback;
  int64_t logdet;
  int64_t start; /* A route. */
} gamhal_refinement_options;

/* Optional. The caller sets `size`. */
typedef struct gamhal_refinement_report {
  int64_t size;
  int64_t route;
  int64_t fallback;
  int64_t steps;
  double backward_error;
  double relative_residual;
  int64_t has_logdet;
  double logdet;
} gamhal_refinement_report;

gamhal_status gamhal_iterative_refinement_cholesky_solve(gamhal_device* device, const gamhal_view* a,
                                                         const gamhal_view* b, const gamhal_view* x,
                                                         const gamhal_refinement_options* options,
                                                         gamhal_refinement_report* report);

enum { GAMHAL_ACCURACY_FULL = 0, GAMHAL_ACCURACY_FAST = 1 };

typedef struct gamhal_batch_options {
  int64_t size;
  int64_t accuracy;
} gamhal_batch_options;

/* These take either type. `logdet` (batch x 1) and `residual_norm` (r x 1 for each member) are optional, and F64.
 * Without `status`, one bad member fails the call. With it, which has room for the batch, the call succeeds and the
 * outputs of the bad members are NaN. */
gamhal_status gamhal_batched_cholesky(gamhal_device* device, const gamhal_view* a, const gamhal_view* lower,
                                      const gamhal_view* logdet, const gamhal_batch_options* options,
                                      gamhal_member_status* status);
gamhal_status gamhal_batched_cholesky_solve(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                            const gamhal_view* x, const gamhal_view* logdet,
                                            const gamhal_batch_options* options, gamhal_member_status* status);
gamhal_status gamhal_batched_qr(gamhal_device* device, const gamhal_view* a, const gamhal_view* qr,
                                const gamhal_view* tau, const gamhal_batch_options* options,
                                gamhal_member_status* status);
gamhal_status gamhal_least_squares(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                   const gamhal_view* x, const gamhal_view* residual_norm,
                                   const gamhal_batch_options* options, gamhal_member_status* status);

/* ---- FP4: device views, in U8 for codes and scales, and in U16 for the bits of fp16 and bf16. Each call only queues.
 */

enum { GAMHAL_NVFP4 = 0, GAMHAL_MXFP4 = 1 };
enum { GAMHAL_SCALES_PLAIN = 0, GAMHAL_SCALES_TILED = 1 };

typedef struct gamhal_fp4_view {
  gamhal_view codes, scales;
  int64_t layout;
} gamhal_fp4_view;

/* The per-tensor scales are optional, and F32. */
typedef struct gamhal_dual_gemm_options {
  int64_t size;
  const gamhal_view *a_scale, *b1_scale, *b2_scale;
} gamhal_dual_gemm_options;

gamhal_status gamhal_nvfp4_dual_gemm(gamhal_device* device, const gamhal_fp4_view* a, const gamhal_fp4_view* b1,
                                     const gamhal_fp4_view* b2, const gamhal_view* c,
                                     const gamhal_dual_gemm_options* options);
gamhal_status gamhal_mxfp4_gemm(gamhal_device* device, const gamhal_view* a, const gamhal_fp4_view* b,
                                const gamhal_view* c);
gamhal_status gamhal_mxfp4_quantize(gamhal_device* device, const gamhal_view* values, const gamhal_fp4_view* packed);
gamhal_status gamhal_fp4_dequantize(gamhal_device* device, int32_t format, const gamhal_fp4_view* packed,
                                    const gamhal_view* values);
gamhal_status gamhal_tiled_scale_bytes(int32_t format, int64_t rows, int64_t k, int64_t* out);
gamhal_status gamhal_tile_scales(gamhal_device* device, int32_t format, const gamhal_view* plain,
                                 const gamhal_view* tiled);
gamhal_status gamhal_untile_scales(gamhal_device* device, int32_t format, const gamhal_view* tiled,
                                   const gamhal_view* plain);

/* ---- Plans: each view may be on the device or on the host.
 *
 * With device views alone a call copies nothing, and leaves numerical failures to gamhal_plan_check. Host views are
 * copied. A call with an output on the host also waits, and ends with that check. */

typedef struct gamhal_plan gamhal_plan;

void gamhal_plan_destroy(gamhal_plan* plan);
/* Waits, and returns the first failure since the previous check. */
gamhal_status gamhal_plan_check(gamhal_plan* plan);
/* For a Cholesky, QR or pivoted QR plan. Waits. `count` must be the batch size. */
gamhal_status gamhal_plan_member_status(gamhal_plan* plan, gamhal_member_status* status, int64_t count);

gamhal_status gamhal_cholesky_plan_create(gamhal_device* device, int32_t type, int64_t n, int64_t batch,
                                          const gamhal_batch_options* options, gamhal_plan** out);
gamhal_status gamhal_cholesky_plan_factor(gamhal_plan* plan, const gamhal_view* a);
gamhal_status gamhal_cholesky_plan_factor_in_place(gamhal_plan* plan, const gamhal_view* a);
gamhal_status gamhal_cholesky_plan_solve(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* x);
gamhal_status gamhal_cholesky_plan_solve_lower(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* x,
                                               int32_t transpose);
gamhal_status gamhal_cholesky_plan_logdet(gamhal_plan* plan, const gamhal_view* logdet);
/* `logdet` is optional. */
gamhal_status gamhal_cholesky_plan_factor_and_solve(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* b,
                                                    const gamhal_view* x, const gamhal_view* logdet);
gamhal_status gamhal_cholesky_plan_lower(gamhal_plan* plan, const gamhal_view* lower);
gamhal_status gamhal_cholesky_plan_inverse(gamhal_plan* plan, const gamhal_view* inverse);
gamhal_status gamhal_cholesky_plan_reciprocal_condition(gamhal_plan* plan, const gamhal_view* out);

gamhal_status gamhal_refinement_plan_create(gamhal_device* device, int64_t n, gamhal_plan** out);
gamhal_status gamhal_refinement_plan_solve(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* b,
                                           const gamhal_view* x, const gamhal_refinement_options* options,
                                           gamhal_refinement_report* report);

gamhal_status gamhal_qr_plan_create(gamhal_device* device, int32_t type, int64_t m, int64_t n, int64_t batch,
                                    const gamhal_batch_options* options, gamhal_plan** out);
gamhal_status gamhal_qr_plan_factor(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* tau);
gamhal_status gamhal_qr_plan_apply_q(gamhal_plan* plan, const gamhal_view* qr, const gamhal_view* tau,
                                     const gamhal_view* c, int32_t transpose);
gamhal_status gamhal_qr_plan_form_q(gamhal_plan* plan, const gamhal_view* qr, const gamhal_view* tau,
                                    const gamhal_view* q);
/* `residual_norm` is optional. */
gamhal_status gamhal_qr_plan_least_squares(gamhal_plan* plan, const gamhal_view* qr, const gamhal_view* tau,
                                           const gamhal_view* b, const gamhal_view* x,
                                           const gamhal_view* residual_norm);

/* ---- Plans for fitting, all in F64 */

gamhal_status gamhal_model_matrix_plan_create(gamhal_device* device, int64_t max_rows, int64_t p, gamhal_plan** out);
/* `weights` is optional, and so are `response` and `xtwz` together. */
gamhal_status gamhal_model_matrix_plan_gram(gamhal_plan* plan, const gamhal_view* x, const gamhal_view* weights,
                                            const gamhal_view* response, const gamhal_view* xtwx,
                                            const gamhal_view* xtwz, int32_t accumulate);
gamhal_status gamhal_model_matrix_plan_multiply(gamhal_plan* plan, const gamhal_view* x, const gamhal_view* b,
                                                const gamhal_view* out);
/* `weights` is optional. */
gamhal_status gamhal_model_matrix_plan_multiply_transposed(gamhal_plan* plan, const gamhal_view* x,
                                                           const gamhal_view* r, const gamhal_view* out,
                                                           const gamhal_view* weights);
gamhal_status gamhal_model_matrix_plan_leverages(gamhal_plan* plan, const gamhal_view* x, const gamhal_view* inverse,
                                                 const gamhal_view* out);

typedef struct gamhal_bin_options {
  int64_t size;
  int64_t bins;
} gamhal_bin_options;

/* `columns` may be on the device or on the host. Makes two buffers, of F64 and of I32. `rounded` may be NULL. */
gamhal_status gamhal_bin(gamhal_device* device, const gamhal_view* columns, const gamhal_bin_options* options,
                         gamhal_buffer** values, gamhal_buffer** indices, int32_t* rounded);

/* These two grow as options do, so each element of an array has its `size`. All their views but `indices` are optional.
 * `table`, `reflector` and `constraint` are on the host, and the others on either side. */
typedef struct gamhal_marginal {
  int64_t size;
  const gamhal_view *indices, *table;
  int64_t levels;
  int64_t sum_to_zero;
} gamhal_marginal;

typedef struct gamhal_term {
  int64_t size;
  const char* name; /* May be NULL. */
  const gamhal_view* dense;
  const gamhal_marginal* marginals;
  int64_t marginal_count;
  const gamhal_view *multiplier, *reflector, *constraint;
} gamhal_term;

typedef struct gamhal_design_options {
  int64_t size;
  int64_t index_base;
  const int64_t* dropped;
  int64_t dropped_count;
  int64_t tridiagonal;
} gamhal_design_options;

typedef struct gamhal_term_range {
  int64_t first, count;
} gamhal_term_range;

/* A design is a plan. */
gamhal_status gamhal_design_create(gamhal_device* device, int64_t rows, const gamhal_term* terms, int64_t count,
                                   const gamhal_design_options* options, gamhal_plan** out);
/* Each output of these two may be NULL. The name is valid as long as the plan. */
gamhal_status gamhal_design_shape(gamhal_plan* plan, int64_t* rows, int64_t* cols, int64_t* terms);
gamhal_status gamhal_design_term(gamhal_plan* plan, int64_t term, const char** name, int64_t* first, int64_t* count);
/* `weights`, `off_diagonal` and `only` are optional, and so are `response` and `xtwz` together. */
gamhal_status gamhal_design_gram(gamhal_plan* plan, const gamhal_view* weights, const gamhal_view* response,
                                 const gamhal_view* xtwx, const gamhal_view* xtwz, int32_t accumulate,
                                 const gamhal_view* off_diagonal);
gamhal_status gamhal_design_multiply(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* out,
                                     const gamhal_term_range* only);
gamhal_status gamhal_design_multiply_transposed(gamhal_plan* plan, const gamhal_view* r, const gamhal_view* out,
                                                const gamhal_view* weights, const gamhal_view* off_diagonal);
gamhal_status gamhal_design_leverages(gamhal_plan* plan, const gamhal_view* inverse, const gamhal_view* out,
                                      const gamhal_term_range* only);

enum { GAMHAL_GAUSSIAN = 0, GAMHAL_BINOMIAL = 1, GAMHAL_POISSON = 2 };
enum {
  GAMHAL_GAMMA = 3,
  GAMHAL_INVERSE_GAUSSIAN = 4,
  GAMHAL_NEGATIVE_BINOMIAL = 5,
  GAMHAL_QUASI_BINOMIAL = 6,
  GAMHAL_QUASI_POISSON = 7,
  GAMHAL_TWEEDIE = 8
};
enum {
  GAMHAL_LINK_DEFAULT = 0,
  GAMHAL_LINK_IDENTITY = 1,
  GAMHAL_LINK_LOG = 2,
  GAMHAL_LINK_LOGIT = 3,
  GAMHAL_LINK_PROBIT = 4,
  GAMHAL_LINK_CLOGLOG = 5,
  GAMHAL_LINK_INVERSE = 6,
  GAMHAL_LINK_SQUARE_ROOT = 7,
  GAMHAL_LINK_INVERSE_SQUARE = 8
};

/* It grows as options do. A `theta` or `power` of zero is absent. */
typedef struct gamhal_family_spec {
  int64_t size;
  int64_t distribution, link;
  double theta, power;
} gamhal_family_spec;

/* All but `y` and `eta` are optional. The first four are inputs. It grows as options do. */
typedef struct gamhal_family_arguments {
  int64_t size;
  const gamhal_view *y, *eta, *prior_weights, *offset;
  const gamhal_view *weights, *response, *deviance, *mean, *weight_slopes;
} gamhal_family_arguments;

/* The further choices and outputs, which are all optional. */
typedef struct gamhal_family_extras {
  int64_t size;
  int64_t observed;
  double scale;
  const gamhal_view *scores, *mean_slopes, *start, *pearson, *skew, *saturated, *observations;
} gamhal_family_extras;

/* `family` is one of the first three distributions. */
gamhal_status gamhal_family_plan_create(gamhal_device* device, int32_t family, gamhal_plan** out);
gamhal_status gamhal_family_plan_create_from_spec(gamhal_device* device, const gamhal_family_spec* family,
                                                  gamhal_plan** out);
gamhal_status gamhal_family_plan_link(gamhal_plan* plan, int64_t* out);
gamhal_status gamhal_family_plan_evaluate(gamhal_plan* plan, const gamhal_family_arguments* arguments);
gamhal_status gamhal_family_plan_evaluate_with(gamhal_plan* plan, const gamhal_family_arguments* arguments,
                                               const gamhal_family_extras* extras);

gamhal_status gamhal_algebra_plan_create(gamhal_device* device, gamhal_plan** out);
gamhal_status gamhal_algebra_plan_multiply(gamhal_plan* plan, double alpha, const gamhal_view* a, const gamhal_view* b,
                                           const gamhal_view* out, int32_t accumulate);
/* `a`, `b` and `c` are optional in the first of these, and `b` in the second. */
gamhal_status gamhal_algebra_plan_combine(gamhal_plan* plan, double alpha, const gamhal_view* a, const gamhal_view* b,
                                          double beta, const gamhal_view* c, const gamhal_view* out, int32_t root);
gamhal_status gamhal_algebra_plan_dots(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* b,
                                       const gamhal_view* out);

typedef struct gamhal_penalty_block {
  int64_t first;
  gamhal_view matrix; /* On the host. */
} gamhal_penalty_block;

gamhal_status gamhal_penalty_plan_create(gamhal_device* device, int64_t p, const gamhal_penalty_block* blocks,
                                         int64_t count, gamhal_plan** out);

/* The same for blocks that may be diagonal. Give one of the two views, on the host. Each element has its `size`. */
typedef struct gamhal_penalty {
  int64_t size;
  int64_t first;
  const gamhal_view *matrix, *diagonal;
} gamhal_penalty;

gamhal_status gamhal_penalty_plan_create_with_diagonals(gamhal_device* device, int64_t p, const gamhal_penalty* blocks,
                                                        int64_t count, gamhal_plan** out);

gamhal_status gamhal_penalty_plan_hessian(gamhal_plan* plan, const gamhal_view* xtwx, const gamhal_view* lambda,
                                          const gamhal_view* out);
gamhal_status gamhal_penalty_plan_traces(gamhal_plan* plan, const gamhal_view* inverse, const gamhal_view* out);
gamhal_status gamhal_penalty_plan_edf(gamhal_plan* plan, const gamhal_view* inverse, const gamhal_view* xtwx,
                                      const gamhal_view* out);

typedef struct gamhal_damping_options {
  int64_t size;
  double first, growth, most;
} gamhal_damping_options;

gamhal_status gamhal_damped_cholesky_plan_create(gamhal_device* device, int64_t n,
                                                 const gamhal_damping_options* options, gamhal_plan** out);
/* `damped_logdet` may be NULL, but `damping` may not. */
gamhal_status gamhal_damped_cholesky_plan_factor(gamhal_plan* plan, const gamhal_view* a, double* damping,
                                                 double* damped_logdet);
gamhal_status gamhal_damped_cholesky_plan_solve(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* x);

typedef struct gamhal_pivoting_options {
  int64_t size;
  int64_t has_tolerance;
  double tolerance;
} gamhal_pivoting_options;

gamhal_status gamhal_pivoted_cholesky_plan_create(gamhal_device* device, int64_t n,
                                                  const gamhal_pivoting_options* options, gamhal_plan** out);
/* `lower` is optional, and so is `permutation`, which has room for n. */
gamhal_status gamhal_pivoted_cholesky_plan_factor(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* lower,
                                                  int64_t* rank, int64_t* permutation);
gamhal_status gamhal_pivoted_cholesky_plan_solve(gamhal_plan* plan, const gamhal_view* b, const gamhal_view* x);
gamhal_status gamhal_pivoted_cholesky_plan_logdet(gamhal_plan* plan, double* logdet);
gamhal_status gamhal_pivoted_cholesky_plan_inverse(gamhal_plan* plan, const gamhal_view* inverse);

/* ---- Pivoted QR, in either type */

enum { GAMHAL_SOLUTION_BASIC = 0, GAMHAL_SOLUTION_MINIMUM_NORM = 1 };

typedef struct gamhal_pivoted_qr_options {
  int64_t size;
  int64_t solution;
  int64_t has_tolerance;
  double tolerance;
} gamhal_pivoted_qr_options;

/* As gamhal_least_squares. `rank` and `permutation` are optional, and have room for 1 and n for each member. */
gamhal_status gamhal_pivoted_least_squares(gamhal_device* device, const gamhal_view* a, const gamhal_view* b,
                                           const gamhal_view* x, const gamhal_view* residual_norm, int64_t* rank,
                                           int64_t* permutation, const gamhal_pivoted_qr_options* options,
                                           gamhal_member_status* status);

gamhal_status gamhal_pivoted_qr_plan_create(gamhal_device* device, int32_t type, int64_t m, int64_t n, int64_t batch,
                                            const gamhal_pivoted_qr_options* options, gamhal_plan** out);
/* `upper` is optional. */
gamhal_status gamhal_pivoted_qr_plan_factor(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* upper);
/* `residual_norm` is optional. */
gamhal_status gamhal_pivoted_qr_plan_least_squares(gamhal_plan* plan, const gamhal_view* qr, const gamhal_view* b,
                                                   const gamhal_view* x, const gamhal_view* residual_norm);
/* Waits. `rank` and `permutation` are as above. */
gamhal_status gamhal_pivoted_qr_plan_pivoting(gamhal_plan* plan, int64_t* rank, int64_t* permutation);

/* ---- The symmetric eigenproblem, in F64. `vectors` is NULL with `values_only`, and only then. */

typedef struct gamhal_symmetric_eigen_options {
  int64_t size;
  int64_t values_only;
} gamhal_symmetric_eigen_options;

gamhal_status gamhal_symmetric_eigen(gamhal_device* device, const gamhal_view* a, const gamhal_view* values,
                                     const gamhal_view* vectors, const gamhal_symmetric_eigen_options* options);

gamhal_status gamhal_symmetric_eigen_plan_create(gamhal_device* device, int64_t n,
                                                 const gamhal_symmetric_eigen_options* options, gamhal_plan** out);
gamhal_status gamhal_symmetric_eigen_plan_decompose(gamhal_plan* plan, const gamhal_view* a, const gamhal_view* values,
                                                    const gamhal_view* vectors);

/* ---- A whole REML fit. The structs grow as options do. Views of rows may be on the host or on the device. */

typedef struct gamhal_fit_penalty {
  int64_t size;
  const char* name; /* May be NULL. */
  int64_t first;
  const gamhal_view* matrix; /* On the host. */
  int64_t rank;
  int64_t has_lambda;
  double lambda;
  double start;
  int64_t has_shares;
  int64_t shares;
} gamhal_fit_penalty;

typedef struct gamhal_fit_progress {
  int64_t size;
  int64_t iteration;
  double score, gradient;
} gamhal_fit_progress;

enum { GAMHAL_REML = 0, GAMHAL_FAST_REML = 1 };

typedef struct gamhal_fit_options {
  int64_t size;
  const gamhal_family_spec* family; /* NULL is Gaussian. */
  int64_t method;
  double gamma, scale;
  const double* start;
  int64_t start_count;
  double rho;
  const int64_t* series_starts;
  int64_t series_count;
  int64_t max_iterations;
  /* Each is given `context`, and returns 0 to go on. Neither may leave by longjmp. */
  int32_t (*progress)(void* context, const gamhal_fit_progress* progress);
  int32_t (*sum)(void* context, double* values, int64_t count);
  void* context;
  int64_t process;
} gamhal_fit_options;

/* The pointers in these two are valid as long as the gamhal_fitted. */
typedef struct gamhal_fit_summary {
  int64_t size;
  double scale, theta, score, deviance;
  int64_t observations, iterations, steps, warnings;
  const int64_t* dropped;
  int64_t dropped_count;
  const double* hessian;
  int64_t hessian_count; /* m * m. */
} gamhal_fit_summary;

enum { GAMHAL_WARNING_DROPPED_COLUMNS = 0, GAMHAL_WARNING_INFINITE_COEFFICIENTS = 1, GAMHAL_WARNING_NO_RESIDUAL = 2 };

typedef struct gamhal_fit_warning {
  int64_t size;
  int64_t kind;
  const char* message;
  const int64_t* columns;
  int64_t column_count;
} gamhal_fit_warning;

enum {
  GAMHAL_FIT_COEFFICIENTS = 0,
  GAMHAL_FIT_LAMBDA = 1,
  GAMHAL_FIT_EDF = 2,
  GAMHAL_FIT_TEST_EDF = 3,
  GAMHAL_FIT_COVARIANCE = 4,
  GAMHAL_FIT_CORRECTED_COVARIANCE = 5,
  GAMHAL_FIT_FREQUENTIST_COVARIANCE = 6,
  GAMHAL_FIT_GRAM = 7,
  GAMHAL_FIT_LINEAR_PREDICTOR = 8,
  GAMHAL_FIT_WEIGHTS = 9
};

typedef struct gamhal_predict_options {
  int64_t size;
  const gamhal_view* offset;
  int64_t response, corrected;
  const gamhal_term_range* only;
} gamhal_predict_options;

typedef struct gamhal_fitted gamhal_fitted;

/* `prior_weights` and `offset` are optional. */
gamhal_status gamhal_fit(gamhal_plan* design, const gamhal_view* y, const gamhal_view* prior_weights,
                         const gamhal_view* offset, const gamhal_fit_penalty* penalties, int64_t count,
                         const gamhal_fit_options* options, gamhal_fitted** out);
void gamhal_fitted_destroy(gamhal_fitted* fitted);
gamhal_status gamhal_fitted_summary(gamhal_fitted* fitted, gamhal_fit_summary* out);
gamhal_status gamhal_fitted_warning(gamhal_fitted* fitted, int64_t index, gamhal_fit_warning* out);
/* Copies a GAMHAL_FIT_ part to a view on either side. A vector is one column. */
gamhal_status gamhal_fitted_get(gamhal_fitted* fitted, int32_t part, const gamhal_view* out);
/* `standard_errors` is optional. */
gamhal_status gamhal_predict(gamhal_plan* design, gamhal_fitted* fitted, const gamhal_predict_options* options,
                             const gamhal_view* values, const gamhal_view* standard_errors);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop
/* NOLINTEND(modernize-*) */

#endif
