// gam_reml under mpirun.
#include <fstream>
#include <sstream>

#include "run.hpp"

namespace gamhal::test {
namespace {

using Words = std::vector<std::string>;

/// Starts a rank for each list of arguments.
Outcome mpirun(const Target& target, const std::vector<Words>& ranks) {
  if constexpr (!HAVE_MPI) skip("built without MPI");
  // Open MPI must be told to run as root or on few cores, and keeps memory that a leak checker would report.
  Words command{"env",
                "OMPI_ALLOW_RUN_AS_ROOT=1",
                "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                "OMPI_MCA_rmaps_base_oversubscribe=1",
                "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
                "LSAN_OPTIONS=detect_leaks=0",
                "timeout",
                "120",
                "mpirun"};
  for (const Words& arguments : ranks) {
    command.insert(command.end(), {"-n", "1", find_example("gam_reml"), "--json", "--device"});
    command.emplace_back(target.is_cuda() ? "cuda" : "reference");
    command.insert(command.end(), arguments.begin(), arguments.end());
    command.emplace_back(":");
  }
  command.pop_back();
  return spawn(command);
}

std::vector<double> fitted_values(const std::string& path) {
  std::ifstream file(path);
  std::string header;
  std::getline(file, header);
  std::vector<double> values;
  for (double value = 0; file >> value; file.ignore()) values.push_back(value);
  return values;
}

/// Eleven rows, so that no count of ranks divides them.
void write_model(const Scratch& folder, const std::string& first_response) {
  const auto put = [&](const std::string& name, const std::string& body) {
    static_cast<void>(folder.matrix(name + ".mtx", "array real general", body));
  };
  std::ostringstream x;
  x << "11 3\n";
  for (int e = 0; e < 33; ++e) x << (e < 11 ? 1 : e < 22 ? e % 11 : e % 4) << '\n';
  put("X", x.str());
  put("S1", "3 3\n0\n0\n0\n0\n1\n0\n0\n0\n1\n");
  put("y", "11 1\n" + first_response + " 0 2 5 3 4 9 14 8 13 30\n");
  put("weights", "11 1\n1 2 1 0 3 1 1 2 1 1 2\n");
  put("offset", "11 1\n0 .1 .2 0 -.3 0 .5 0 0 .1 0\n");
}

PROGRAM_TEST("gam_reml gives the same fit on one, two and three ranks") {
  const Scratch folder;
  write_model(folder, "1");
  for (Words arguments : {Words{folder.path(), "--family", "poisson"}, Words{folder.path(), "--family", "gaussian"},
                          Words{"--simulate", "--rows", target.is_cuda() ? "10000" : "600"}}) {
    if (arguments.front() == "--simulate" && !fits(600)) continue;
    INFO(arguments.back());
    arguments.insert(arguments.end(), {"--fitted", folder.path("fitted.csv")});
    std::optional<Json> alone;
    std::vector<double> fitted_alone;
    for (const std::size_t count : {1U, 2U, 3U}) {
      const Outcome outcome = mpirun(target, std::vector(count, arguments));
      INFO(count << " ranks: " << outcome.err);
      REQUIRE(outcome.status == 0);
      const Json fit(outcome.out);
      CHECK(fit.number("ranks") == count);
      CHECK(outcome.err.find("iteration  0") == outcome.err.rfind("iteration  0"));
      if (!alone) {
        alone = fit;
        fitted_alone = fitted_values(folder.path("fitted.csv"));
        continue;
      }
      expect_at_most(relative_error({fit.number("reml_score")}, {alone->number("reml_score")}), 1e-10, "the score");
      for (const char* key : {"coefficients", "coefficient_se", "term_edf"}) {
        expect_at_most(relative_error(fit.numbers(key), alone->numbers(key)), 1e-7, key);
      }
      expect_at_most(relative_error(fitted_values(folder.path("fitted.csv")), fitted_alone), 1e-7, "fitted values");
    }
  }
}

PROGRAM_TEST("a failure on one rank ends them all, with its message") {
  const Scratch good;
  const Scratch other;
  write_model(good, "1");
  for (const auto& [response, phrase] :
       {std::pair{"-1", "row 1 is -1"}, std::pair{"2", "differs from that of rank 0"}}) {
    write_model(other, response);
    const Outcome outcome =
        mpirun(target, {{good.path(), "--family", "poisson"}, {other.path(), "--family", "poisson"}});
    INFO(outcome.err);
    CHECK(outcome.status == 1);
    CHECK(outcome.out.empty());
    CHECK(outcome.err.find("gam_reml: rank 1: ") != std::string::npos);
    CHECK(outcome.err.find(phrase) != std::string::npos);
  }
}

}  // namespace
}  // namespace gamhal::test
