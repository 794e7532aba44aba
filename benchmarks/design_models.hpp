// Large models as the terms of a Design: P-splines of seeded covariates, binned on the device.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "gamhal/design.hpp"
#include "harness.hpp"

namespace gamhal::bench {

/// - `additive`: an intercept and eight smooths of 1000 bins. `uneven` has 39% of the rows in one bin of each.
/// - `sites` and `network`: readings at 2000 sites over 40 years, with a random effect, smooths by a factor, and
/// tensors.
class LargeModel {
 public:
  LargeModel(Bench& bench, const std::string& name, Index rows);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }

  /// Seeded coefficients, term after term. Each term's are a Kronecker product, so that its part of Xu is easy to form.
  [[nodiscard]] const std::vector<double>& probe() const { return probe_; }
  /// Those parts, a column for each term, from their definition.
  [[nodiscard]] DeviceMatrix<double> probed_columns() const;

 private:
  struct Covariate {
    DeviceMatrix<std::int32_t> indices;
    Matrix<double> values;
  };

  const Covariate& binned(const DeviceMatrix<double>& columns);
  /// As `reshape_normal` gives.
  const Covariate& drawn(double scale, double power, bool whole = false);
  /// From a row of values for each site.
  const Covariate& of_site(const Covariate& site, HostView<const double> values);
  Marginal tabled(const Covariate& x, Index cols, const std::function<double(Index, Index)>& entry);
  /// k cubic B-splines; for two covariates, the first k of their products. Without the first, it leaves out a constant.
  Marginal spline(const Covariate& x, Index k, bool without_first = true);

  void add_site_terms(bool network);
  /// With `centred`, the term has a reflector.
  void add(std::vector<Marginal> marginals, bool centred = false);

  Bench& bench_;
  Index rows_;
  std::uint64_t seed_ = 100;
  std::deque<Covariate> covariates_;
  std::deque<Matrix<double>> tables_;
  std::vector<Term> terms_;
  std::vector<double> probe_;
  std::vector<std::vector<std::vector<double>>> probed_levels_;  ///< For each term and marginal, table times probe.
};

}  // namespace gamhal::bench
