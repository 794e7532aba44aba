// A generalized additive model as its files give it. Everything in this program throws on a failure.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gamhal/gamhal.hpp"
#include "ranks.hpp"

namespace gam {

using gamhal::Index;
using Matrix = gamhal::Matrix<double>;
using Resident = gamhal::DeviceMatrix<double>;
using Vector = std::vector<double>;
/// Adjacent coefficients that the summary reports together.
using Term = gamhal::TermColumns;

struct Model {
  Ranks ranks;
  Resident x;  ///< This rank's rows alone. Every rank has all of the vectors.
  Vector y;
  Vector weights;  ///< Empty for ones.
  Vector offset;   ///< Empty for zeros.
  std::vector<Index> series_starts;
  std::vector<gamhal::Penalty> penalties;
  std::vector<Matrix> blocks;  ///< What the penalties view.
  std::vector<Term> terms;
  Matrix basis;  ///< The coefficients are reported as this times those of X. Empty for the identity.

  void add_penalty(std::string name, Index first, Matrix block) {
    penalties.push_back({std::move(name), first, block.view()});
    blocks.push_back(std::move(block));
  }
};

/// Whether a penalty has a smoothing parameter of its own to estimate.
inline bool is_free(const gamhal::Penalty& penalty) { return !penalty.lambda && !penalty.shares; }

inline bool overlaps(const gamhal::Penalty& penalty, const Term& term) {
  return penalty.first < term.first + term.count && term.first < penalty.first + penalty.matrix.rows;
}

/// Reads and checks the folder, and only then asks for the device, to which this rank's rows of X go.
Model read_model(const std::string& folder, gamhal::Distribution distribution, const Ranks& ranks,
                 const std::function<gamhal::Device&()>& device);

/// Refuses ranks that have no rows, or that were given different models.
void check_ranks(const Model& model, const gamhal::FitOptions& options);

/// Moves X into a Design whose terms have the model's names.
gamhal::Design take_design(gamhal::Device& device, Model& model, bool tridiagonal);

}  // namespace gam
