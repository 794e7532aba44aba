// What every example shares: --help, --json and --device, and the way in which a failure ends the program.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "gamhal/device.hpp"
#include "report.hpp"

namespace CLI {
class App;
}

namespace examples {

/// Arguments that do not fit together. Thrown by a program's body, it gives exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Program {
 public:
  Program(const std::string& name, const std::string& description);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Positional arguments, in order. `run` stores into `value`.
  void required_path(const std::string& name, std::string& value, const std::string& help);
  void optional_path(const std::string& name, std::string& value, const std::string& help);
  /// An option with a fixed set of values. Its default is what `value` holds now.
  void choice(const std::string& flag, std::string& value, const std::vector<std::string>& allowed,
              const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  void count(const std::string& flag, std::optional<std::int64_t>& value, const std::string& help);
  /// Numbers with commas between them.
  void numbers(const std::string& flag, std::vector<double>& values, const std::string& help);

  /// Parses the command line, calls `body` and prints its report. Returns the exit status: 2 for a wrong command line,
  /// and 1 if `body` throws, as `value()` does on a failed Result.
  int run(int argc, char** argv, const std::function<void(Report&)>& body);

  /// The device that --device asks for, opened at the first call, so that a bad file is reported without that wait.
  gamhal::Device& device();

  /// For one of several processes: messages name the rank, only rank 0 prints the report, and the ranks of a host take
  /// its GPUs in turn.
  void set_rank(int rank, int rank_on_host);

  /// Prints one line on standard error.
  void complain(std::string message) const;

 private:
  std::unique_ptr<CLI::App> app_;
  std::string device_choice_;
  bool json_ = false;
  std::optional<int> rank_;
  int rank_on_host_ = 0;
  std::optional<gamhal::Device> device_;
};

}  // namespace examples
