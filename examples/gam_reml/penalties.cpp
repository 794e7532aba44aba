#include "penalties.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace gam {
namespace {

/// Fractions of the largest eigenvalue: rounding explains one below the first, and no negative one beyond the second.
constexpr double zero_eigenvalue = 3e-13;
constexpr double negative_eigenvalue = -1e-7;

struct Spectrum {
  Vector values;
  Dense vectors;
  std::vector<Index> positive{};

  /// The square roots of the positive eigenvalues, each in a row of its own.
  [[nodiscard]] Penalties::Sparse roots() const {
    Dense result = Dense::Zero(std::ssize(positive), values.size());
    for (Index i = 0; i < result.rows(); ++i) result(i, positive[i]) = std::sqrt(values(positive[i]));
    return result.sparseView();
  }
};

Spectrum spectrum_of(const Dense& s, const std::string& name) {
  // A random effect has a diagonal penalty with thousands of rows.
  Spectrum all{s.diagonal(), Dense::Identity(s.rows(), s.cols())};
  if (!s.isDiagonal(0)) {
    const Eigen::SelfAdjointEigenSolver<Dense> solver(s);
    if (solver.info() != Eigen::Success) throw std::runtime_error("the eigenvalues of " + name + " did not converge");
    all = {solver.eigenvalues(), solver.eigenvectors()};
  }
  const double largest = all.values.cwiseAbs().maxCoeff();
  if (all.values.minCoeff() < negative_eigenvalue * largest) {
    throw std::runtime_error(name + " is not positive semidefinite, as a penalty must be");
  }
  for (Index j = 0; j < s.rows(); ++j) {
    if (all.values(j) > zero_eigenvalue * largest) all.positive.push_back(j);
  }
  return all;
}

}  // namespace

Penalties::Penalties(const std::vector<Penalty>& penalties, Index p) : parts_(penalties.size()) {
  std::vector<Index> order(penalties.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index k) { return penalties[k].first; });
  for (const Index k : order) {
    const Index first = penalties[k].first;
    if (groups_.empty() || first >= groups_.back().end) groups_.push_back({first, first, {}});
    groups_.back().end = std::max(groups_.back().end, first + penalties[k].size());
    groups_.back().members.push_back(k);
  }
  Dense basis = Dense::Identity(p, p);
  for (Group& group : groups_) {
    const Index size = group.end - group.first;
    basis.block(group.first, group.first, size, size) = rotate(group, penalties);
  }
  basis_ = basis.sparseView();
}

Dense Penalties::rotate(Group& group, const std::vector<Penalty>& penalties) {
  const auto set_part = [&](Index k, const Sparse& root) { parts_[k] = {group.first, root.transpose() * root, root}; };
  const Index size = group.end - group.first;
  std::vector<Dense> roots;
  Dense balanced = Dense::Zero(size, size);
  for (const Index k : group.members) {
    const Spectrum own = spectrum_of(penalties[k].block, penalties[k].name);
    if (group.members.size() == 1) {
      set_part(k, own.roots());
      group.rank = std::ssize(own.positive);
      return own.vectors;
    }
    Dense& root = roots.emplace_back(Dense::Zero(std::ssize(own.positive), size));
    root.middleCols(penalties[k].first - group.first, penalties[k].size()) = own.roots() * own.vectors.transpose();
    balanced += root.transpose() * root / own.values.maxCoeff();
  }

  const Spectrum joint = spectrum_of(balanced, "the sum of the penalties");
  group.rank = std::ssize(joint.positive);
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const Dense in_range = roots[i] * Dense(joint.vectors(Eigen::all, joint.positive));
    Dense root = Dense::Zero(in_range.rows(), size);
    root(Eigen::all, joint.positive) = in_range;
    set_part(group.members[i], root.sparseView());
    group.roots.conservativeResize(group.roots.rows() + in_range.rows(), group.rank);
    group.roots.bottomRows(in_range.rows()) = in_range;
  }
  return joint.vectors;
}

std::vector<Penalty> Penalties::blocks() const {
  std::vector<Penalty> result;
  result.reserve(parts_.size());
  for (const Part& part : parts_) result.push_back({"", part.first, part.block});
  return result;
}

Index Penalties::rank() const {
  Index sum = 0;
  for (const Group& group : groups_) sum += group.rank;
  return sum;
}

std::vector<Term> Penalties::terms() const {
  std::vector<Term> terms;
  for (const Group& group : groups_) {
    const std::string name = "columns " + std::to_string(group.first + 1) + '-' + std::to_string(group.end);
    terms.push_back({name, group.first, group.end - group.first});
  }
  return terms;
}

// Through the roots, since θᵀSₖθ cancels when λₖ is large and θ lies almost in the null space of Sₖ.
Vector Penalties::sizes(const Vector& lambda, const Vector& theta) const {
  Vector result(count());
  for (Index k = 0; k < count(); ++k) {
    const Part& part = parts_[k];
    result(k) = lambda(k) * (part.root * theta.segment(part.first, part.root.cols())).squaredNorm();
  }
  return result;
}

Dense Penalties::products(const Vector& lambda, const Vector& theta) const {
  Dense result = Dense::Zero(theta.size(), count());
  for (Index k = 0; k < count(); ++k) {
    const Part& part = parts_[k];
    const Vector half = lambda(k) * (part.root * theta.segment(part.first, part.root.cols()));
    result.col(k).segment(part.first, part.root.cols()) = part.root.transpose() * half;
  }
  return result;
}

Dense Penalties::double_traces(const Vector& lambda, const Dense& inverse) const {
  std::vector<Dense> columns;  // Those of H⁻¹Sₖ that are not zero.
  Dense result(count(), count());
  for (Index k = 0; k < count(); ++k) {
    columns.emplace_back(inverse.middleCols(parts_[k].first, parts_[k].block.rows()) * parts_[k].block);
    for (Index j = 0; j <= k; ++j) {
      const auto one = columns[k].middleRows(parts_[j].first, columns[j].cols());
      const auto other = columns[j].middleRows(parts_[k].first, columns[k].cols());
      result(j, k) = result(k, j) = lambda(j) * lambda(k) * one.cwiseProduct(other.transpose()).sum();
    }
  }
  return result;
}

Expansion Penalties::log_determinant(const Vector& lambda) const {
  Expansion result{0, Vector::Zero(count()), Dense::Zero(count(), count())};
  for (const Group& group : groups_) {
    if (group.members.size() == 1) {
      const Index k = group.members.front();
      const Vector eigenvalues = parts_[k].root.cwiseAbs2() * Vector::Ones(group.end - group.first);
      result.value += (eigenvalues.array().log() + std::log(lambda(k))).sum();
      result.gradient(k) = static_cast<double>(group.rank);
      continue;
    }
    // With [√λₖ Eₖ] = QR, S is RᵀR, and λₖ S⁻¹Sₖ is similar to QₖᵀQₖ. Forming S itself would lose the smaller
    // penalties.
    Dense stacked = group.roots;
    Index top = 0;
    for (const Index k : group.members) {
      stacked.middleRows(top, parts_[k].root.rows()) *= std::sqrt(lambda(k));
      top += parts_[k].root.rows();
    }
    const Eigen::HouseholderQR<Dense> qr(stacked);
    const Dense q = qr.householderQ() * Dense::Identity(stacked.rows(), group.rank);
    result.value += 2 * qr.matrixQR().diagonal().array().abs().log().sum();
    std::vector<Dense> shares;
    top = 0;
    for (const Index k : group.members) {
      const Dense own = q.middleRows(top, parts_[k].root.rows());
      top += own.rows();
      shares.emplace_back(own.transpose() * own);
      result.gradient(k) = shares.back().trace();
      for (std::size_t i = 0; i < shares.size(); ++i) {
        const Index j = group.members[i];
        result.hessian(j, k) = result.hessian(k, j) = -shares[i].cwiseProduct(shares.back()).sum();
      }
      result.hessian(k, k) += result.gradient(k);
    }
  }
  return result;
}

}  // namespace gam
