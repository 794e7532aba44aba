// The CUDA engines of CholeskyPlan. There is one for each family of routes, on a base that owns the factor.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "cuda/cholesky/panels.hpp"
#include "cuda/cholesky/route.hpp"
#include "cuda/runtime/failure_log.hpp"
#include "hal/cholesky.hpp"

namespace gamhal::cuda {

template <class T>
class CholeskyEngine : public LoggingEngine<hal::CholeskyEngine<T>> {
 public:
  /// Gives the engine of the shape's route. The GPU must be current.
  static Result<std::unique_ptr<CholeskyEngine>> create(const std::shared_ptr<Context>& context,
                                                        const hal::CholeskyShape& shape);

  /// What `create` has made by the time it picks the engine.
  struct Parts {
    std::shared_ptr<Context> context;
    FailureLog log;
    CholeskyRoute route;
    Accuracy accuracy;
    Buffer<T> memory;
    DeviceView<T> factor;
  };
  explicit CholeskyEngine(const Parts& parts)
      : LoggingEngine<hal::CholeskyEngine<T>>(parts.context, parts.log),
        route_(parts.route),
        memory_(parts.memory),
        factor_(parts.factor) {}

  Result<> factor(hal::CallId call, const hal::SymmetricInput<T>& input, const hal::CholeskySolve<T>& then) final;
  Result<> solve(hal::CallId call, const hal::CholeskySolve<T>& work) final;
  Result<> lower(hal::CallId call, DeviceView<T> out, bool zero_upper) final;
  Result<> inverse(hal::CallId call, DeviceView<T> out) override;
  Result<> reciprocal_condition(hal::CallId call, DeviceView<double> out) final;

  [[nodiscard]] const CholeskyRoute& route() const noexcept { return route_; }
  /// Column-major. What lies above the diagonal is unspecified.
  [[nodiscard]] DeviceView<T> storage() const noexcept { return factor_; }

  /// For the mixed-precision solve: factors the matrix in `storage()`, whose diagonal is about 1 to 4. Waits, and gives
  /// its failure, or zero. `weak_pivot` and `source` are as in PanelPass. All of a matrix that is arriving is fetched.
  /// The GPU must be current.
  Result<Errc> factor_storage(bool one_product, float weak_pivot, const FetchColumns& fetch,
                              const Fp64Source& source = {});
  /// For the same: queues a solve in place whose failures do not matter.
  Result<> precondition(DeviceView<T> x) { return queue_solve(this->log().reporter(1), {.b = x, .x = x}); }

 protected:
  /// The GPU is current in these.
  virtual Result<> allocate() = 0;
  [[nodiscard]] virtual bool factors_while_uploading() const { return false; }
  /// The input is still on the host only if `factors_while_uploading`.
  virtual Result<> queue_factor(const Reporter& reporter, const hal::SymmetricInput<T>& input,
                                const hal::CholeskySolve<T>& then) = 0;
  /// The work has right-hand sides.
  virtual Result<> queue_solve(const Reporter& reporter, const hal::CholeskySolve<T>& work) = 0;
  /// May stop early once the log has a failure. Only the route `panels` has anything left to fetch.
  virtual Result<> queue_factor_storage(const Reporter& reporter, bool /*one_product*/, float /*weak_pivot*/,
                                        const FetchColumns& /*fetch*/, const Fp64Source& /*source*/) {
    return queue_factor(reporter, {factor_}, {});
  }

  /// Work with or without right-hand sides.
  Result<> queue_work(const Reporter& reporter, const hal::CholeskySolve<T>& work);
  /// Copies the lower triangle into the storage, scaled if scales are given, and reports input that is not finite.
  Result<> copy_in(const Reporter& reporter, DeviceView<const T> a, const T* scales = nullptr) const;

 private:
  CholeskyRoute route_;
  Buffer<T> memory_;
  DeviceView<T> factor_;
  /// For `reciprocal_condition`, from its first call on. Its solves may overflow, and report to a log of their own.
  Buffer<T> condition_vectors_;
  Buffer<double> condition_bounds_;
  std::optional<FailureLog> condition_log_;
};

/// Defined in vendor_engine.cpp, small_engine.cpp and tiled_engine.cpp.
template <class T>
std::unique_ptr<CholeskyEngine<T>> make_vendor_cholesky(const typename CholeskyEngine<T>::Parts& parts);
template <class T>
std::unique_ptr<CholeskyEngine<T>> make_small_cholesky(const typename CholeskyEngine<T>::Parts& parts);
template <class T>
std::unique_ptr<CholeskyEngine<T>> make_tiled_cholesky(const typename CholeskyEngine<T>::Parts& parts);

/// The words that the tiled engine keeps after the members' status; 0 on other routes.
template <class T>
Index tiled_extra_words(const CholeskyRoute& route, Index n, Index batch);

}  // namespace gamhal::cuda
