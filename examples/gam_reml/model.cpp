#include "model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <regex>
#include <sstream>
#include <stdexcept>

#include "matrix_market.hpp"
#include "symmetric_system.hpp"
#include "text_reader.hpp"

namespace gam {
namespace {

namespace fs = std::filesystem;
using gamhal::Distribution;

std::string shape(Index rows, Index cols) { return std::to_string(rows) + " x " + std::to_string(cols); }

Matrix read_beside(const Matrix& x, const fs::path& path, Index rows, Index cols) {
  Matrix m = examples::read_matrix_market(path).value();
  if (m.rows() != rows || m.cols() != cols) {
    throw std::runtime_error(path.string() + " is " + shape(m.rows(), m.cols()) + ", but X.mtx is " +
                             shape(x.rows(), x.cols()) + ", so it must be " + shape(rows, cols));
  }
  return m;
}

void read_penalty(const Matrix& x, const fs::path& path, Model& model) {
  const Matrix s = read_beside(x, path, x.cols(), x.cols());
  examples::check_symmetric(s, path).value();
  const auto is_zero = [&](Index j) {
    return std::ranges::all_of(s.elements().subspan(j * s.rows(), s.rows()), [](double value) { return value == 0; });
  };
  Index first = 0;
  Index end = s.cols();
  while (first < end && is_zero(first)) ++first;
  while (first < end && is_zero(end - 1)) --end;
  if (first == end) throw std::runtime_error(path.string() + " is all zeros, so it penalizes nothing");
  model.add_penalty(path, first, Matrix::copy_of(s.view().block(first, first, end - first, end - first)).value());
  gamhal::Penalty& penalty = model.penalties.back();
  const auto term = std::ranges::find_if(model.terms, [&](const Term& t) { return overlaps(penalty, t); });
  if (term != model.terms.end()) penalty.name = term->name + " in " + penalty.name;
}

/// With k such files they must be S1.mtx to Sk.mtx, so a gap in the numbers is reported as a missing file.
void read_penalties(const Matrix& x, const fs::path& folder, Model& model) {
  const std::regex pattern("S[0-9]+\\.mtx");
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!std::regex_match(entry.path().filename().string(), pattern)) continue;
    read_penalty(x, folder / ('S' + std::to_string(model.penalties.size() + 1) + ".mtx"), model);
  }
}

/// Calls `read` on each line of a file that may be absent, but for the comments.
void read_lines(const fs::path& path, const std::function<void(const examples::TextReader&)>& read) {
  if (!fs::exists(path)) return;
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  examples::TextReader text(*file.rdbuf(), path);
  while (text.next_line()) {
    if (!text.words()[0].starts_with('%')) read(text);
  }
}

/// A line of penalties.txt.
void read_choices(const examples::TextReader& text, std::vector<gamhal::Penalty>& penalties) {
  const auto& words = text.words();
  const auto penalty_at = [&](std::string_view word) {
    const Index number = word.starts_with('S') ? text.whole(word.substr(1), "the penalty's number") : 0;
    if (number < 1 || number > std::ssize(penalties)) text.fail("there is no penalty " + std::string(word));
    return number - 1;
  };
  if (words.size() != 3) text.fail("a line is a penalty, one of rank, sp and shares, and a value: S2 rank 8");
  gamhal::Penalty& penalty = penalties[penalty_at(words[0])];
  if (words[1] == "rank") {
    penalty.rank = text.whole(words[2], "the rank");
  } else if (words[1] == "shares") {
    penalty.shares = penalty_at(words[2]);
  } else if (words[1] == "sp" && examples::to_number(words[2])) {
    penalty.lambda = examples::to_number(words[2]);
  } else {
    text.fail("expected rank, sp or shares, and its value");
  }
}

/// The ranges of coefficients that overlapping penalties cover together.
std::vector<Term> covered_ranges(std::vector<gamhal::Penalty> penalties) {
  std::ranges::sort(penalties, {}, &gamhal::Penalty::first);
  std::vector<Term> terms;
  for (const gamhal::Penalty& penalty : penalties) {
    if (terms.empty() || !overlaps(penalty, terms.back())) terms.push_back({"", penalty.first});
    Term& term = terms.back();
    term.count = std::max(term.count, penalty.first + penalty.matrix.rows - term.first);
    term.name = "columns " + std::to_string(term.first + 1) + '-' + std::to_string(term.first + term.count);
  }
  return terms;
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

bool is_whole(double value) { return std::abs(value - std::round(value)) <= 1e-7 * std::max(1.0, value); }

/// What the response must be, or null if it is.
const char* unsuitable(Distribution family, double y, double weight) {
  if (family == Distribution::poisson && (y < 0 || !is_whole(y))) return "a poisson response is a count: 0, 1, 2, ...";
  if (family == Distribution::binomial && (y < 0 || y > 1 || (y < 1 && !is_whole(y * weight)))) {
    return "a binomial response is 0 or 1, or the share of successes among the trials in weights.mtx";
  }
  return nullptr;
}

void check_rows(const Model& model, Distribution family, const fs::path& folder) {
  const auto refuse = [&](const char* file, Index row, double value, const char* rule) {
    std::ostringstream text;
    text.precision(12);
    text << (folder / file).string() << ": row " << row + 1 << " is " << value << ", but " << rule;
    throw std::runtime_error(text.str());
  };
  for (Index i = 0; i < std::ssize(model.y); ++i) {
    const double weight = model.weights.empty() ? 1 : model.weights[i];
    if (weight < 0) refuse("weights.mtx", i, weight, "a weight may not be negative");
    if (const char* rule = unsuitable(family, model.y[i], weight)) refuse("y.mtx", i, model.y[i], rule);
  }
}

}  // namespace

Model read_model(const std::string& folder, Distribution distribution, const Ranks& ranks,
                 const std::function<gamhal::Device&()>& device) {
  const fs::path root = folder;
  const Matrix x = examples::read_matrix_market(root / "X.mtx").value();
  if (x.size() == 0) throw std::runtime_error((root / "X.mtx").string() + " is empty");
  const auto column = [&](const char* name) {
    const Matrix values = read_beside(x, root / name, x.rows(), 1);
    return Vector(values.elements().begin(), values.elements().end());
  };
  const auto optional_column = [&](const char* name) { return fs::exists(root / name) ? column(name) : Vector(); };
  Model model;
  model.ranks = ranks;
  model.y = column("y.mtx");
  model.weights = optional_column("weights.mtx");
  model.offset = optional_column("offset.mtx");
  const Vector starts = optional_column("starts.mtx");
  for (Index i = 0; i < std::ssize(starts) && ranks.count == 1; ++i) {
    if (starts[i] != 0) model.series_starts.push_back(i);
  }
  if (fs::exists(root / "basis.mtx")) model.basis = read_beside(x, root / "basis.mtx", x.cols(), x.cols());
  read_lines(root / "terms.txt", [&](const auto& text) {
    const Index least = model.terms.empty() ? 1 : model.terms.back().first + model.terms.back().count + 1;
    model.terms.push_back(read_term(text, least, x.cols()));
  });
  check_rows(model, distribution, root);
  read_penalties(x, root, model);
  read_lines(root / "penalties.txt", [&](const auto& text) { read_choices(text, model.penalties); });
  if (model.terms.empty()) model.terms = covered_ranges(model.penalties);
  const auto rows = x.view().block(ranks.first_row(x.rows()), 0, ranks.own_rows(x.rows()), x.cols());
  model.x = gamhal::upload(device(), rows).value();
  return model;
}

void check_ranks(const Model& model, const gamhal::FitOptions& options) {
  if (std::ssize(model.y) < model.ranks.count) throw std::runtime_error("there are more ranks than rows");
  const auto real = [](auto value) { return static_cast<double>(value); };
  const auto sum = [](const Vector& values) { return std::accumulate(values.begin(), values.end(), 0.0); };
  const std::array mine{
      real(options.family.distribution), real(options.method), real(model.y.size()), real(model.x.cols()),
      real(model.penalties.size()),      sum(model.y),         sum(model.weights),   sum(model.offset)};
  std::array first = mine;
  model.ranks.broadcast(first);
  if (model.ranks.rank > 0 && first != mine) throw std::runtime_error("the model differs from that of rank 0");
}

gamhal::Design take_design(gamhal::Device& device, Model& model, bool tridiagonal) {
  const Resident x = std::move(model.x);
  std::vector<gamhal::Term> parts;
  Index done = 0;
  const auto add_up_to = [&](Index end, const std::string& name) {
    if (end > done) parts.push_back({name, x.view().block(0, done, x.rows(), end - done)});
    done = end;
  };
  for (const Term& term : model.terms) {
    add_up_to(term.first, "");
    add_up_to(term.first + term.count, term.name);
  }
  add_up_to(x.cols(), "");
  return gamhal::Design::create(device, x.rows(), parts, {.tridiagonal = tridiagonal}).value();
}

}  // namespace gam
