#include "verify.hpp"

#include <algorithm>
#include <limits>

#include "cholesky_peer.hpp"
#include "error_kernels.hpp"
#include "product.hpp"

namespace gamhal::bench {
namespace {

template <class T>
constexpr double epsilon = std::numeric_limits<T>::epsilon();

DeviceMatrix<double> zeros(Bench& bench, Index count) {
  auto out = bench.matrix<double>(count);
  bench.fill_bytes(out, 0);
  return out;
}

double fetch(Bench& bench, const DeviceMatrix<double>& scalar) {
  return download(bench.device(), scalar.view()).value()(0);
}

}  // namespace

double backward_error(Bench& bench, DeviceView<const double> a, DeviceView<const double> b,
                      DeviceView<const double> x) {
  auto norms = zeros(bench, 4 * b.cols * b.batch);
  auto largest = zeros(bench, 1);
  require(measure_backward_error(bench.stream(), a, b, x, norms.data(), largest.data()));
  return fetch(bench, largest) / epsilon<double>;
}

template <class T>
FactorErrors factor_errors(Bench& bench, const DeviceMatrix<T>& a, DeviceMatrix<T>& lower) {
  constexpr bool has_low_part = std::is_same_v<T, double>;
  const Index n = a.rows();
  const Index batch = a.batch();
  const Index low_rows = has_low_part ? n : 0;
  auto high = bench.matrix<double>(n, n, batch);
  auto low = bench.matrix<double>(low_rows, n, batch);
  auto high_product = bench.matrix<double>(n, std::min(n, panel_width), batch);
  auto low_product = bench.matrix<double>(low_rows, std::min(n, panel_width), batch);
  auto sums = zeros(bench, 2 * n * batch);
  auto scaled = zeros(bench, 1);
  auto norm = zeros(bench, 1);

  require(split_factor(bench.stream(), a.view(), lower.data(), high.data(), low.data()));
  for (Index first = 0; first < n; first += panel_width) {
    const Index width = std::min(panel_width, n - first);
    const auto multiply = [&](DeviceView<double> left, DeviceView<double> right, double beta, DeviceView<double> out) {
      out = out.block(0, 0, n - first, width);
      multiply_transposed(bench, 1, left.block(first, 0, n - first, first + width),
                          right.block(first, 0, width, first + width), beta, out);
      return out;
    };
    ProductPanel panel{first, multiply(high, high, 0, high_product), {}};
    if constexpr (has_low_part) {
      multiply(high, low, 0, low_product);
      panel.low = multiply(low, lower, 1, low_product);
    }
    require(measure_panel(bench.stream(), a.view(), panel, sums.data(), scaled.data()));
  }
  require(measure_norm_ratio(bench.stream(), sums.data(), n, batch, norm.data()));
  return {fetch(bench, scaled) / epsilon<T>, fetch(bench, norm)};
}

template <class T>
DeviceMatrix<T> verify_factor(Bench& bench, Row& row, const DeviceMatrix<T>& a, CholeskyPlan<T>& plan,
                              Accuracy accuracy) {
  auto lower = bench.matrix<T>(a.rows(), a.cols(), a.batch());
  bench.fill_bytes(lower);
  plan.lower(lower).value();
  plan.check().value();
  const FactorErrors errors = factor_errors(bench, a, lower);
  if (accuracy == Accuracy::fast) {
    row.check("norm_error", errors.norm, std::min(20 * static_cast<double>(a.rows()) * epsilon<T>, 0.01));
    return lower;
  }
  double limit = ratio_limit;
  if (errors.scaled > limit) {
    auto peer_lower = peer_factor(bench, a);
    const double peers = factor_errors(bench, a, peer_lower).scaled;
    row.note("peer_factor_error_eps", peers);
    limit = std::max(limit, 10 * peers);
  }
  row.check("factor_error_eps", errors.scaled, limit);
  return lower;
}

void verify_logdet(Bench& bench, Row& row, const DeviceMatrix<double>& lower, const DeviceMatrix<double>& logdet) {
  auto largest = zeros(bench, 1);
  require(measure_logdet_error(bench.stream(), lower, logdet.data(), largest.data()));
  row.check("logdet_error_eps", fetch(bench, largest) / epsilon<double>, ratio_limit);
}

template FactorErrors factor_errors(Bench&, const DeviceMatrix<float>&, DeviceMatrix<float>&);
template FactorErrors factor_errors(Bench&, const DeviceMatrix<double>&, DeviceMatrix<double>&);
template DeviceMatrix<float> verify_factor(Bench&, Row&, const DeviceMatrix<float>&, CholeskyPlan<float>&, Accuracy);
template DeviceMatrix<double> verify_factor(Bench&, Row&, const DeviceMatrix<double>&, CholeskyPlan<double>&, Accuracy);

}  // namespace gamhal::bench
