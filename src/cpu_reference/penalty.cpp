#include "hal/penalty.hpp"
#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "cpu_reference/long_sum.hpp"

namespace gamhal::reference {
namespace {

Dense<double> symmetric(DeviceView<const double> view) { return member_of(view).selfadjointView<Eigen::Lower>(); }

double sum_of(const Dense<double>& terms) {
  LongSum sum;
  for (const double term : terms.reshaped()) sum.add(term);
  return sum.total();
}

class Engine final : public RecordingEngine<hal::PenaltyEngine> {
 public:
  explicit Engine(hal::PackedPenalties penalties) : RecordingEngine(1), penalties_(std::move(penalties)) {}

  Result<> hessian(hal::CallId call, DeviceView<const double> xtwx, DeviceView<const double> lambda,
                   DeviceView<double> out) override {
    Dense<double> h = symmetric(xtwx);
    Index k = 0;
    for (const auto& block : penalties_.blocks) {
      const Dense<double> scaled = *lambda.address(k++, 0) * matrix_of(block);
      if (block.diagonal) {
        h.diagonal().segment(block.first, block.size) += scaled;
      } else {
        h.block(block.first, block.first, block.size, block.size) += scaled;
      }
    }
    write(call, h, out);
    return ok();
  }

  Result<> traces(hal::CallId call, DeviceView<const double> inverse, DeviceView<double> out) override {
    Dense<double> result(out.rows, 1);
    Index k = 0;
    for (const auto& block : penalties_.blocks) {
      const auto square = inverse.block(block.first, block.first, block.size, block.size);
      const Dense<double> part = block.diagonal ? Dense<double>(member_of(square).diagonal()) : symmetric(square);
      result(k++) = sum_of(part.cwiseProduct(matrix_of(block)));
    }
    write(call, result, out);
    return ok();
  }

  Result<> edf(hal::CallId call, DeviceView<const double> inverse, DeviceView<const double> xtwx,
               DeviceView<double> out) override {
    const Dense<double> terms = symmetric(inverse).cwiseProduct(symmetric(xtwx));
    Dense<double> result(out.rows, 1);
    for (Index j = 0; j < out.rows; ++j) result(j) = sum_of(terms.col(j));
    write(call, result, out);
    return ok();
  }

 private:
  [[nodiscard]] Eigen::Map<const Dense<double>> matrix_of(const hal::PackedPenalties::Block& block) const {
    return {penalties_.values.data() + block.offset, block.size, block.stored_cols()};
  }

  hal::PackedPenalties penalties_;
};

}  // namespace

hal::Made<hal::PenaltyEngine> Backend::make_penalty(hal::PackedPenalties penalties) {
  return std::make_unique<Engine>(std::move(penalties));
}

}  // namespace gamhal::reference
