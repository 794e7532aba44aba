// cuSOLVER has no pivoted QR, so every route pivots with our kernels. A tall matrix goes through the plain QR engine
// first, whose orthogonal factor changes no distance between columns.
#include <algorithm>
#include <tuple>
#include <vector>

#include "cuda/pivoted_qr/kernels/kernels.hpp"
#include "cuda/pivoted_qr/route.hpp"
#include "cuda/runtime/backend.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/pivoted_qr.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
class Engine final : public hal::PivotedQrEngine<T> {
 public:
  Engine(std::shared_ptr<Context> context, const hal::PivotedQrShape& shape)
      : context_(std::move(context)),
        shape_(shape),
        route_(choose_pivoted_qr_route(context_->gpu(), shape, sizeof(T))) {}

  Result<> allocate(Backend& backend) {
    const Index batch = shape_.batch;
    const Index columns = shape_.n * batch;
    GAMHAL_TRY(log_, FailureLog::create(context_, batch, route_.basis_blocks > 1 ? 2 * batch : 0));
    if (route_.reduces) {
      GAMHAL_TRY(plain_, backend.make_qr({shape_.m, shape_.n, batch}, T{}));
      GAMHAL_TRY(reserve(triangle_, shape_.n, shape_.n));
      GAMHAL_TRY(reserve(tau_, shape_.n, 1));
    }
    GAMHAL_TRY(reserve(basis_.vectors, shape_.n, route_.basis_vectors));
    GAMHAL_TRY(reserve(bids_, 2 * route_.spread_blocks * batch));
    GAMHAL_TRY(reserve(records_.ranks, batch + 3 * columns + route_.basis_vectors * batch));
    records_.order = records_.ranks + batch;
    records_.shifts = records_.order + columns;
    records_.steps = records_.shifts + columns;
    basis_.levels = records_.steps + columns;
    GAMHAL_TRY(reserve(records_.norms, 3 * columns + route_.basis_vectors * batch));
    records_.left = records_.norms + columns;
    records_.diagonal = records_.left + columns;
    basis_.squares = records_.diagonal + columns;
    basis_.counters = log_.extra();
    return ok();
  }

  Result<> factor(hal::CallId call, DeviceView<T> a, DeviceView<T> upper) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    GAMHAL_TRY(log_.clear_members());
    GAMHAL_TRY(plain_ ? plain_->factor(call, a, tau_) : ok());
    const pivoted_qr::FactorJob<T> job{.source = a,
                                       .work = plain_ ? triangle_ : a,
                                       .records = records_,
                                       .tolerance = shape_.tolerance,
                                       .hidden_tolerance = hal::hidden_dependence_share * shape_.tolerance,
                                       .compared_bits = hal::compared_bits,
                                       .block = route_.block,
                                       .reporter = log_.reporter(call)};
    GAMHAL_TRY(checked(route_.spread_blocks > 0
                           ? pivoted_qr::factor_by_launches(stream(), job, route_.spread_blocks, bids_)
                           : pivoted_qr::factor_by_blocks(stream(), job),
                       "the pivoted factorization"));
    GAMHAL_TRY(upper.empty() ? ok() : checked(pivoted_qr::write_upper(stream(), job, upper), "writing R"));
    if (route_.basis_blocks == 0) return ok();
    return checked(pivoted_qr::find_basis(stream(), factors(a), hal::negligible_share<T>, route_.basis_blocks),
                   "finding the null space");
  }

  Result<> least_squares(hal::CallId call, DeviceView<const T> qr, const hal::LeastSquares<T>& work) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    GAMHAL_TRY(plain_ ? plain_->apply_q(call, {qr, tau_}, work.b, true) : ok());
    const pivoted_qr::SolveJob<T> job{factors(qr), work.b, work.x, work.residual_norm, log_.reporter(call)};
    return checked(pivoted_qr::solve(stream(), job), "solving with the pivoted factors");
  }

  Result<> pivoting(ColumnPivoting& out) override {
    GAMHAL_TRY(const auto scope, context_->enter());
    std::vector<int> found(out.rank.size() + out.permutation.size());
    GAMHAL_TRY(context_->check_not_capturing());
    GAMHAL_TRY(checked(
        cudaMemcpyAsync(found.data(), records_.ranks, found.size() * sizeof(int), cudaMemcpyDeviceToHost, stream()),
        "reading the pivots"));
    GAMHAL_TRY(context_->synchronize());
    std::copy_n(found.begin(), shape_.batch, out.rank.begin());
    std::copy(found.begin() + shape_.batch, found.end(), out.permutation.begin());
    return ok();
  }

  /// Call ids rise from one check to the next.
  Result<std::optional<hal::Failure>> take_failure() override {
    GAMHAL_TRY(const auto own, log_.take_failure());
    if (!plain_) return own;
    GAMHAL_TRY(const auto other, plain_->take_failure());
    if (!own || !other) return own ? own : other;
    return std::tie(own->call, own->member) <= std::tie(other->call, other->member) ? own : other;
  }

  Result<> member_status(std::span<MemberStatus> out) override {
    GAMHAL_TRY(log_.member_status(out));
    if (!plain_) return ok();
    std::vector<MemberStatus> others(out.size());
    GAMHAL_TRY(plain_->member_status(others));
    std::ranges::transform(out, others, out.begin(), [](auto own, auto other) { return own.ok() ? other : own; });
    return ok();
  }

 private:
  [[nodiscard]] cudaStream_t stream() const { return context_->stream(); }

  [[nodiscard]] pivoted_qr::Factors<T> factors(DeviceView<const T> qr) const {
    return {plain_ ? DeviceView<const T>(triangle_) : qr, records_, basis_, route_.block.lanes};
  }

  template <class U>
  Result<> reserve(U*& data, Index count) {
    GAMHAL_TRY(const auto buffer, context_->allocate<U>(count));
    memory_.push_back(buffer);
    data = buffer.get();
    return ok();
  }

  Result<> reserve(DeviceView<T>& view, Index rows, Index cols) {
    view = DeviceView<T>::col_major(nullptr, rows, cols).batched(shape_.batch, rows * cols);
    return reserve(view.data, rows * cols * shape_.batch);
  }

  std::shared_ptr<Context> context_;
  hal::PivotedQrShape shape_;
  PivotedQrRoute route_;
  FailureLog log_;
  std::unique_ptr<hal::QrEngine<T>> plain_;  ///< Null unless the route reduces.
  std::vector<std::shared_ptr<void>> memory_;
  DeviceView<T> triangle_;
  DeviceView<T> tau_;
  pivoted_qr::Records records_{};
  pivoted_qr::Basis<T> basis_{};
  pivoted_qr::Bid* bids_ = nullptr;
};

template <class T>
hal::Made<hal::PivotedQrEngine<T>> make(Backend& backend, const std::shared_ptr<Context>& context,
                                        const hal::PivotedQrShape& shape) {
  GAMHAL_TRY(const auto scope, context->enter());
  auto engine = std::make_unique<Engine<T>>(context, shape);
  GAMHAL_TRY(engine->allocate(backend));
  return engine;
}

}  // namespace

hal::Made<hal::PivotedQrEngine<float>> Backend::make_pivoted_qr(const hal::PivotedQrShape& shape, float /*precision*/) {
  return make<float>(*this, context_, shape);
}

hal::Made<hal::PivotedQrEngine<double>> Backend::make_pivoted_qr(const hal::PivotedQrShape& shape,
                                                                 double /*precision*/) {
  return make<double>(*this, context_, shape);
}

}  // namespace gamhal::cuda
