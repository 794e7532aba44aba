// Times gamhal against cuSOLVER and cuBLAS, and verifies what it timed. README.md has the method.
#include <CLI/CLI.hpp>
#include <iostream>
#include <regex>

#include "harness.hpp"
#include "report.hpp"

namespace gamhal::bench {
namespace {

constexpr int failed = 1;
constexpr int misused = 2;

int complain(const std::string& message, int status) {
  std::cerr << "bench: " << message << '\n';
  return status;
}

int run(int argc, char** argv) {
  std::vector<std::string> chosen;
  std::string pattern;
  bool json = false;
  bool no_peer = false;
  Settings settings;

  CLI::App app("Times gamhal against cuSOLVER and cuBLAS, and verifies what it timed.");
  app.add_option("SUITE", chosen, "The suites to run")->required()->check(CLI::IsMember(suites()));
  app.add_flag("--json", json, "Print one JSON object for each row");
  app.add_flag("--no-peer", no_peer, "Do not time the peers");
  app.add_option("--filter", pattern, "Run the rows in whose VARIANT/SHAPE this regular expression finds a match");
  app.add_flag("--once", settings.once, "For a profiler: one call for each row, with no warm-up and no peer");
  app.add_option("--budget-ms", settings.budget_ms, "How long to repeat each timed call")
      ->check(CLI::Range(0.0, 1e6))
      ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : misused;
  }

  std::regex filter;
  try {
    filter.assign(pattern);
  } catch (const std::regex_error& error) {
    return complain("--filter is not a regular expression: " + std::string(error.what()), misused);
  }

  Device device = open_cuda().value();
  const std::string& card = device.info().name;
  int rows = 0;
  int unverified = 0;
  settings.peers = !no_peer && !settings.once;
  settings.selects = [&](const std::string& name) { return std::regex_search(name, filter); };
  settings.print = [&](const Row& row) {
    if (rows++ == 0 && !json) print_table_head(card);
    json ? print_json(row, card) : print_table_row(row);
    unverified += row.verified() ? 0 : 1;
  };
  for (const std::string& name : chosen) {
    Bench bench(device, name, settings);
    suites().at(name)(bench);
  }

  if (rows == 0) return complain("--filter matches no row", misused);
  if (unverified > 0)
    return complain(std::to_string(unverified) + " of " + std::to_string(rows) + " rows failed", failed);
  return 0;
}

}  // namespace
}  // namespace gamhal::bench

int main(int argc, char** argv) {
  try {
    return gamhal::bench::run(argc, argv);
  } catch (const std::exception& error) {
    return gamhal::bench::complain(error.what(), gamhal::bench::failed);
  }
}
