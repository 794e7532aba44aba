// QR by cuSOLVER or cuBLAS, on a scaled column-major copy, with the checks that they leave out.
#include <vector>

#include "cuda/primitives/copy.hpp"
#include "cuda/qr/engine.hpp"
#include "cuda/runtime/blas.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
class VendorQr final : public QrEngine<T> {
 public:
  explicit VendorQr(const QrParts<T>& parts)
      : QrEngine<T>(parts),
        copy_(DeviceView<T>::col_major(parts.scratch.get(), parts.shape.m, parts.shape.n)
                  .batched(parts.route.factor.members, parts.shape.m * parts.shape.n)),
        tau_(DeviceView<T>::column(copy_.data + copy_.batch * copy_.batch_stride, parts.shape.reflectors())
                 .batched(copy_.batch, parts.shape.reflectors())) {}

  Result<> allocate() {
    Context& context = this->context();
    if (batched()) {
      GAMHAL_TRY(context.blas());
      GAMHAL_TRY(addresses_, context.allocate<T*>(2 * copy_.batch));
      return ok();
    }
    std::size_t host_bytes = 0;
    GAMHAL_TRY(call_vendor<T>(context, GAMHAL_VENDOR(cusolverDnXgeqrf_bufferSize), nullptr, copy_.rows, copy_.cols,
                              data_type<T>, copy_.data, copy_.rows, data_type<T>, tau_.data, data_type<T>, &work_bytes_,
                              &host_bytes));
    GAMHAL_TRY(work_, context.allocate<std::byte>(static_cast<Index>(work_bytes_) + 1));
    GAMHAL_TRY(info_, context.allocate<int>(1));
    host_work_.resize(host_bytes);
    return ok();
  }

 private:
  [[nodiscard]] bool batched() const { return this->route().kernel == QrKernel::vendor_batched; }

  Result<> factor_pass(DeviceView<T> a, DeviceView<T> tau, const qr::Status& status) override {
    const auto copy = copy_.members(0, a.batch);
    int* exponents = this->words();
    GAMHAL_TRY(checked(qr::scale_columns<T>(this->stream(), a, copy, exponents, status), "scaling the columns"));
    GAMHAL_TRY(batched() ? factor_batched(a.batch) : factor_looped(a.batch));
    GAMHAL_TRY(checked(
        qr::repair_factors<T>(this->stream(), {a, exponents, copy, tau_.data, tau, exponents + a.batch * a.cols}),
        "checking the reflectors"));
    return checked(qr::unscale_columns<T>(this->stream(), copy, a, exponents, status), "unscaling the columns");
  }

  Result<> factor_looped(Index members) {
    for (Index k = 0; k < members; ++k) {
      GAMHAL_TRY(call_vendor<T>(this->context(), GAMHAL_VENDOR(cusolverDnXgeqrf), nullptr, copy_.rows, copy_.cols,
                                data_type<T>, copy_.address(0, 0, k), copy_.rows, data_type<T>, tau_.address(0, 0, k),
                                data_type<T>, work_.get(), work_bytes_, host_work_.data(), host_work_.size(),
                                info_.get()));
    }
    return ok();
  }

  Result<> factor_batched(Index members) {
    T** matrices = addresses_.get();
    T** taus = matrices + members;
    GAMHAL_TRY(checked(list_members(this->stream(), copy_.members(0, members), matrices), "listing the members"));
    GAMHAL_TRY(checked(list_members(this->stream(), tau_.members(0, members), taus), "listing the members"));
    const auto geqrf = for_type<T>(GAMHAL_VENDOR(cublasSgeqrfBatched), GAMHAL_VENDOR(cublasDgeqrfBatched));
    const auto rows = static_cast<int>(copy_.rows);
    int info = 0;
    return call_vendor<T>(this->context(), geqrf, rows, static_cast<int>(copy_.cols), matrices, rows, taus, &info,
                          static_cast<int>(members));
  }

  DeviceView<T> copy_;
  DeviceView<T> tau_;
  Buffer<T*> addresses_;
  Buffer<std::byte> work_;
  std::size_t work_bytes_ = 0;
  std::vector<std::byte> host_work_;
  Buffer<int> info_;
};

}  // namespace

template <class T>
Result<std::unique_ptr<hal::QrEngine<T>>> make_vendor_qr(const QrParts<T>& parts) {
  auto engine = std::make_unique<VendorQr<T>>(parts);
  GAMHAL_TRY(engine->allocate());
  return engine;
}

template Result<std::unique_ptr<hal::QrEngine<float>>> make_vendor_qr(const QrParts<float>&);
template Result<std::unique_ptr<hal::QrEngine<double>>> make_vendor_qr(const QrParts<double>&);

}  // namespace gamhal::cuda
