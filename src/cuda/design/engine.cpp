// The CUDA engine of Design: the products with the raw columns, between those with the constraints.
#include <numeric>

#include "cuda/design/kernels/constraints.hpp"
#include "cuda/design/program.hpp"
#include "cuda/primitives/copy.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/arguments.hpp"
#include "hal/model_matrix.hpp"

namespace gamhal::cuda {
namespace {

using namespace design;
using Input = DeviceView<const double>;
using Output = DeviceView<double>;

/// Z or its transpose: `rows` rows, and then the hidden ones.
struct SparseMap {
  SparseRows all{};
  Index rows = 0;
};

Result<SparseMap> store_map(Storage& storage, const hal::Constraints& z, bool transposed) {
  SparseMap map{.rows = transposed ? z.cols : z.raw};
  std::vector<Index> starts(static_cast<std::size_t>(map.rows + z.hidden + 1));
  for (const auto& entry : z.entries) ++starts[(transposed ? entry.col : entry.row) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  GAMHAL_TRY(map.all.starts, storage.put(starts));
  std::vector<SparseRows::Entry> entries(z.entries.size());
  for (const auto& [row, col, value] : z.entries)
    entries[starts[transposed ? col : row]++] = {transposed ? row : col, value};
  GAMHAL_TRY(map.all.entries, storage.put(entries));
  return map;
}

class Engine final : public LoggingEngine<hal::DesignEngine> {
 public:
  Engine(const std::shared_ptr<Context>& context, const FailureLog& log)
      : LoggingEngine(context, log), storage_(*context) {}

  Result<> load(hal::Backend& backend, const hal::CheckedDesign& design) {
    const hal::Constraints& z = design.constraints;
    hidden_rows_ = z.hidden;
    GAMHAL_TRY(raw_, storage_.allocate<double>(z.raw * z.raw));
    GAMHAL_TRY(hidden_, storage_.allocate<double>(z.hidden * std::max(z.raw, z.cols)));
    GAMHAL_TRY(expand_, store_map(storage_, z, false));
    GAMHAL_TRY(constrain_, store_map(storage_, z, true));
    const bool plain = !design.tridiagonal && std::ranges::all_of(design.terms, is_plain);
    GAMHAL_TRY(plain ? load_dense(backend, design) : load_programs(design));
    GAMHAL_TRY(storage_.flush());

    Index elements = z.raw * z.cols;  // For half of a product with the constraints.
    for (const Program* program : {&gram_, &neighbours_, &transposed_, &multiply_, &leverages_}) {
      elements = std::max(elements, program->workspace_elements);
    }
    GAMHAL_TRY(workspace_, storage_.allocate<double>(elements));
    return context().synchronize();
  }

  Result<> gram(hal::CallId id, const hal::RowWeights& w, Output out, bool accumulate) override {
    GAMHAL_TRY(const auto scope, context().enter());
    Call call = start(id, expand_.rows);
    if (dense_) {
      GAMHAL_TRY(dense_->gram(id, x_, {.weights = w.diagonal, .xtwx = call.raw}));
    } else {
      GAMHAL_TRY(context().fill_bytes(raw_, call.raw.rows * call.raw.cols));
      call.diagonal = w.diagonal;
      GAMHAL_TRY(gram_.run(call));
      call.diagonal = w.off_diagonal;
      GAMHAL_TRY(w.off_diagonal.empty() ? ok() : neighbours_.run(call));
    }
    return apply_twice(call, constrain_, call.raw, {0, call.raw.rows}, out, accumulate);
  }

  Result<> multiply_transposed(hal::CallId id, const hal::RowWeights& w, Input r, Output out,
                               bool accumulate) override {
    GAMHAL_TRY(const auto scope, context().enter());
    Call call = start(id, 1);
    call.diagonal = w.diagonal;
    call.off_diagonal = w.off_diagonal;
    for (Index j = 0; j < r.cols; ++j) {
      call.z = column(r, j);
      if (dense_) {
        GAMHAL_TRY(dense_->multiply(id, hal::canonical(x_.transposed()), w.diagonal, call.z, call.raw));
      } else {
        GAMHAL_TRY(context().fill_bytes(raw_, call.raw.rows));
        GAMHAL_TRY(transposed_.run(call));
      }
      GAMHAL_TRY(
          apply(call, constrain_, {.in = call.raw, .out = column(out, j), .end = call.raw.rows, .adds = accumulate}));
    }
    return ok();
  }

  Result<> multiply(hal::CallId id, Input b, hal::ColumnRange only, Output out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    Call call = start(id, 1);
    for (Index j = 0; j < b.cols; ++j) {
      call.rows = column(out, j);
      GAMHAL_TRY(apply(call, expand_, {.in = column(b, j), .out = call.raw, .first = only.first, .end = only.end}));
      GAMHAL_TRY(dense_ ? dense_->multiply(id, x_, {}, call.raw, call.rows) : multiply_.run(call));
    }
    return dense_ ? check_finite(call, out) : ok();
  }

  Result<> leverages(hal::CallId id, Input inverse, hal::ColumnRange only, Output out) override {
    GAMHAL_TRY(const auto scope, context().enter());
    Call call = start(id, expand_.rows);
    call.rows = out;
    GAMHAL_TRY(apply_twice(call, expand_, inverse, only, call.raw, false));
    if (!dense_) return leverages_.run(call);
    GAMHAL_TRY(dense_->leverages(id, x_, call.raw, out));
    return check_finite(call, out);
  }

 private:
  /// Nothing but dense columns go to the engine of ModelMatrixPlan. Its record of failures is never read.
  Result<> load_dense(hal::Backend& backend, const hal::CheckedDesign& design) {
    const Index leading = round_up(design.rows, warp_size);
    GAMHAL_TRY(double* data, storage_.allocate<double>(leading * expand_.rows));
    const auto x = hal::canonical(Output::col_major(data, design.rows, expand_.rows, leading));
    GAMHAL_TRY(copy_side_by_side(context(), design.terms, x));
    x_ = x;
    GAMHAL_TRY(dense_, backend.make_model_matrix(x.rows, x.cols));
    return ok();
  }

  Result<> load_programs(const hal::CheckedDesign& design) {
    GAMHAL_TRY(const Terms terms, store_terms(storage_, design));
    GAMHAL_TRY(compile_diagonal(terms));
    if (design.tridiagonal && design.rows > 1) {
      const Neighbours both = neighbours_of(terms);
      GAMHAL_TRY(auto orders, RowOrders::create(storage_, both.terms));
      GAMHAL_TRY(neighbours_, compile_forward(orders, choose_route(both.terms.rows, orders.shapes(), both.pairs)));
    }
    GAMHAL_TRY(weights_, storage_.allocate<double>(design.rows));
    return ok();
  }

  Result<> compile_diagonal(const Terms& terms) {
    GAMHAL_TRY(auto orders, RowOrders::create(storage_, terms));
    const Route pairs = choose_route(terms.rows, orders.shapes(), terms.pairs());
    const Route singles = choose_route(terms.rows, orders.shapes(), terms.singles());
    GAMHAL_TRY(gram_, compile_forward(orders, pairs));
    GAMHAL_TRY(leverages_, compile_backward(orders, pairs));
    GAMHAL_TRY(transposed_, compile_forward(orders, singles));
    GAMHAL_TRY(multiply_, compile_backward(orders, singles));
    return ok();
  }

  template <class T>
  static DeviceView<T> column(DeviceView<T> view, Index j) {
    return hal::canonical(view.block(0, j, view.rows, 1));
  }

  [[nodiscard]] Call start(hal::CallId id, Index raw_cols) const {
    return {.stream = context().stream(),
            .multiprocessors = context().gpu().multiprocessors,
            .workspace = workspace_,
            .weights = weights_,
            .raw = Output::col_major(raw_, expand_.rows, raw_cols),
            .reporter = log().reporter(id)};
  }

  /// Completes and runs a product with a map: first its hidden rows, which the others use.
  Result<> apply(const Call& call, const SparseMap& map, SparseJob job) const {
    job.a = map.all;
    job.reporter = call.reporter;
    if (hidden_rows_ > 0) {
      SparseJob hidden = job;
      hidden.a.starts += map.rows;
      hidden.out = Output::row_major(hidden_, hidden_rows_, job.out.cols);
      hidden.symmetric_out = hidden.adds = false;
      GAMHAL_TRY(checked(multiply_sparse(call.stream, hidden), "applying the constraints"));
      job.hidden = hidden.out;
    }
    return checked(multiply_sparse(call.stream, job), "applying the constraints");
  }

  /// out = A M Aᵀ, for the map A and a symmetric M.
  Result<> apply_twice(const Call& call, const SparseMap& map, Input m, hal::ColumnRange only, Output out,
                       bool adds) const {
    const Output half = Output::row_major(workspace_, map.rows, m.cols);
    GAMHAL_TRY(apply(call, map, {.in = m, .out = half, .first = only.first, .end = only.end, .symmetric_in = true}));
    return apply(call, map, {.in = half.transposed(), .out = out, .end = m.cols, .symmetric_out = true, .adds = adds});
  }

  static Result<> check_finite(const Call& call, Input result) {
    const CopyJob<double> scan{
        .source = result, .if_not_finite = status_word::result_failure(Errc::not_finite), .reporter = call.reporter};
    return checked(copy_matrix(call.stream, scan), "checking the result");
  }

  Storage storage_;
  SparseMap expand_;     ///< From coefficients to raw ones.
  SparseMap constrain_;  ///< Its transpose.
  Index hidden_rows_ = 0;
  double* raw_ = nullptr;
  double* hidden_ = nullptr;
  double* workspace_ = nullptr;
  double* weights_ = nullptr;
  Program gram_, neighbours_, transposed_, multiply_, leverages_;
  Input x_;
  std::unique_ptr<hal::ModelMatrixEngine> dense_;
};

}  // namespace

hal::Made<hal::DesignEngine> Backend::make_design(const hal::CheckedDesign& design) {
  if (!context_->gpu().runs(KernelFamily::design)) {
    const KernelRoute& route = info().routes.at(static_cast<std::size_t>(KernelFamily::design));
    return Error{.code = Errc::device_unavailable, .detail = "a Design has only gamhal's kernels, and " + route.reason};
  }
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(const auto log, FailureLog::create_single(context_));
  auto engine = std::make_unique<Engine>(context_, log);
  GAMHAL_TRY(engine->load(*this, design));
  return std::unique_ptr<hal::DesignEngine>(std::move(engine));
}

}  // namespace gamhal::cuda
