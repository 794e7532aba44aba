#include "fit/rows.hpp"

#include <array>
#include <charconv>

namespace gamhal::fitter {
namespace {

FamilySpec with_theta(FamilySpec family, std::optional<double> theta) {
  if (family.distribution == Distribution::negative_binomial) family.theta = theta.value_or(1);
  return family;
}

std::string text_of(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

}  // namespace

Rows::Rows(Workspace& work, Index n, const Observations& data, const FitOptions& options)
    : work_(work),
      data_(data),
      family_(with_theta(options.family, options.family.theta)),
      plan_(FamilyPlan::create(work.device(), family_).value()),
      eta_(work.allocate(n)),
      weights_(work.allocate(n)),
      scores_(work.allocate(n)),
      sums_(work.allocate(2)) {
  family_.link = plan_.link();
  require(data.y.rows == n, "y has " + std::to_string(data.y.rows) + " rows, but the design has " + std::to_string(n));
  work.fill(eta_, 0);
  const FamilyInput input{data.y, eta_, data.prior_weights, data.offset};
  plan_.evaluate(input, {.observations = rows_of(sums_.view(), 0)}).value();
  const Result<> status = plan_.check();
  // The other processes must not be left waiting.
  const bool refused = work.anywhere(!status);
  if (!status) name_bad_row(status.error());
  require(!refused, "the observations of another process were refused");

  count_ = work.summed(rows_of(sums_.view(), 0))[0];
  require(count_ > 0, "no row has a positive weight");
  if (given(data.prior_weights)) mean_prior_ = work.dot_rows(data.prior_weights) / count_;
  exact_fit_ = count_ * mean_prior_;
  if (family_.distribution == Distribution::gaussian) {
    work.combine({data.y, data.prior_weights}, scores_);
    exact_fit_ = work.dot_rows(data.y, scores_);
  }
  exact_fit_ *= 1e-26;

  require(std::abs(options.rho) < 1, "rho must lie between -1 and 1");
  for (const Index row : options.series_starts) require(row >= 0 && row < n, "series_starts has a row out of range");
  if (options.rho != 0) correlate(options.rho, options.series_starts);
}

// A failure is worth a search on the host. Whether a value is in range is asked of the plan, by halving.
void Rows::name_bad_row(const Error& error) {
  if (error.code != Errc::invalid_argument && error.code != Errc::not_finite) throw BadResultAccess(error);
  const auto part = [](In all, Index first, Index count) { return given(all) ? rows_of(all, first, count) : all; };
  Index first = 0;
  for (Index count = data_.y.rows; count > 1; count -= count / 2) {
    const auto half = [&](In all) { return part(all, first, count / 2); };
    plan_.evaluate({half(data_.y), half(eta_), half(data_.prior_weights), half(data_.offset)}, {}).value();
    const Result<> status = plan_.check();
    if (status || status.error().code != error.code) first += count / 2;
  }
  std::string values = "row " + std::to_string(first + 1) + ", counting from 1, has y = ";
  values += text_of(work_.own(part(data_.y, first, 1))[0]);
  for (const auto& [name, all] : {std::pair{", weight ", data_.prior_weights}, {", offset ", data_.offset}}) {
    if (given(all)) values += name + text_of(work_.own(part(all, first, 1))[0]);
  }
  fail(error.code, error.detail.empty() ? values : error.detail + ": " + values);
}

// The innovation of row i is (√aᵢ rᵢ − ρ √aᵢ₋₁ rᵢ₋₁) / √(1 − ρ²), and rᵀWr is the sum of their squares.
void Rows::correlate(double rho, const std::vector<Index>& starts) {
  require(is_linear(), "rho needs a Gaussian model with the identity link");
  const Index n = eta_.rows();
  require(count_ == work_.summed(Vector{static_cast<double>(n)})[0], "with rho, no prior weight may be 0");
  const Vector prior = given(data_.prior_weights) ? work_.own(data_.prior_weights) : Vector(eta_.rows(), 1);
  std::vector<bool> fresh(prior.size());
  for (const Index row : starts) fresh[row] = true;
  const double gain = 1 / (1 - rho * rho);
  Vector diagonal = prior;
  Vector beside = zeros(std::max<Index>(n - 1, 0));
  double links = 0;
  for (Index i = 1; i < n; ++i) {
    if (fresh[i]) continue;
    diagonal[i] *= gain;
    diagonal[i - 1] += rho * rho * gain * prior[i - 1];
    beside[i - 1] = -rho * gain * std::sqrt(prior[i - 1]) * std::sqrt(prior[i]);
    ++links;
  }
  work_.put(diagonal, weights_);
  off_diagonal_ = work_.put(beside);
  decorrelation_ = work_.summed(Vector{links})[0] * std::log(gain) / 2;
  correlated_ = true;
}

bool Rows::is_linear() const { return family_.distribution == Distribution::gaussian && is_canonical(); }

bool Rows::is_canonical() const {
  using enum Distribution;
  const auto is = [&](Distribution distribution, Link link) {
    return family_.distribution == distribution && family_.link == link;
  };
  return is(gaussian, Link::identity) || is(binomial, Link::logit) || is(poisson, Link::log) ||
         is(gamma, Link::inverse);
}

bool Rows::has_scale() const {
  using enum Distribution;
  return family_.distribution != binomial && family_.distribution != poisson &&
         family_.distribution != negative_binomial;
}

void Rows::set_theta(double theta) {
  family_.theta = theta;
  plan_ = FamilyPlan::create(work_.device(), family_).value();
}

bool Rows::evaluate(const FamilyOutput& output, Information information, double scale, std::optional<double> theta) {
  std::optional<FamilyPlan> other;
  if (theta) other = FamilyPlan::create(work_.device(), with_theta(family_, theta)).value();
  FamilyPlan& plan = other ? *other : plan_;
  plan.evaluate({data_.y, eta_, data_.prior_weights, data_.offset, information, scale}, output).value();
  return !work_.anywhere(!passes(plan.check(), Errc::not_finite));
}

double Rows::sum(Out FamilyOutput::* which, double scale, std::optional<double> theta) {
  FamilyOutput output;
  output.*which = rows_of(sums_.view(), 0);
  return evaluate(output, Information::expected, scale, theta) ? work_.summed(output.*which)[0] : infinity;
}

Differences Rows::theta_loss() {
  const auto loss = [&](double steps) {
    const FamilyOutput output{.deviance = rows_of(sums_.view(), 0), .saturated = rows_of(sums_.view(), 1)};
    if (!evaluate(output, Information::expected, 1, *family_.theta * std::exp(steps * Differences::step))) {
      fail(Errc::not_finite, "the likelihood of theta overflows");
    }
    const Vector sums = work_.summed(sums_);
    return sums[0] / 2 - sums[1];
  };
  return {loss(-1), loss(0), loss(1)};
}

void Rows::guess() {
  work_.fill(eta_, 0);
  Resident start = work_.allocate(eta_.rows());
  if (!evaluate({.start = start})) fail(Errc::not_finite, "the link of the response overflows");
  work_.copy(start, eta_);
}

Misfit Rows::reweight(Information information) {
  if (correlated_) {
    Resident residuals = work_.allocate(eta_.rows());
    plan_.evaluate({data_.y, eta_, {}, data_.offset}, {.scores = residuals}).value();
    if (work_.anywhere(!passes(plan_.check(), Errc::not_finite))) return {};
    weigh(residuals, scores_);
    const double deviance = work_.dot_rows(residuals, scores_);
    return {deviance, deviance};
  }
  const FamilyOutput output{.weights = weights_,
                            .deviance = rows_of(sums_.view(), 0),
                            .scores = scores_,
                            .pearson = rows_of(sums_.view(), 1)};
  if (!evaluate(output, information)) return {};
  const Vector sums = work_.summed(sums_);
  return {sums[0], sums[1]};
}

void Rows::weigh(In v, Out out) {
  work_.combine({weights_, v}, out);
  const Index pairs = off_diagonal_.rows();
  for (Index shift = 0; shift < 2 && pairs > 0; ++shift) {
    const Out target = rows_of(out, shift, pairs);
    work_.combine({off_diagonal_, rows_of(v, 1 - shift, pairs), target}, target);
  }
}

}  // namespace gamhal::fitter
