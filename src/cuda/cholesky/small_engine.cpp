// Cholesky of matrices of at most two tiles a side: every call is one launch, and needs no workspace.
#include "cuda/cholesky/engine.hpp"
#include "cuda/cholesky/kernels/small.hpp"

namespace gamhal::cuda {
namespace {

template <class T>
class SmallCholesky final : public CholeskyEngine<T> {
 public:
  using CholeskyEngine<T>::CholeskyEngine;

 private:
  Result<> allocate() override { return ok(); }

  Result<> queue_factor(const Reporter& reporter, const hal::SymmetricInput<T>& input,
                        const hal::CholeskySolve<T>& then) override {
    if (then.x.cols <= fused_right_hand_sides) return launch(reporter, input.a, then);
    GAMHAL_TRY(launch(reporter, input.a, {}));
    return queue_solve(reporter, then);
  }

  Result<> queue_solve(const Reporter& reporter, const hal::CholeskySolve<T>& work) override {
    return launch(reporter, {}, work);
  }

  Result<> launch(const Reporter& reporter, DeviceView<const T> a, const hal::CholeskySolve<T>& work) const {
    const SmallJob<T> job{a, this->storage(), work.b, work.x, work.logdet, reporter, work.sweeps};
    auto* const stream = this->context().stream();
    if constexpr (std::is_same_v<T, double>) {
      if (this->route().alone && !a.empty() && work.x.cols == 1 && work.sweeps.count() == 2)
        return checked(solve_alone(stream, job), "the small Cholesky kernel");
    }
    return checked(this->route().kernel == CholeskyKernel::registers ? cholesky_in_registers(stream, job)
                                                                     : cholesky_in_block(stream, job),
                   "the small Cholesky kernel");
  }
};

}  // namespace

template <class T>
std::unique_ptr<CholeskyEngine<T>> make_small_cholesky(const typename CholeskyEngine<T>::Parts& parts) {
  return std::make_unique<SmallCholesky<T>>(parts);
}

template std::unique_ptr<CholeskyEngine<float>> make_small_cholesky<float>(const CholeskyEngine<float>::Parts&);
template std::unique_ptr<CholeskyEngine<double>> make_small_cholesky<double>(const CholeskyEngine<double>::Parts&);

}  // namespace gamhal::cuda
