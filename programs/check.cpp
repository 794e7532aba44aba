// gamhal-check: prints a GPU's routes, and verifies and times each operation on gamhal's kernels and on the vendor's.
#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <iomanip>
#include <iostream>

#include "operations.hpp"

namespace check {
namespace {

/// The median, in milliseconds, of the calls after the first.
double time(const Trial& trial) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds budget{200};
  constexpr std::size_t most_calls = 21;
  const auto once = [&] {
    if (trial.prepare) trial.prepare();
    const auto start = Clock::now();
    trial.call();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
  };
  once();
  const auto end = Clock::now() + budget;
  std::vector<double> times{once()};
  while (Clock::now() < end && times.size() < most_calls) times.push_back(once());
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// Fills a cell of the table. If the operation fails or is wrong, it adds the cause and gives no time.
std::optional<double> measure(const Operation& operation, gamhal::Device& device, std::string& causes) {
  std::optional<double> ms;
  try {
    const Trial trial = operation.make(device);
    ms = time(trial);
    trial.verify();
    std::cout << std::setw(11) << std::setprecision(3) << *ms;
  } catch (const std::exception& failure) {
    ms.reset();
    std::cout << std::setw(11) << "FAILED";
    causes += std::string("  ") + failure.what() + '\n';
  }
  return ms;
}

void describe(const gamhal::DeviceInfo& info) {
  std::cout << info.name << ", compute capability " << info.compute_capability / 10 << '.'
            << info.compute_capability % 10 << ", " << (info.memory_bytes >> 30U) << " GiB\n";
  if (const char* profile = std::getenv("GAMHAL_PROFILE"); profile != nullptr && *profile != 0)
    std::cout << "GAMHAL_PROFILE is " << profile << '\n';
  std::cout << "\nfamily        gamhal's kernels\n";
  for (const auto& [family, kernels, reason] : info.routes) {
    std::cout << std::left << std::setw(14) << family
              << (kernels == gamhal::Kernels::tuned ? "in use: " : "not in use: ") << reason << '\n';
  }
}

bool read_ordinal(std::string_view text, int& ordinal) {
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), ordinal);
  return fault == std::errc{} && end == text.end() && ordinal >= 0;
}

bool run(int ordinal, bool small) {
  gamhal::Device own = gamhal::open_cuda({.ordinal = ordinal}).value();
  gamhal::Device vendor = gamhal::open_cuda({.ordinal = ordinal, .kernels = gamhal::Kernels::vendor}).value();
  describe(own.info());
  constexpr int name_width = 44;
  std::cout << '\n' << std::setw(name_width) << "operation" << "  gamhal ms  vendor ms  speedup\n" << std::fixed;
  bool sound = true;
  for (const Operation& operation : operations(small)) {
    std::string causes;
    std::cout << std::left << std::setw(name_width) << operation.name << std::right;
    const auto ours = measure(operation, own, causes);
    const auto theirs = operation.has_vendor_route ? measure(operation, vendor, causes) : std::nullopt;
    if (ours && theirs) std::cout << std::setw(8) << std::setprecision(1) << *theirs / *ours << 'x';
    std::cout << '\n' << causes << std::flush;
    sound = sound && causes.empty();
  }
  std::cout << (sound ? "\nEvery result is right.\n" : "\nSome operations FAILED.\n");
  return sound;
}

}  // namespace
}  // namespace check

int main(int argc, char** argv) try {
  constexpr const char* usage =
      "Usage: gamhal-check [--gpu N] [--small]\n"
      "Verifies gamhal on a GPU, and times it beside its route through cuSOLVER and cuBLAS.\n"
      "  --gpu N   which GPU, from 0\n"
      "  --small   use tiny problems, whose times mean little\n";
  const std::array<option, 4> options{{{"gpu", required_argument, nullptr, 'g'},
                                       {"small", no_argument, nullptr, 's'},
                                       {"help", no_argument, nullptr, 'h'},
                                       {}}};
  int ordinal = 0;
  bool small = false;
  bool understood = true;
  for (int flag = 0; (flag = getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    if (flag == 'h') {
      std::cout << usage;
      return 0;
    }
    small = small || flag == 's';
    understood = understood && (flag == 's' || (flag == 'g' && check::read_ordinal(optarg, ordinal)));
  }
  if (understood && optind == argc) return check::run(ordinal, small) ? 0 : 1;
  std::cerr << usage;
  return 2;
} catch (const std::exception& failure) {
  std::cerr << "gamhal-check: " << failure.what() << '\n';
  return 1;
}
