// The main program of every test binary: its flags, and a count in which a skip is not a pass.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <charconv>
#include <iomanip>
#include <iostream>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "support/run_state.hpp"

namespace gamhal::test {
namespace {

constexpr std::string_view usage =
    "  --require-gpu   fail, rather than skip, the cases that need a GPU when there is none\n"
    "  --huge          also run the cases that need tens of GB of device memory\n"
    "  --max-size N    leave out larger sizes\n"
    "  -tc='ROUTE:*'   run one route: reference, cuda-tuned, cuda-vendor or host\n"
    "  -d              print each case's time\n";

struct Tally {
  int passed = 0;
  int failed = 0;
  std::map<std::string, int> skips;
};

Tally& tally() {
  static Tally counts;
  return counts;
}

/// doctest's console output, without its totals, which would count a skipped case as passed.
class CountingReporter final : public doctest::ConsoleReporter {
 public:
  explicit CountingReporter(const doctest::ContextOptions& options) : ConsoleReporter(options) {}

  void test_run_start() override {}

  void test_case_start(const doctest::TestCaseData& data) override {
    ConsoleReporter::test_case_start(data);
    run_state().skip_reason.clear();
    run_state().left_out_a_size = false;
    run_state().failed_checks = 0;
  }

  void log_assert(const doctest::AssertData& data) override {
    if (data.m_failed) ++run_state().failed_checks;
    ConsoleReporter::log_assert(data);
  }

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    std::string& skip_reason = run_state().skip_reason;
    const bool checked_nothing = stats.numAssertsCurrentTest == 0;
    if (checked_nothing && skip_reason.empty() && run_state().left_out_a_size) skip_reason = "above --max-size";
    if (stats.testCaseSuccess && !skip_reason.empty()) {
      ++tally().skips[skip_reason];
      return;
    }
    if (stats.testCaseSuccess && !checked_nothing) {
      ++tally().passed;
    } else {
      ++tally().failed;
      s << "FAILED " << tc->m_name << (stats.testCaseSuccess ? ": it checks nothing\n" : "\n");
    }
    if (opt.duration) s << std::setw(7) << static_cast<int>(1000 * stats.seconds) << " ms  " << tc->m_name << '\n';
    s.flush();
  }

  void test_run_end(const doctest::TestRunStats& /*stats*/) override {
    int skipped = 0;
    for (const auto& [reason, count] : tally().skips) {
      s << "skipped " << count << ": " << reason << '\n';
      skipped += count;
    }
    s << tally().passed << " passed, " << tally().failed << " failed, " << skipped << " skipped\n" << std::flush;
  }
};

bool parse_size(std::string_view text, Index& size) {
  const auto [end, status] = std::from_chars(text.begin(), text.end(), size);
  return status == std::errc{} && end == text.end() && size >= 0;
}

/// Takes the harness's flags, and leaves doctest's. False if one is wrong.
bool take_flags(std::span<char*> arguments, std::vector<const char*>& rest) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view flag = arguments[i];
    if (flag == "--require-gpu") {
      run_state().require_gpu = true;
    } else if (flag == "--huge") {
      run_state().huge = true;
    } else if (flag == "--max-size") {
      ++i;
      if (i == arguments.size() || !parse_size(arguments[i], run_state().max_size)) return false;
    } else if (flag.starts_with("--max-size=")) {
      if (!parse_size(flag.substr(flag.find('=') + 1), run_state().max_size)) return false;
    } else {
      if (flag == "--help" || flag == "-h") std::cout << usage << '\n';
      rest.push_back(arguments[i]);
    }
  }
  return true;
}

}  // namespace
}  // namespace gamhal::test

int main(int argc, char** argv) {
  using namespace gamhal::test;
  std::vector<const char*> rest;
  if (!take_flags({argv, static_cast<std::size_t>(argc)}, rest)) {
    std::cerr << "--max-size needs a whole number\n" << usage;
    return 2;
  }
  doctest::registerReporter<CountingReporter>("counting", 0, true);
  doctest::Context context;
  context.setOption("reporters", "counting");
  context.setOption("no-breaks", true);
  context.applyCommandLine(static_cast<int>(rest.size()), rest.data());
  const int status = context.run();
  run_state().devices = {};  // Before the CUDA runtime shuts down.
  return status != 0 || tally().failed != 0 ? 1 : 0;
}
