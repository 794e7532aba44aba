// Cholesky by cuSOLVER and cuBLAS, with the checks that they leave out.
#include <vector>

#include "cuda/cholesky/engine.hpp"
#include "cuda/cholesky/kernels/pivots.hpp"
#include "cuda/primitives/copy.hpp"
#include "cuda/runtime/blas.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
class VendorCholesky final : public CholeskyEngine<T> {
 public:
  using CholeskyEngine<T>::CholeskyEngine;

 private:
  static constexpr auto fill = CUBLAS_FILL_MODE_LOWER;

  Result<> allocate() override {
    Context& context = this->context();
    const auto l = this->storage();
    if (l.batch > 1) {
      GAMHAL_TRY(addresses_, context.allocate<T*>(2 * std::min(l.batch, most_per_vendor_call)));
    }
    GAMHAL_TRY(context.solver());
    GAMHAL_TRY(info_, context.allocate<int>(l.batch));
    if (this->route().kernel == CholeskyKernel::vendor_batched) return ok();

    std::size_t host_bytes = 0;
    GAMHAL_TRY(call_vendor<T>(context, GAMHAL_VENDOR(cusolverDnXpotrf_bufferSize), nullptr, fill, l.rows, data_type<T>,
                              l.data, l.col_stride, data_type<T>, &work_bytes_, &host_bytes));
    GAMHAL_TRY(work_, context.allocate<std::byte>(static_cast<Index>(work_bytes_)));
    host_work_.resize(host_bytes);
    return ok();
  }

  Result<> queue_factor(const Reporter& reporter, const hal::SymmetricInput<T>& input,
                        const hal::CholeskySolve<T>& then) override {
    GAMHAL_TRY(this->log().clear_members());
    GAMHAL_TRY(this->copy_in(reporter, input.a));
    GAMHAL_TRY(this->route().kernel == CholeskyKernel::vendor_batched ? factor_batched() : factor_looped());
    GAMHAL_TRY(checked(report_bad_pivots<T>(this->context().stream(), this->storage(), info_.get(), reporter),
                       "checking the pivots"));
    return then.empty() ? ok() : this->queue_work(reporter, then);
  }

  Result<> queue_solve(const Reporter& reporter, const hal::CholeskySolve<T>& work) override {
    auto* const stream = this->context().stream();
    GAMHAL_TRY(this->queue_work(reporter, {.logdet = work.logdet}));
    if (work.x.data != work.b.data) {
      GAMHAL_TRY(checked(copy_matrix<T>(stream, {.source = work.b, .target = work.x}), "copying b"));
    }
    const Triangular one = work.sweeps.forward ? Triangular::lower : Triangular::transposed;
    GAMHAL_TRY(solve_with_blas(this->context(), this->storage(), work.x, addresses_.get(),
                               work.sweeps.count() == 2 ? Triangular::both : one));
    // NaN or infinity in b always reaches x.
    const CopyJob<T> scan{
        .source = work.x, .if_not_finite = status_word::result_failure(Errc::not_finite), .reporter = reporter};
    return checked(copy_matrix(stream, scan), "checking x");
  }

  Result<> factor_looped() {
    const auto l = this->storage();
    for (Index k = 0; k < l.batch; ++k) {
      GAMHAL_TRY(call_vendor<T>(this->context(), GAMHAL_VENDOR(cusolverDnXpotrf), nullptr, fill, l.rows, data_type<T>,
                                l.address(0, 0, k), l.col_stride, data_type<T>, work_.get(), work_bytes_,
                                host_work_.data(), host_work_.size(), info_.get() + k));
    }
    return ok();
  }

  Result<> factor_batched() {
    const auto l = this->storage();
    return in_vendor_parts(l.batch, [&](Index k, Index members) -> Result<> {
      GAMHAL_TRY(checked(list_members(this->context().stream(), l.members(k, members), addresses_.get()),
                         "listing the members"));
      const auto potrf = for_type<T>(GAMHAL_VENDOR(cusolverDnSpotrfBatched), GAMHAL_VENDOR(cusolverDnDpotrfBatched));
      return call_vendor<T>(this->context(), potrf, fill, static_cast<int>(l.rows), addresses_.get(),
                            static_cast<int>(l.col_stride), info_.get() + k, static_cast<int>(members));
    });
  }

  Buffer<T*> addresses_;
  Buffer<int> info_;
  Buffer<std::byte> work_;
  std::size_t work_bytes_ = 0;
  std::vector<std::byte> host_work_;
};

}  // namespace

template <class T>
std::unique_ptr<CholeskyEngine<T>> make_vendor_cholesky(const typename CholeskyEngine<T>::Parts& parts) {
  return std::make_unique<VendorCholesky<T>>(parts);
}

template std::unique_ptr<CholeskyEngine<float>> make_vendor_cholesky<float>(const CholeskyEngine<float>::Parts&);
template std::unique_ptr<CholeskyEngine<double>> make_vendor_cholesky<double>(const CholeskyEngine<double>::Parts&);

}  // namespace gamhal::cuda
