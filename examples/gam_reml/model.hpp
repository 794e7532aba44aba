// A generalized additive model as its files give it. Everything in this program throws on a failure.
#pragma once

#include <Eigen/Core>
#include <functional>
#include <string>
#include <vector>

#include "gamhal/gamhal.hpp"
#include "ranks.hpp"

namespace gam {

using gamhal::Family;
using gamhal::Index;
using Dense = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Resident = gamhal::DeviceMatrix<double>;

/// A symmetric matrix that is zero outside one block on its diagonal.
struct Penalty {
  std::string name;
  Index first = 0;
  Dense block;

  [[nodiscard]] Index size() const { return block.rows(); }
};

/// Adjacent coefficients that the summary reports together.
struct Term {
  std::string name;
  Index first = 0;
  Index size = 0;
};

struct Model {
  Family family = Family::gaussian;
  Ranks ranks;
  Resident x;  ///< This rank's rows alone. Every rank has all of the vectors.
  Vector y;
  Vector weights;  ///< Empty for ones.
  Vector offset;   ///< Empty for zeros.
  std::vector<Penalty> penalties;
  std::vector<Term> terms;  ///< Empty if the folder names none.

  /// This rank's part of a vector that has a value for each row, or is empty.
  [[nodiscard]] auto own(const Vector& all) const {
    return all.segment(ranks.first_row(all.size()), ranks.own_rows(all.size()));
  }
  [[nodiscard]] double weight(Index i) const { return weights.size() > 0 ? weights(i) : 1; }
  [[nodiscard]] double sum_of_squares() const {
    return weights.size() > 0 ? weights.dot(y.cwiseAbs2()) : y.squaredNorm();
  }
  /// The rows that have weight.
  [[nodiscard]] Index observations() const { return weights.size() > 0 ? (weights.array() > 0).count() : y.size(); }
};

/// Reads and checks the folder, and only then asks for the device, to which this rank's rows of X go.
Model read_model(const std::string& folder, Family family, const Ranks& ranks,
                 const std::function<gamhal::Device&()>& device);

/// Refuses ranks that have no rows, or that were given different models.
void check_ranks(const Model& model);

/// The log-likelihood of a perfect fit, less the part that depends on the scale.
double saturated_likelihood(const Model& model);

}  // namespace gam
