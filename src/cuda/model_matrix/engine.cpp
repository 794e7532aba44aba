// The products with a model matrix: by the tensor-core kernels, or by cuBLAS on one chunk of rows at a time.
#include <algorithm>

#include "cuda/model_matrix/kernels/gram.hpp"
#include "cuda/model_matrix/kernels/leverage.hpp"
#include "cuda/model_matrix/kernels/shape.hpp"
#include "cuda/model_matrix/kernels/thin_products.hpp"
#include "cuda/model_matrix/route.hpp"
#include "cuda/primitives/copy.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/blas.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/model_matrix.hpp"

namespace gamhal::cuda {
namespace {

using Input = DeviceView<const double>;
using Output = DeviceView<double>;

constexpr StatusWord not_finite = status_word::result_failure(Errc::not_finite);

class Engine final : public LoggingEngine<hal::ModelMatrixEngine> {
 public:
  Engine(const std::shared_ptr<Context>& context, const FailureLog& log, const ModelMatrixRoute& route,
         Buffer<double> workspace, Buffer<int> pace)
      : LoggingEngine(context, log), route_(route), workspace_(std::move(workspace)), pace_(std::move(pace)) {}

  Result<> gram(hal::CallId call, Input x, const GramArguments& work) override {
    GAMHAL_TRY(const auto scope, context().enter());
    const Reporter reporter = log().reporter(call);
    if (!route_.tuned) return vendor_gram(reporter, x, work);
    const GramJob job{x,
                      work.weights,
                      work.response,
                      work.xtwx,
                      work.xtwz,
                      work.accumulate,
                      route_.gram_splits,
                      workspace_.get(),
                      x.rows >= route_.paced_rows ? pace_.get() : nullptr,
                      context().gpu().multiprocessors,
                      route_.loader_warps,
                      reporter};
    return checked(form_gram(context().stream(), job), "the Gram kernel");
  }

  Result<> multiply(hal::CallId call, Input a, Input weights, Input b, Output out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    const Reporter reporter = log().reporter(call);
    if (weights.empty() && b.cols > route_.most_thin_columns) return multiply_wide(reporter, a, b, out);
    for (Index first = 0; first < b.cols; first += thin_product::width) {
      const Index cols = std::min(Index{thin_product::width}, b.cols - first);
      GAMHAL_TRY(thin({a, weights, b.block(0, first, b.rows, cols), out.block(0, first, out.rows, cols), false,
                       workspace_.get(), reporter}));
    }
    return ok();
  }

  Result<> leverages(hal::CallId call, Input x, Input inverse, Output out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    const Reporter reporter = log().reporter(call);
    if (!route_.tuned) return vendor_leverages(reporter, x, inverse, out);
    const LeverageJob job{x,       inverse, out, workspace_.get(), context().gpu().multiprocessors, route_.deep_ring,
                          reporter};
    return checked(form_leverages(context().stream(), job), "the leverage kernel");
  }

 private:
  Result<> multiply_wide(const Reporter& reporter, Input a, Input b, Output out) {
    const Index elements = out.rows * out.cols;
    const Index count = std::min(route_.workspace_elements / elements, a.cols / longest_run);
    if (count <= 1) {
      GAMHAL_TRY(add_runs(a, b, 0, out));
      return copy({.source = out, .if_not_finite = not_finite, .reporter = reporter});
    }
    const Output parts = Output::col_major(workspace_.get(), out.rows, out.cols).batched(count, elements);
    GAMHAL_TRY(add_runs(a, b, 0, parts));
    return gather({parts, out, false, false, reporter});
  }

  Result<> vendor_gram(const Reporter& reporter, Input x, const GramArguments& work) {
    const Output parts =
        square(x.cols).batched(std::min(route_.squares, ceil_div(x.rows, longest_run)), x.cols * x.cols);
    GAMHAL_TRY(context().fill_bytes(parts.data, parts.batch * parts.batch_stride));
    for (Index first = 0; first < x.rows; first += route_.chunk_rows) {
      const Input rows = x.block(first, 0, std::min(route_.chunk_rows, x.rows - first), x.cols);
      Input weighted = rows;
      if (!work.weights.empty()) {
        GAMHAL_TRY(scale_rows(rows, work.weights.block(first, 0, rows.rows, 1), chunk_like(rows)));
        weighted = chunk_like(rows);
      }
      GAMHAL_TRY(route_.symmetric_product ? add_symmetric_runs(weighted, rows, parts)
                                          : add_runs(weighted.transposed(), rows, 1, parts));
    }
    GAMHAL_TRY(gather({parts, work.xtwx, true, work.accumulate, reporter}));
    if (work.xtwz.empty()) return ok();
    return thin({x.transposed(), work.weights, work.response, work.xtwz, work.accumulate, workspace_.get(), reporter});
  }

  Result<> vendor_leverages(const Reporter& reporter, Input x, Input inverse, Output out) {
    const Output m = square(x.cols);
    GAMHAL_TRY(copy({.source = inverse, .target = m, .region = Region::lower}));
    GAMHAL_TRY(copy({.source = inverse, .target = m.transposed(), .region = Region::lower}));
    for (Index first = 0; first < x.rows; first += route_.chunk_rows) {
      const Input rows = x.block(first, 0, std::min(route_.chunk_rows, x.rows - first), x.cols);
      GAMHAL_TRY(gemm(rows, m, 0, chunk_like(rows)));
      GAMHAL_TRY(
          checked(dot_rows(context().stream(), rows, chunk_like(rows), out.block(first, 0, rows.rows, 1), reporter),
                  "the row products"));
    }
    return ok();
  }

  /// Shares A B among the members of `parts`, a run of terms at a time. The first runs are added to beta times them.
  Result<> add_runs(Input a, Input b, double beta, Output parts) const {
    for (Index first = 0; first < a.cols;) {
      const Index terms = std::min(longest_run, a.cols - first);
      const Index runs = std::min(parts.batch, (a.cols - first) / terms);
      GAMHAL_TRY(gemm(a.block(0, first, a.rows, terms).batched(runs, terms * a.col_stride),
                      b.block(first, 0, terms, b.cols).batched(runs, terms * b.row_stride), first == 0 ? beta : 1,
                      parts.members(0, runs)));
      first += runs * terms;
    }
    return ok();
  }

  /// Adds the lower triangle of AᵀB likewise.
  Result<> add_symmetric_runs(Input a, Input b, Output parts) const {
    for (Index first = 0; first < a.rows; first += longest_run) {
      const Index terms = std::min(longest_run, a.rows - first);
      GAMHAL_TRY(syrkx(a.block(first, 0, terms, a.cols), b.block(first, 0, terms, b.cols),
                       parts.member(first / longest_run % parts.batch)));
    }
    return ok();
  }

  Result<> gather(const PartsJob& job) const {
    return checked(add_parts(context().stream(), job), "adding partial products");
  }

  /// The vendor route's workspace is some squares, and then a chunk with the layout of X.
  [[nodiscard]] Output square(Index p) const { return Output::col_major(workspace_.get(), p, p); }
  [[nodiscard]] Output chunk_like(Input rows) const {
    double* data = workspace_.get() + round_up(route_.squares * rows.cols * rows.cols, warp_size);
    return rows.row_stride == 1 ? Output::col_major(data, rows.rows, rows.cols)
                                : Output::row_major(data, rows.rows, rows.cols);
  }

  Result<> copy(const CopyJob<double>& job) const {
    return checked(copy_matrix(context().stream(), job), "copying a matrix");
  }
  Result<> thin(const ThinProductJob& job) const {
    return checked(multiply_thin(context().stream(), job), "the product with X");
  }

  /// C = A B + beta C.
  Result<> gemm(Input a, Input b, double beta, Output c) const {
    return multiply_with_blas<double, double>(context(), {.a = a, .b = b, .c = c, .beta = beta});
  }

  /// The lower triangle of C += AᵀB, where A and B are both column-major or both row-major.
  Result<> syrkx(Input a, Input b, Output c) const {
    const double one = 1;
    const auto operation = a.row_stride == 1 ? CUBLAS_OP_T : CUBLAS_OP_N;
    return call_vendor<double>(context(), GAMHAL_VENDOR(cublasDsyrkx_64), CUBLAS_FILL_MODE_LOWER, operation, a.cols,
                               a.rows, &one, a.data, leading_of(a), b.data, leading_of(b), &one, c.data, c.col_stride);
  }

  /// A row-major matrix is its transpose to cuBLAS, and is scaled from the right.
  Result<> scale_rows(Input a, Input weights, Output out) const {
    const bool down = a.row_stride == 1;
    return call_vendor<double>(context(), GAMHAL_VENDOR(cublasDdgmm_64), down ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
                               down ? a.rows : a.cols, down ? a.cols : a.rows, a.data, leading_of(a), weights.data,
                               weights.row_stride, out.data, down ? a.rows : a.cols);
  }

  ModelMatrixRoute route_;
  Buffer<double> workspace_;
  Buffer<int> pace_;
};

}  // namespace

hal::Made<hal::ModelMatrixEngine> Backend::make_model_matrix(Index max_rows, Index p) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const auto log, FailureLog::create_single(context_));
  const ModelMatrixRoute route = choose_model_matrix_route(context_->gpu(), max_rows, p);
  GAMHAL_TRY(auto workspace, context_->allocate<double>(route.workspace_elements));
  Buffer<int> pace;
  if (route.tuned) {
    GAMHAL_TRY(pace, context_->allocate<int>(gram::pace_words(p, route.gram_splits, context_->gpu().multiprocessors)));
  } else {
    GAMHAL_TRY(context_->blas());
  }
  return std::make_unique<Engine>(context_, log, route, std::move(workspace), std::move(pace));
}

}  // namespace gamhal::cuda
