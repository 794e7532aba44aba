// The gam_reml example.
#include <cmath>
#include <fstream>
#include <numbers>
#include <sstream>

#include "run.hpp"
#include "saved_text.hpp"

namespace gamhal::test {
namespace {

Json fit(const Target& target, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"gam_reml", "--json"});
  const Outcome outcome = run(target, arguments);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return Json(outcome.out);
}

std::string joined(const std::vector<double>& values, char separator) {
  std::ostringstream text;
  text.precision(17);
  for (const double& value : values) text << (&value == values.data() ? "" : std::string(1, separator)) << value;
  return text.str();
}

void check_against_mgcv(const Target& target, const std::string& name) {
  INFO(name);
  const auto folder = data_path("gam/" + name);
  const Json expected = Json::read(folder / "expected.json");
  const auto distance = [&](const Json& json, const char* key) {
    return std::abs(json.number(key) - expected.number(key));
  };

  const Json fixed =
      fit(target, {folder, "--family", expected.text("family"), "--sp", joined(expected.numbers("sp"), ',')});
  for (const char* key : {"reml_score", "edf_total", "deviance", "scale"})
    expect_at_most(distance(fixed, key), 1e-6, key);
  expect_at_most(relative_error(fixed.numbers("coefficients"), expected.numbers("coefficients")), 1e-6, "coefficients");
  const auto found = fixed.numbers("coefficient_se");
  const auto wanted = expected.numbers("coefficient_se");
  REQUIRE(found.size() == wanted.size());
  for (std::size_t j = 0; j < found.size(); ++j) CHECK(std::abs(found[j] / wanted[j] - 1) < 1e-6);

  // An inexact gradient would stop at another score.
  const Json cold = fit(target, {folder, "--family", expected.text("family")});
  expect_at_most(distance(cold, "reml_score"), 1e-4, "the score from a cold start");
  expect_at_most(distance(cold, "edf_total"), 1e-3, "the edf from a cold start");
}

/// A folder of small files, whose values are given column by column.
class Folder : public Scratch {
 public:
  void put(const std::string& name, Index cols, const std::vector<double>& values) const {
    const std::string size = std::to_string(std::ssize(values) / cols) + ' ' + std::to_string(cols) + '\n';
    static_cast<void>(matrix(name + ".mtx", "array real general", size + joined(values, '\n') + '\n'));
  }
};

PROGRAM_TEST("gam_reml reproduces mgcv's small models") {
  for (const char* name : {"mcycle_gauss_tp", "coal_pois_ps", "pima_binom_add", "airquality_gauss_te"})
    check_against_mgcv(target, name);
}

PROGRAM_TEST("gam_reml reproduces mgcv's model with random effects") {
  need_size(7230);
  if (!target.is_cuda()) need_huge();
  check_against_mgcv(target, "egsingle_gauss_re");
}

PROGRAM_TEST("gam_reml summarizes the data that ships with it, and shows its progress") {
  if (!std::filesystem::exists(EXAMPLE_DATA)) skip("the source tree has moved");
  const Outcome outcome = run(target, {"gam_reml", "--family", "gaussian", EXAMPLE_DATA "/airquality"});
  CHECK(outcome.status == 0);
  CHECK(outcome.err.starts_with("iteration  0  score"));
  for (const char* phrase : {"te(Wind,Temp)       35     14.107  1.909", "REML score 74.27046", "deviance 16.022"}) {
    CHECK(outcome.out.find(phrase) != std::string::npos);
  }
}

PROGRAM_TEST("gam_reml takes weights and an offset, and writes fitted values") {
  // One rate: Σ a y / Σ a exp(offset) = 10 / 5, whose logarithm has variance 1 / 10.
  const Folder folder;
  folder.put("X", 1, {1, 1, 1});
  folder.put("y", 1, {2, 4, 99});
  folder.put("weights", 1, {3, 1, 0});
  folder.put("offset", 1, {0, std::numbers::ln2, 0});
  const Json json = fit(target, {folder.path(), "--family", "poisson", "--fitted", folder.path("fitted.csv")});
  CHECK(relative_error(json.numbers("coefficients"), {std::numbers::ln2}) < 1e-12);

  std::ifstream file(folder.path("fitted.csv"));
  std::string line;
  std::getline(file, line);
  CHECK(line == "fitted,se,link,link_se");
  for (const double mean : {2, 4, 2}) {
    std::vector<double> row(4);
    for (double& value : row) (file >> value).ignore();
    CHECK(relative_error(row, {mean, mean * std::sqrt(0.1), std::log(mean), std::sqrt(0.1)}) < 1e-12);
  }
}

PROGRAM_TEST("gam_reml finds the smooth functions that it simulates") {
  need_size(2000);
  const auto edf = fit(target, {"--simulate", "--rows", "2000"}).numbers("term_edf");
  REQUIRE(edf.size() == 8);
  CHECK(edf.front() < 4);  // A straight line.
  CHECK(edf.back() > 10);  // Three and a half waves.
}

PROGRAM_TEST("gam_reml stays accurate as a smoothing parameter grows without bound") {
  // With second differences, the limit is a straight line.
  constexpr Index n = 40;
  std::vector<double> x(n * n);
  std::vector<double> s(n * n);
  std::vector<double> y(n);
  for (Index i = 0; i < n; ++i) {
    x[i * n + i] = 1;
    y[i] = static_cast<double>(i + i % 2);
    for (Index e = 0; i + 2 < n && e < 9; ++e)
      s[(i + e / 3) * n + i + e % 3] += (e / 3 == 1 ? -2 : 1) * (e % 3 == 1 ? -2 : 1);
  }
  const Folder folder;
  folder.put("X", n, x);
  folder.put("S1", n, s);
  folder.put("y", 1, y);
  const Json large = fit(target, {folder.path(), "--family", "gaussian", "--sp", "1e14"});
  const Json vast = fit(target, {folder.path(), "--family", "gaussian", "--sp", "1e30"});
  expect_at_most(std::abs(large.number("reml_score") - vast.number("reml_score")), 1e-8, "the change in the score");
  expect_at_most(std::abs(vast.number("edf_total") - 2), 1e-10, "the edf beyond those of a line");
}

PROGRAM_TEST("gam_reml names the cause of a fit that fails") {
  const Folder folder;
  const auto attempt = [&](const char* family) { return run(target, {"gam_reml", folder.path(), "--family", family}); };
  folder.put("X", 2, {1, 1, 1, 1, -2, -1, 1, 2});
  folder.put("y", 1, {0, 0, 1, 1});
  expect_failure(attempt("binomial"), 1, {"not converged", "separate the response"});
  folder.put("y", 1, {0, 1, 3, 4});
  expect_failure(attempt("gaussian"), 1, {"not converged", "fit the response exactly"});
  folder.put("X", 2, {1, 1, 1, 1, 2, 2, 2, 2});
  std::ofstream(folder.path("terms.txt")) << "2 2 dose\n";
  const Outcome dependent = attempt("poisson");
  CHECK((dependent.status == 0 && dependent.err.starts_with("gam_reml: warning: dropped")));
  CHECK(dependent.err.ends_with("column 2 (dose)\n"));
  folder.put("S1", 2, {0, 0, 0, 1});
  CHECK(fit(target, {folder.path(), "--family", "poisson"}).numbers("dropped").empty());
}

HOST_TEST("gam_reml names the file that does not suit") {
  const Folder folder;
  const auto attempt = [&](const char* family, std::vector<std::string> more = {}) {
    more.insert(more.begin(), {"gam_reml", folder.path(), "--family", family, "--device", "reference"});
    return run(more);
  };
  expect_failure(attempt("gaussian"), 1, {"X.mtx", "No such file"});
  folder.put("X", 2, {1, 1, 1, 0, 1, 3});
  folder.put("y", 1, {1, 2});
  expect_failure(attempt("gaussian"), 1, {"y.mtx is 2 x 1", "X.mtx is 3 x 2"});
  folder.put("y", 1, {1, 0.5, -1});
  expect_failure(attempt("poisson"), 1, {"y.mtx: row 2 is 0.5", "count"});
  expect_failure(attempt("binomial"), 1, {"y.mtx: row 2 is 0.5", "0 or 1"});
  folder.put("S2", 2, {0, 0, 0, 1});
  expect_failure(attempt("gaussian"), 1, {"S1.mtx", "No such file"});
  folder.put("S1", 1, {1});
  expect_failure(attempt("gaussian"), 1, {"S1.mtx is 1 x 1", "2 x 2"});
  folder.put("S1", 2, {1, 2, 2, 1});
  expect_failure(attempt("gaussian"), 1, {"S1.mtx is not positive semidefinite"});
  folder.put("S1", 2, {1, 0, 1, 1});
  expect_failure(attempt("gaussian"), 1, {"S1.mtx", "symmetric"});
  folder.put("S1", 2, {0, 0, 0, 0});
  expect_failure(attempt("gaussian"), 1, {"S1.mtx is all zeros"});
  folder.put("S1", 2, {1, 0, 0, 1});
  expect_failure(attempt("gaussian", {"--sp", "1"}), 1, {"--sp", "2 penalties"});
  expect_failure(attempt("gaussian", {"--sp", "1,1", "--fitted", folder.path("no/such.csv")}), 1,
                 {"cannot write", "such.csv"});
  for (const char* line : {"S3 rank 1", "S1 rank", "S1 sp high", "S2 shares 1", "S1 size 2"}) {
    std::ofstream(folder.path("penalties.txt")) << "S1 rank 2\n" << line << '\n';
    expect_failure(attempt("gaussian"), 1, {"penalties.txt: line 2"});
  }
  std::ofstream(folder.path("terms.txt")) << "2 3 s(x)\n";
  expect_failure(attempt("gaussian"), 1, {"terms.txt: line 1"});
}

HOST_TEST("gam_reml reads terms.txt however it was saved") {
  const Folder folder;
  folder.put("X", 3, {1, 1, 1, 1, 1, 0, 1, 2, 3, 4, 0, 1, 4, 9, 16});
  folder.put("y", 1, {1, 3, 2, 7, 4});
  const auto attempt = [&](const std::string& terms) {
    std::ofstream(folder.path("terms.txt"), std::ios::binary) << terms;
    return run({"gam_reml", folder.path(), "--family", "gaussian", "--device", "reference", "--json"});
  };
  const auto expect_terms = [&](const std::string& terms, const std::string& names) {
    const Outcome outcome = attempt(terms);
    INFO(terms << outcome.err << outcome.out);
    REQUIRE(outcome.status == 0);
    CHECK(outcome.out.find("\"terms\":[" + names + ']') != std::string::npos);
    CHECK(relative_error(Json(outcome.out).numbers("term_edf"), {1, 2}) < 1e-10);
  };
  const std::string plain = "1 1 mean\n2 3 s(H\u00f6he)\n";
  const std::u16string wide = u"1 1 mean\r\n2 3 s(H\u00f6he)\r\n";
  for (const std::string& text :
       {plain, "\ufeff" + plain, "% first last name\n\n" + plain + "\x1a", plain.substr(0, plain.size() - 1),
        replaced(plain, '\n', "\r"), replaced(plain, '\n', " \t\r\n"), replaced(plain, ' ', "\t"),
        replaced(plain, ' ', "\u00a0"), replaced(plain, '3', "3.0e+00"), utf16(wide, true), utf16(wide, false),
        utf16(u"\ufeff" + wide, true), utf16(u"\ufeff" + wide, false)}) {
    expect_terms(text, "\"mean\",\"s(H\u00f6he)\"");
  }
  expect_terms("1 1mean\n2 3 a  %in%\u00a0\u2212b\n", "\"mean\",\"a  %in%\u00a0\u2212b\"");
  expect_terms("1 1 mean\n2 3 s(H\xf6he)\n", "\"mean\",\"s(H\ufffdhe)\"");
  CHECK(attempt("").out.find("\"terms\":[]") != std::string::npos);

  expect_failure(attempt("1 1 mean\r2;3;s(x)\r"), 1, {"terms.txt: line 2", "separated by spaces"});
  expect_failure(attempt("1 1\n"), 1, {"terms.txt: line 1", "FIRST LAST NAME"});
  expect_failure(attempt("1 2.5 mean\n"), 1, {"terms.txt: line 1", "whole number", "2.5"});
  expect_failure(attempt("1 2 mean\n2 3 s(x)\n"), 1, {"terms.txt: line 2", "columns 2 to 3"});
}

HOST_TEST("gam_reml refuses a wrong command line") {
  CHECK(run({"gam_reml", "--help"}).out.find("--fitted") != std::string::npos);
  expect_failure(run({"gam_reml"}), 2, {"DIR or --simulate"});
  expect_failure(run({"gam_reml", "folder"}), 2, {"--family is required"});
  expect_failure(run({"gam_reml", "folder", "--family", "beta"}), 2, {"poisson"});
  expect_failure(run({"gam_reml", "folder", "--family", "gamma", "--gamma", "1,2"}), 2, {"--gamma takes one"});
  for (const char* sp : {"1,0", "nan", "one"}) {
    expect_failure(run({"gam_reml", "folder", "--family", "poisson", "--sp", sp}), 2, {"--sp"});
  }
  expect_failure(run({"gam_reml", "--simulate", "--rows", "0"}), 2, {"--rows"});
}

}  // namespace
}  // namespace gamhal::test
