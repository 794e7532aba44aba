// The caller's penalties, checked, and the map from the free parameters ρ = log λ to each penalty's λ.
#pragma once

#include <optional>
#include <span>

#include "fit/books.hpp"
#include "gamhal/fit.hpp"

namespace gamhal::fitter {

class Smoothing {
 public:
  Smoothing(Index p, std::span<const Penalty> penalties);

  /// Those whose λ is not fixed at zero. Each has a name, and no margin of zeros. "Each penalty" below means these.
  [[nodiscard]] const std::vector<Penalty>& penalties() const { return active_; }
  /// The number of free parameters.
  [[nodiscard]] Index count() const { return std::ssize(owners_); }
  [[nodiscard]] const std::string& name(Index parameter) const { return active_[owners_[parameter]].name; }
  /// A penalty's parameter, or `no_index` if its λ is fixed.
  [[nodiscard]] Index parameter_of(Index penalty) const { return parameters_[penalty]; }

  [[nodiscard]] Vector lambda(const Vector& rho) const;
  /// With a zero for each of the caller's penalties that was left out.
  [[nodiscard]] Vector reported(const Vector& lambda) const;

  /// Parameters at which each term is about half penalized, from the diagonal of XᵀWX.
  [[nodiscard]] Vector balanced(const Vector& information) const;
  /// The same, but for those whose start is given.
  [[nodiscard]] Vector start(Vector balanced) const;

 private:
  std::vector<Penalty> active_;
  std::vector<Index> places_;      ///< Of each of the caller's penalties in `active_`, or `no_index`.
  std::vector<Index> parameters_;  ///< Of each penalty.
  std::vector<Index> owners_;      ///< The first penalty of each parameter.
};

}  // namespace gamhal::fitter
