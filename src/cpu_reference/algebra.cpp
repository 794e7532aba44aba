#include "hal/algebra.hpp"
#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "cpu_reference/long_sum.hpp"

namespace gamhal::reference {
namespace {

using Input = DeviceView<const double>;
using Output = DeviceView<double>;

double element(Input view, Index i, Index j, double otherwise) {
  return view.empty() ? otherwise : *view.address(i, j);
}

class Engine final : public RecordingEngine<hal::AlgebraEngine> {
 public:
  Engine() : RecordingEngine(1) {}

  Result<> multiply(hal::CallId call, Input a, Input b, Output out, const ProductOptions& options) override {
    Dense<double> result = Dense<double>(member_of(a)) * Dense<double>(member_of(b));
    result *= options.alpha;
    if (options.accumulate) result += member_of(out);
    write(call, result, out);
    return ok();
  }

  Result<> combine(hal::CallId call, const Combination& terms, Output out) override {
    Dense<double> result(out.rows, out.cols);
    for (Index j = 0; j < out.cols; ++j) {
      for (Index i = 0; i < out.rows; ++i) {
        result(i, j) = terms.alpha * element(terms.a, i, j, 1) * element(terms.b, i, j, 1) +
                       terms.beta * element(terms.c, i, j, 0);
        if (terms.root && std::isfinite(result(i, j))) result(i, j) = std::sqrt(std::max(result(i, j), 0.0));
      }
    }
    write(call, result, out);
    return ok();
  }

  Result<> dots(hal::CallId call, Input a, Input b, Output out) override {
    Dense<double> result(a.cols, 1);
    for (Index j = 0; j < a.cols; ++j) {
      LongSum sum;
      for (Index i = 0; i < a.rows; ++i) sum.add(*a.address(i, j) * element(b, i, j, 1));
      result(j) = sum.total();
    }
    write(call, result, out);
    return ok();
  }
};

}  // namespace

hal::Made<hal::AlgebraEngine> Backend::make_algebra() { return std::make_unique<Engine>(); }

}  // namespace gamhal::reference
