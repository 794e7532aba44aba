#include "cuda/cholesky/engine.hpp"

#include "cuda/cholesky/kernels/condition.hpp"
#include "cuda/cholesky/kernels/inverse.hpp"
#include "cuda/cholesky/kernels/pivots.hpp"
#include "cuda/primitives/copy.hpp"
#include "cuda/runtime/backend.hpp"

namespace gamhal::cuda {

template <class T>
Result<std::unique_ptr<CholeskyEngine<T>>> CholeskyEngine<T>::create(const std::shared_ptr<Context>& context,
                                                                     const hal::CholeskyShape& shape) {
  GAMHAL_TRY(context->check_not_capturing());
  const CholeskyRoute route = choose_cholesky_route(context->gpu(), shape, sizeof(T));
  const Index elements = route.leading * shape.n;
  GAMHAL_TRY(const auto memory, context->allocate<T>(elements * shape.batch + route.leading * route.spare_columns));
  GAMHAL_TRY(const auto log,
             FailureLog::create(context, shape.batch, tiled_extra_words<T>(route, shape.n, shape.batch)));
  const auto factor =
      DeviceView<T>::col_major(memory.get(), shape.n, shape.n, route.leading).batched(shape.batch, elements);
  const Parts parts{context, log, route, shape.accuracy, memory, factor};

  std::unique_ptr<CholeskyEngine> engine;
  switch (route.kernel) {
    case CholeskyKernel::vendor_looped:
    case CholeskyKernel::vendor_batched:
      engine = make_vendor_cholesky<T>(parts);
      break;
    case CholeskyKernel::registers:
    case CholeskyKernel::block:
      engine = make_small_cholesky<T>(parts);
      break;
    case CholeskyKernel::tiles:
    case CholeskyKernel::panels:
      engine = make_tiled_cholesky<T>(parts);
      break;
  }
  GAMHAL_TRY(engine->allocate());
  return engine;
}

template <class T>
Result<> CholeskyEngine<T>::factor(hal::CallId call, const hal::SymmetricInput<T>& input,
                                   const hal::CholeskySolve<T>& then) {
  GAMHAL_TRY(const auto scope, this->context().enter());
  if (!input.upload_lines || factors_while_uploading()) return queue_factor(this->log().reporter(call), input, then);
  GAMHAL_TRY(input.upload_all());
  return queue_factor(this->log().reporter(call), {input.a}, then);
}

template <class T>
Result<> CholeskyEngine<T>::solve(hal::CallId call, const hal::CholeskySolve<T>& work) {
  GAMHAL_TRY(const auto scope, this->context().enter());
  return queue_work(this->log().reporter(call), work);
}

template <class T>
Result<> CholeskyEngine<T>::lower(hal::CallId call, DeviceView<T> out, bool zero_upper) {
  GAMHAL_TRY(const auto scope, this->context().enter());
  GAMHAL_TRY(solve(call, {}));
  const CopyJob<T> job{
      .source = factor_, .target = out, .region = zero_upper ? Region::lower_then_zero : Region::lower};
  return checked(copy_matrix(this->context().stream(), job), "copying the factor");
}

template <class T>
Result<> CholeskyEngine<T>::inverse(hal::CallId call, DeviceView<T> out) {
  GAMHAL_TRY(const auto scope, this->context().enter());
  GAMHAL_TRY(checked(set_identity(this->context().stream(), out), "writing the identity"));
  const Reporter reporter = this->log().reporter(call);
  GAMHAL_TRY(queue_solve(reporter, {.b = out, .x = out, .sweeps = {.back = false}}));
  return checked(multiply_by_own_transpose(this->context().stream(), out, reporter), "forming the inverse");
}

template <class T>
Result<> CholeskyEngine<T>::reciprocal_condition(hal::CallId call, DeviceView<double> out) {
  Context& context = this->context();
  GAMHAL_TRY(const auto scope, context.enter());
  if (!condition_log_) {
    GAMHAL_TRY(auto log, FailureLog::create(this->shared_context(), factor_.batch));
    GAMHAL_TRY(log.clear_members());
    GAMHAL_TRY(condition_vectors_, context.allocate<T>(ConditionJob<T>::vector_elements(factor_.rows, factor_.batch)));
    GAMHAL_TRY(condition_bounds_, context.allocate<double>(ConditionJob<T>::bound_elements(factor_.batch)));
    condition_log_ = std::move(log);
  }
  GAMHAL_TRY(const SideStream* side, context.side_stream());
  const ConditionJob<T> job{factor_, condition_vectors_.get(), condition_bounds_.get()};
  for (int round = 0; round < condition_rounds; ++round) {
    GAMHAL_TRY(checked(start_condition_round(context.stream(), job, round), "estimating the condition"));
    // The sweeps are a chain that leaves the memory idle.
    GAMHAL_TRY(side->fork_from(context.stream()));
    GAMHAL_TRY(checked(multiply_for_condition(side->get(), job), "estimating the condition"));
    const Result<> solved = queue_solve(condition_log_->reporter(call), {.b = job.to_solve(), .x = job.to_solve()});
    GAMHAL_TRY(side->join(context.stream()));
    GAMHAL_TRY(solved);
  }
  return checked(write_reciprocal_conditions(context.stream(), job, out, this->log().reporter(call)),
                 "estimating the condition");
}

template <class T>
Result<Errc> CholeskyEngine<T>::factor_storage(bool one_product, float weak_pivot, const FetchColumns& fetch,
                                               const Fp64Source& source) {
  // What the solves with the last factor have left in the log is no news to the caller.
  GAMHAL_TRY(this->take_failure());
  if (fetch && route_.kernel != CholeskyKernel::panels) {
    GAMHAL_TRY(fetch(0, factor_.rows));
  }
  GAMHAL_TRY(queue_factor_storage(this->log().reporter(1), one_product, weak_pivot, fetch, source));
  GAMHAL_TRY(const auto failure, this->take_failure());
  return failure ? failure->status.code : Errc{};
}

template <class T>
Result<> CholeskyEngine<T>::copy_in(const Reporter& reporter, DeviceView<const T> a, const T* scales) const {
  const CopyJob<T> job{a, factor_, Region::lower, status_word::factor_failure(Errc::not_finite), reporter, scales};
  return checked(copy_matrix(this->context().stream(), job), "copying the matrix");
}

template <class T>
Result<> CholeskyEngine<T>::queue_work(const Reporter& reporter, const hal::CholeskySolve<T>& work) {
  if (!work.x.empty()) return queue_solve(reporter, work);
  auto* const stream = this->context().stream();
  return checked(work.logdet.empty() ? report_failed_factors(stream, factor_.batch, reporter)
                                     : sum_log_pivots<T>(stream, factor_, work.logdet, reporter),
                 "reading the pivots");
}

template class CholeskyEngine<float>;
template class CholeskyEngine<double>;

namespace {

template <class T>
Result<std::unique_ptr<hal::CholeskyEngine<T>>> make(const std::shared_ptr<Context>& context,
                                                     const hal::CholeskyShape& shape) {
  GAMHAL_TRY(const auto scope, context->enter());
  GAMHAL_TRY(auto engine, CholeskyEngine<T>::create(context, shape));
  return std::unique_ptr<hal::CholeskyEngine<T>>(std::move(engine));
}

}  // namespace

hal::Made<hal::CholeskyEngine<float>> Backend::make_cholesky(const hal::CholeskyShape& shape, float /*precision*/) {
  return make<float>(context_, shape);
}

hal::Made<hal::CholeskyEngine<double>> Backend::make_cholesky(const hal::CholeskyShape& shape, double /*precision*/) {
  return make<double>(context_, shape);
}

}  // namespace gamhal::cuda
