#include "hal/model_matrix.hpp"
#include "cpu_reference/backend.hpp"
#include "cpu_reference/common.hpp"
#include "cpu_reference/long_sum.hpp"

namespace gamhal::reference {
namespace {

/// X is copied this many rows at a time, so that no temporary is as large as X and no plain sum is long.
constexpr Index rows_at_a_time = 512;

class Engine final : public RecordingEngine<hal::ModelMatrixEngine> {
 public:
  Engine() : RecordingEngine(1) {}

  Result<> gram(hal::CallId call, DeviceView<const double> x, const GramArguments& arguments) override {
    Dense<double> part = Dense<double>::Zero(x.cols, x.cols);
    LongSum parts(part);
    for (Index first = 0; first < x.rows; first += rows_at_a_time) {
      const Index count = std::min(rows_at_a_time, x.rows - first);
      const Dense<double> rows = member_of(x).middleRows(first, count);
      Dense<double> weighted = rows;
      if (!arguments.weights.empty())
        weighted = member_of(arguments.weights).col(0).segment(first, count).asDiagonal() * rows;
      part.triangularView<Eigen::Lower>() = weighted.transpose() * rows;
      parts.add(part);
    }
    Dense<double> sum = parts.total();
    if (arguments.accumulate) sum.triangularView<Eigen::Lower>() += member_of(arguments.xtwx);
    write(call, sum.selfadjointView<Eigen::Lower>(), arguments.xtwx);
    if (arguments.xtwz.empty()) return ok();

    Dense<double> xtwz = product(x.transposed(), arguments.weights, arguments.response);
    if (arguments.accumulate) xtwz += member_of(arguments.xtwz);
    write(call, xtwz, arguments.xtwz);
    return ok();
  }

  Result<> multiply(hal::CallId call, DeviceView<const double> a, DeviceView<const double> weights,
                    DeviceView<const double> b, DeviceView<double> out) override {
    write(call, product(a, weights, b), out);
    return ok();
  }

  Result<> leverages(hal::CallId call, DeviceView<const double> x, DeviceView<const double> inverse,
                     DeviceView<double> out) override {
    const Dense<double> m = member_of(inverse).selfadjointView<Eigen::Lower>();
    for (Index first = 0; first < x.rows; first += rows_at_a_time) {
      const Index count = std::min(rows_at_a_time, x.rows - first);
      const Dense<double> rows = member_of(x).middleRows(first, count);
      write(call, (rows * m).cwiseProduct(rows).rowwise().sum(), out.block(first, 0, count, 1));
    }
    return ok();
  }

 private:
  static Dense<double> product(DeviceView<const double> a, DeviceView<const double> weights,
                               DeviceView<const double> b) {
    Dense<double> right = member_of(b);
    if (!weights.empty()) right.array().colwise() *= member_of(weights).col(0).array();
    LongSum<Dense<double>> parts(Dense<double>::Zero(a.rows, b.cols));
    for (Index first = 0; first < a.cols; first += rows_at_a_time) {
      const Index count = std::min(rows_at_a_time, a.cols - first);
      parts.add(short_product(a.block(0, first, a.rows, count), right.middleRows(first, count)));
    }
    return parts.total();
  }

  static Dense<double> short_product(DeviceView<const double> a, const Dense<double>& right) {
    // With a stride of 1 in its type, Eigen does not copy A.
    using Stride = Eigen::OuterStride<>;
    using Columns = Eigen::Map<const Dense<double>, Eigen::Unaligned, Stride>;
    if (a.row_stride == 1) return Columns(a.data, a.rows, a.cols, Stride(a.col_stride)) * right;
    return Columns(a.data, a.cols, a.rows, Stride(a.row_stride)).transpose() * right;
  }
};

}  // namespace

hal::Made<hal::ModelMatrixEngine> Backend::make_model_matrix(Index /*max_rows*/, Index /*p*/) {
  return std::make_unique<Engine>();
}

}  // namespace gamhal::reference
