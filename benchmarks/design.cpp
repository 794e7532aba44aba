// Suite `design`: the products of a Design on large models, making one, and binning.
//
// With U the model's probe, a column for each term, A = X U is formed from its definition. Each product with X is then
// checked by the dense product with A that it implies, such as Uᵀ (XᵀWX) U = AᵀWA.
#include <algorithm>
#include <cmath>
#include <limits>

#include "design_kernels.hpp"
#include "design_models.hpp"
#include "inputs.hpp"

namespace gamhal::bench {
namespace {

using Input = DeviceView<const double>;
using Resident = DeviceMatrix<double>;

constexpr double probe_limit = 1e-12;

/// The largest of `measure(i, j)` over a matrix. NaN counts as infinity.
template <class Measure>
double largest(const Matrix<double>& shape, const Measure& measure) {
  double result = 0;
  for (Index j = 0; j < shape.cols(); ++j) {
    for (Index i = 0; i < shape.rows(); ++i) {
      const double value = std::abs(measure(i, j));
      result = std::isnan(value) ? std::numeric_limits<double>::infinity() : std::max(result, value);
    }
  }
  return result;
}

double used_bytes(Bench& bench) {
  bench.device().release_workspace().value();
  std::size_t free = 0;
  std::size_t total = 0;
  require(cudaMemGetInfo(&free, &total));
  return static_cast<double>(total - free);
}

/// One model, with what its rows share.
class Trial {
 public:
  Trial(Bench& bench, const std::string& name, Index n)
      : bench_(bench),
        model_(bench, name, n),
        design_(create()),
        n_(n),
        p_(design_.cols()),
        t_(std::ssize(model_.terms())),
        a_(model_.probed_columns()),
        w_(standard_normal(bench, n, 1, 1, 2)),
        dense_(ModelMatrixPlan::create(bench.device(), std::max(n, p_), t_).value()) {
    require(reshape_normal(bench.stream(), w_, 2, 1, false));
    auto u = Matrix<double>::create(p_, t_).value();
    for (Index t = 0; t < t_; ++t) {
      const TermColumns& term = design_.terms()[t];
      std::copy_n(&model_.probe()[term.first], term.count, &u(term.first, t));
      term_of_.insert(term_of_.end(), term.count, t);
    }
    u_ = upload(bench.device(), u).value();
  }

  void gram(Row& row) {
    auto xtwx = bench_.matrix<double>(p_, p_);
    time(row, xtwx, [&] { return design_.gram({.weights = w_, .xtwx = xtwx}); });
    check_gram(row, xtwx);
    peer(row, [&](ModelMatrixPlan& plan, Input x) { return plan.gram(x, {.weights = head(w_, x), .xtwx = xtwx}); });
  }

  void multiply(Row& row) {
    const auto b = upload(bench_.device(), view(model_.probe())).value();
    auto out = bench_.matrix<double>(n_);
    time(row, out, [&] { return design_.multiply(b, out); });
    auto expected = bench_.matrix<double>(n_);
    dense_.multiply(a_, upload(bench_.device(), view(std::vector<double>(t_, 1))).value().view(), expected).value();
    check_vector(row, out, expected);
    peer(row, [&](ModelMatrixPlan& plan, Input x) { return plan.multiply(x, b, head(out, x)); });
  }

  void transposed(Row& row) {
    const auto r = standard_normal(bench_, n_, 1, 1, 3);
    auto out = bench_.matrix<double>(p_);
    time(row, out, [&] { return design_.multiply_transposed(r, out, w_); });
    auto found = bench_.matrix<double>(t_);
    auto expected = bench_.matrix<double>(t_);
    dense_.multiply_transposed(u_, out, found).value();
    dense_.multiply_transposed(a_, r, expected, w_).value();
    check_vector(row, found, expected);
    peer(row, [&](ModelMatrixPlan& plan, Input x) {
      return plan.multiply_transposed(x, r.view().block(0, 0, x.rows, 1), out, head(w_, x));
    });
  }

  /// M = U C Uᵀ.
  void leverage(Row& row) {
    const auto c = wishart(bench_, t_);
    const auto host_c = fetched(c);
    auto host_m = Matrix<double>::create(p_, p_).value();
    for (Index j = 0; j < p_; ++j) {
      for (Index i = j; i < p_; ++i)
        host_m(i, j) = model_.probe()[i] * host_c(term_of_[i], term_of_[j]) * model_.probe()[j];
    }
    const auto m = upload(bench_.device(), host_m).value();
    auto out = bench_.matrix<double>(n_);
    time(row, out, [&] { return design_.leverages(m, out); });
    auto expected = bench_.matrix<double>(n_);
    dense_.leverages(a_, c, expected).value();
    check_vector(row, out, expected);
    peer(row, [&](ModelMatrixPlan& plan, Input x) { return plan.leverages(x, m, head(out, x)); });
  }

  void creation(Row& row) {
    const auto destroy = [&] { const Design ended = std::move(design_); };
    row.ms = bench_.time(destroy, [&] { design_ = create(); }, Clock::wall);
    auto xtwx = bench_.matrix<double>(p_, p_);
    design_.gram({.weights = w_, .xtwx = xtwx}).value();
    check_gram(row, xtwx);
    const double with = used_bytes(bench_);
    destroy();
    row.note("device_bytes_per_row", (with - used_bytes(bench_)) / static_cast<double>(n_));
    design_ = create();
  }

 private:
  [[nodiscard]] Design create() const { return Design::create(bench_.device(), model_.rows(), model_.terms()).value(); }
  [[nodiscard]] Matrix<double> fetched(const Resident& values) const {
    return download(bench_.device(), values).value();
  }
  static DeviceView<double> head(Resident& column, Input x) { return column.view().block(0, 0, x.rows, 1); }

  template <class Call>
  void time(Row& row, Resident& out, const Call& call) {
    row.note("p", p_);
    row.ms = bench_.time([&] { bench_.fill_bytes(out); },
                         [&] {
                           call().value();
                           design_.check().value();
                         });
  }

  /// The dense plan on the rows that 16 GiB hold, scaled up.
  template <class Call>
  void peer(Row& row, const Call& call) {
    bench_.peer(row, [&] {
      const Index rows = std::min(n_, (Index{1} << 31) / p_ / 256 * 256);
      const auto x = standard_normal(bench_, rows, p_);
      auto plan = ModelMatrixPlan::create(bench_.device(), rows, p_).value();
      row.note("peer_scaled_from_rows", rows);
      const double ms = bench_.time([] {},
                                    [&] {
                                      call(plan, x).value();
                                      plan.check().value();
                                    });
      return ms * static_cast<double>(n_) / static_cast<double>(rows);
    });
  }

  void check_gram(Row& row, const Resident& xtwx) {
    const auto g = fetched(xtwx);
    std::vector<long double> found(static_cast<std::size_t>(t_ * t_));
    for (Index j = 0; j < p_; ++j) {
      for (Index t = 0; t < t_; ++t) {
        const TermColumns& term = design_.terms()[t];
        double sum = 0;
        for (Index i = term.first; i < term.first + term.count; ++i) sum += model_.probe()[i] * g(i, j);
        found[t * t_ + term_of_[j]] += sum * model_.probe()[j];
      }
    }
    auto resident = bench_.matrix<double>(t_, t_);
    dense_.gram(a_, {.weights = w_, .xtwx = resident}).value();
    const auto expected = fetched(resident);
    const auto error = [&](Index i, Index j) {
      return static_cast<double>(found[i * t_ + j] - expected(i, j)) / std::sqrt(expected(i, i) * expected(j, j));
    };
    row.check("probe_error", largest(expected, error), probe_limit);
  }

  void check_vector(Row& row, const Resident& resident_found, const Resident& resident_expected) const {
    const auto found = fetched(resident_found);
    const auto expected = fetched(resident_expected);
    row.check("probe_error",
              largest(found, [&](Index i, Index) { return found(i) - expected(i); }) / largest(expected, expected),
              probe_limit);
  }

  Bench& bench_;
  LargeModel model_;
  Design design_;
  Index n_, p_, t_;
  Resident a_, w_, u_;
  std::vector<Index> term_of_;
  ModelMatrixPlan dense_;
};

/// Of a uniform column, or of one with 365 values.
void measure_bin(Bench& bench, Row& row, Index n, bool whole) {
  auto x = standard_normal(bench, n);
  require(reshape_normal(bench.stream(), x, 365, 1, whole));
  Binned binned;
  row.ms = bench.time([&] { binned = {}; }, [&] { binned = bin(bench.device(), x).value(); }, Clock::wall);
  auto rounded = bench.matrix<double>(n);
  require(look_up_column(bench.stream(), binned.indices, binned.values.data(), rounded, false));
  const auto before = download(bench.device(), x).value();
  const auto after = download(bench.device(), rounded).value();
  row.check("values", static_cast<double>(binned.values.rows()), whole ? 365 : 1000);
  row.check("moved", largest(before, [&](Index i, Index) { return after(i) - before(i); }),
            whole ? 0 : 365.0 / 999 / 2);
}

void run(Bench& bench) {
  for (const auto& [name, exponent] : {std::pair{"additive", 3},
                                       {"additive", 6},
                                       {"additive", 7},
                                       {"additive", 8},
                                       {"uneven", 7},
                                       {"sites", 6},
                                       {"sites", 7},
                                       {"network", 7}}) {
    Lazy trial([&, model = name, n = std::lround(std::pow(10, exponent))] {
      return std::make_unique<Trial>(bench, model, n);
    });
    for (const auto& variant : {std::pair{"gram", &Trial::gram},
                                {"multiply", &Trial::multiply},
                                {"transposed", &Trial::transposed},
                                {"leverage", &Trial::leverage},
                                {"create", &Trial::creation}}) {
      bench.row(variant.first, name + ("-1e" + std::to_string(exponent)),
                [&](Row& row) { (*trial().*variant.second)(row); });
    }
  }
  bench.row("bin", "1e7", [&](Row& row) { measure_bin(bench, row, 10000000, false); });
  bench.row("bin", "whole-1e7", [&](Row& row) { measure_bin(bench, row, 10000000, true); });
}

const Registration registration("design", run);

}  // namespace
}  // namespace gamhal::bench
