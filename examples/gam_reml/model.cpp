#include "model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <stdexcept>

#include "matrix_market.hpp"
#include "symmetric_system.hpp"
#include "text_reader.hpp"

namespace gam {
namespace {

namespace fs = std::filesystem;
using Matrix = gamhal::Matrix<double>;

Eigen::Map<const Dense> as_dense(const Matrix& m) { return {m.data(), m.rows(), m.cols()}; }
std::string shape(Index rows, Index cols) { return std::to_string(rows) + " x " + std::to_string(cols); }

Matrix read_beside(const Matrix& x, const fs::path& path, Index rows, Index cols) {
  Matrix m = examples::read_matrix_market(path).value();
  if (m.rows() != rows || m.cols() != cols) {
    throw std::runtime_error(path.string() + " is " + shape(m.rows(), m.cols()) + ", but X.mtx is " +
                             shape(x.rows(), x.cols()) + ", so it must be " + shape(rows, cols));
  }
  return m;
}

Penalty read_penalty(const Matrix& x, const fs::path& path) {
  const Matrix file = read_beside(x, path, x.cols(), x.cols());
  examples::check_symmetric(file, path).value();
  const auto s = as_dense(file);
  Index first = 0;
  Index end = s.cols();
  while (first < end && s.col(first).isZero(0)) ++first;
  while (first < end && s.col(end - 1).isZero(0)) --end;
  if (first == end) throw std::runtime_error(path.string() + " is all zeros, so it penalizes nothing");
  return {path, first, s.block(first, first, end - first, end - first).selfadjointView<Eigen::Lower>()};
}

/// With k such files they must be S1.mtx to Sk.mtx, so a gap in the numbers is reported as a missing file.
std::vector<Penalty> read_penalties(const Matrix& x, const fs::path& folder) {
  const std::regex pattern("S[0-9]+\\.mtx");
  std::vector<Penalty> penalties;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!std::regex_match(entry.path().filename().string(), pattern)) continue;
    penalties.push_back(read_penalty(x, folder / ('S' + std::to_string(penalties.size() + 1) + ".mtx")));
  }
  return penalties;
}

/// The term on the current line, whose columns must lie from `least` to `most`, counting from 1.
Term read_term(const examples::TextReader& text, Index least, Index most) {
  const auto& words = text.words();
  const std::string rule = "a term is FIRST LAST NAME, separated by spaces";
  if (words.size() < 2) text.fail(rule);
  // The name may follow the last column without a space.
  const std::string_view last_word =
      examples::to_number(words[1]) ? words[1] : words[1].substr(0, words[1].find_first_not_of("+0123456789"));
  const bool joined = last_word.size() < words[1].size();
  if (last_word.empty() || (!joined && words.size() < 3)) text.fail(rule);

  const Index first = text.whole(words[0], "the first column");
  const Index last = text.whole(last_word, "the last column");
  if (first < least || last < first || last > most) {
    text.fail("the term has columns " + std::to_string(first) + " to " + std::to_string(last) +
              ", but the terms' columns must rise from 1 to at most " + std::to_string(most));
  }
  const char* name = joined ? std::to_address(last_word.end()) : words[2].data();
  return {std::string(name, std::to_address(words.back().end())), first - 1, last - first + 1};
}

std::vector<Term> read_terms(const fs::path& path, Index p) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  examples::TextReader text(*file.rdbuf(), path);
  std::vector<Term> terms;
  while (text.next_line()) {
    if (text.words()[0].starts_with('%')) continue;
    terms.push_back(read_term(text, terms.empty() ? 1 : terms.back().first + terms.back().size + 1, p));
  }
  return terms;
}

bool is_whole(double value) { return std::abs(value - std::round(value)) <= 1e-7 * std::max(1.0, value); }

/// What the response must be, or null if it is.
const char* unsuitable(Family family, double y, double weight) {
  if (family == Family::poisson && (y < 0 || !is_whole(y))) return "a poisson response is a count: 0, 1, 2, ...";
  if (family == Family::binomial && (y < 0 || y > 1 || (y < 1 && !is_whole(y * weight)))) {
    return "a binomial response is 0 or 1, or the share of successes among the trials in weights.mtx";
  }
  return nullptr;
}

void check_rows(const Model& model, const fs::path& folder) {
  const auto refuse = [&](const char* file, Index row, double value, const char* rule) {
    std::ostringstream text;
    text.precision(12);
    text << (folder / file).string() << ": row " << row + 1 << " is " << value << ", but " << rule;
    throw std::runtime_error(text.str());
  };
  for (Index i = 0; i < model.y.size(); ++i) {
    if (model.weight(i) < 0) refuse("weights.mtx", i, model.weight(i), "a weight may not be negative");
    if (const char* rule = unsuitable(model.family, model.y(i), model.weight(i))) refuse("y.mtx", i, model.y(i), rule);
  }
}

double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

}  // namespace

Model read_model(const std::string& folder, Family family, const Ranks& ranks,
                 const std::function<gamhal::Device&()>& device) {
  const fs::path root = folder;
  const Matrix x = examples::read_matrix_market(root / "X.mtx").value();
  if (x.size() == 0) throw std::runtime_error((root / "X.mtx").string() + " is empty");
  const auto column = [&](const char* name) -> Vector { return as_dense(read_beside(x, root / name, x.rows(), 1)); };
  Model model;
  model.family = family;
  model.ranks = ranks;
  model.y = column("y.mtx");
  if (fs::exists(root / "weights.mtx")) model.weights = column("weights.mtx");
  if (fs::exists(root / "offset.mtx")) model.offset = column("offset.mtx");
  if (fs::exists(root / "terms.txt")) model.terms = read_terms(root / "terms.txt", x.cols());
  check_rows(model, root);
  model.penalties = read_penalties(x, root);
  const auto rows = x.view().block(ranks.first_row(x.rows()), 0, ranks.own_rows(x.rows()), x.cols());
  model.x = gamhal::upload(device(), rows).value();
  return model;
}

void check_ranks(const Model& model) {
  if (model.y.size() < model.ranks.count) throw std::runtime_error("there are more ranks than rows");
  const auto real = [](auto value) { return static_cast<double>(value); };
  const std::array mine{real(model.family), real(model.y.size()), real(model.x.cols()), real(model.penalties.size()),
                        model.y.sum(),      model.weights.sum(),  model.offset.sum()};
  std::array first = mine;
  model.ranks.broadcast(first);
  if (model.ranks.rank > 0 && first != mine) throw std::runtime_error("the model differs from that of rank 0");
}

double saturated_likelihood(const Model& model) {
  long double sum = 0;
  for (Index i = 0; i < model.y.size(); ++i) {
    const double y = model.y(i);
    const double a = model.weight(i);
    if (a == 0) continue;
    if (model.family == Family::gaussian) {
      sum += std::log(a) / 2;
    } else if (model.family == Family::poisson) {
      sum += y > 0 ? a * (x_log_x(y) - y - std::lgamma(y + 1)) : 0;
    } else if (y > 0 && y < 1) {
      sum +=
          std::lgamma(a + 1) - std::lgamma(a * y + 1) - std::lgamma(a - a * y + 1) + a * (x_log_x(y) + x_log_x(1 - y));
    }
  }
  return static_cast<double>(sum);
}

}  // namespace gam
