// cuSOLVER has no pivoted Cholesky factorization, so every route factors with our kernels. They leave L in the storage
// of a plain Cholesky engine, which does the rest.
#include "cuda/cholesky/engine.hpp"

#include <algorithm>
#include <vector>

#include "cuda/indefinite/kernels/damping.hpp"
#include "cuda/indefinite/kernels/pivoted.hpp"
#include "cuda/indefinite/route.hpp"
#include "cuda/primitives/copy.hpp"
#include "cuda/runtime/backend.hpp"
#include "hal/indefinite.hpp"

namespace gamhal::cuda {
namespace {

/// Every call waits, so they need not be told apart.
constexpr hal::CallId call = 1;

/// How many columns are permuted at once: about one for each multiprocessor.
constexpr Index scratch_columns = 128;

class Engine final : public hal::PivotingEngine {
 public:
  Engine(std::shared_ptr<Context> context, FailureLog log, std::unique_ptr<CholeskyEngine<double>> plain)
      : context_(std::move(context)), log_(std::move(log)), plain_(std::move(plain)) {}

  Result<> prepare() {
    const GpuTraits& gpu = context_->gpu();
    int largest_cluster = 0;
    if (gpu.runs(KernelFamily::pivoting) && gpu.clusters) {
      GAMHAL_TRY(checked(pivoted::find_largest_cluster(gpu.shared_bytes_per_block, largest_cluster),
                         "loading the pivoting kernels"));
    }
    work_.storage = plain_->storage();
    const Index n = work_.n();
    route_ = choose_pivoting_route(gpu, n, largest_cluster);
    work_.width = route_.width;
    GAMHAL_TRY(reserve(work_.panel, n * std::min(round_up(n, work_.width), scratch_columns)));
    GAMHAL_TRY(reserve(work_.roots, 3 * n + 1));
    work_.diagonal = work_.roots + n;
    work_.left = work_.diagonal + n;
    logdet_ = work_.left + n;
    GAMHAL_TRY(reserve(work_.candidates, 2 * ceil_div(n, pivoted::launched_block_rows)));
    GAMHAL_TRY(reserve(work_.rank, 1 + 3 * n + work_.width + ceil_div(n, work_.width) * n));
    work_.permutation = work_.rank + 1;
    work_.rows = work_.permutation + n;
    work_.steps = work_.rows + n;
    work_.chosen = work_.steps + n;
    work_.positions = work_.chosen + work_.width;

    // The plain engine solves only once it has a sound factor on record.
    GAMHAL_TRY(checked(set_identity(stream(), work_.storage), "writing the identity"));
    return plain_->factor(call, {work_.storage}, {});
  }

  Result<Pivoting> factor(DeviceView<const double> a, double tolerance, DeviceView<double> lower) override {
    GAMHAL_TRY(const auto scope, enter());
    work_.tolerance = tolerance;
    const Reporter reporter = log_.reporter(call);
    GAMHAL_TRY(checked(pivoted::load(stream(), work_, a, reporter), "scaling the matrix"));
    for (int first = 0; first < work_.n(); first += work_.width) {
      GAMHAL_TRY(checked(factor_panel(first), "choosing the pivots"));
      GAMHAL_TRY(checked(pivoted::update(stream(), work_, first), "updating the remainder"));
    }
    GAMHAL_TRY(checked(pivoted::finish(stream(), work_, hal::largest_remainder(tolerance), lower, reporter),
                       "checking the pivoted factor"));

    std::vector<int> found(static_cast<std::size_t>(1 + work_.n()));
    GAMHAL_TRY(fetch(work_.rank, std::span(found)));
    rank_ = found.front();
    GAMHAL_TRY(const auto failure, log_.take_failure());
    if (!failure) return Pivoting{rank_, {found.begin() + 1, found.end()}};
    const Errc code = failure->status.code;
    return Error{.code = code, .pivot = code == Errc::not_positive_definite ? rank_ : no_index};
  }

  Result<> solve(DeviceView<const double> b, DeviceView<double> x) override {
    GAMHAL_TRY(const auto scope, enter());
    GAMHAL_TRY(permute(b, x, false));
    GAMHAL_TRY(plain_->solve(call, {.b = x, .x = x}));
    GAMHAL_TRY(permute(x, x, true));
    return plain_outcome();
  }

  Result<double> logdet() override {
    GAMHAL_TRY(const auto scope, enter());
    GAMHAL_TRY(plain_->solve(call, {.logdet = DeviceView<double>::column(logdet_, 1)}));
    double value = 0;
    GAMHAL_TRY(fetch(logdet_, std::span(&value, 1)));
    GAMHAL_TRY(plain_outcome());
    return value;
  }

  Result<> inverse(DeviceView<double> out) override {
    GAMHAL_TRY(const auto scope, enter());
    GAMHAL_TRY(plain_->inverse(call, out));
    GAMHAL_TRY(permute(out, out, true));
    GAMHAL_TRY(permute(out.transposed(), out.transposed(), true));
    return plain_outcome();
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return context_->stream(); }

  /// Refuses a graph capture before anything is queued.
  [[nodiscard]] Result<DeviceScope> enter() const {
    GAMHAL_TRY(auto scope, context_->enter());
    GAMHAL_TRY(context_->check_not_capturing());
    return scope;
  }

  template <class T>
  Result<> reserve(T*& data, Index count) {
    GAMHAL_TRY(const auto buffer, context_->allocate<T>(count));
    memory_.push_back(buffer);
    data = buffer.get();
    return ok();
  }

  template <class T>
  Result<> fetch(const T* source, std::span<T> target) const {
    GAMHAL_TRY(checked(cudaMemcpyAsync(target.data(), source, target.size_bytes(), cudaMemcpyDeviceToHost, stream()),
                       "reading the result"));
    return context_->synchronize();
  }

  [[nodiscard]] cudaError_t factor_panel(int first) const {
    if (!route_.in_cluster) return pivoted::factor_panel_by_launches(stream(), work_, first);
    return pivoted::factor_panel_in_cluster(stream(), work_, first, route_.cluster(work_.n() - first),
                                            context_->gpu().shared_bytes_per_block);
  }

  [[nodiscard]] Result<> permute(DeviceView<const double> source, DeviceView<double> target, bool undoes) const {
    const auto scratch =
        DeviceView<double>::col_major(work_.panel, work_.n(), std::min<Index>(work_.n(), scratch_columns));
    return checked(pivoted::permute_rows(stream(), {source, target, scratch, work_.permutation, rank_, undoes}),
                   "permuting the rows");
  }

  Result<> plain_outcome() {
    GAMHAL_TRY(const auto failure, plain_->take_failure());
    return failure ? Error{.code = failure->status.code} : ok();
  }

  std::shared_ptr<Context> context_;
  FailureLog log_;
  std::unique_ptr<CholeskyEngine<double>> plain_;
  PivotingRoute route_;
  std::vector<std::shared_ptr<void>> memory_;
  pivoted::Workspace work_{};
  double* logdet_ = nullptr;
  int rank_ = 0;
};

}  // namespace

Result<> Backend::damp(DeviceView<const double> a, double damping, DeviceView<double> out) {
  GAMHAL_TRY(const auto scope, context_->enter());
  return checked(add_damping(context_->stream(), a, damping, out), "damping the matrix");
}

hal::Made<hal::PivotingEngine> Backend::make_pivoting(Index n) {
  GAMHAL_TRY(const auto scope, context_->enter());
  GAMHAL_TRY(auto log, FailureLog::create_single(context_));
  GAMHAL_TRY(auto plain, CholeskyEngine<double>::create(context_, {.n = n, .batch = 1}));
  auto engine = std::make_unique<Engine>(context_, std::move(log), std::move(plain));
  GAMHAL_TRY(engine->prepare());
  return engine;
}

}  // namespace gamhal::cuda
