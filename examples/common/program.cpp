#include "program.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "gamhal/reference.hpp"

namespace examples {

Program::Program(const std::string& name, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, name)) {
  choice("--device", device_choice_, {"cuda", "reference"}, "Where to compute; by default CUDA, or else the reference");
  app_->add_flag("--json", json_, "Print one JSON object, at full precision");
}

Program::~Program() = default;

void Program::required_path(const std::string& name, std::string& value, const std::string& help) {
  optional_path(name, value, help);
  app_->get_option(name)->required();
}

void Program::optional_path(const std::string& name, std::string& value, const std::string& help) {
  // An unset shell variable must not pass for an argument that was left out.
  app_->add_option(name, value, help)->type_name("PATH")->check([](const std::string& path) {
    return std::string(path.empty() ? "the path is empty" : "");
  });
}

void Program::choice(const std::string& flag, std::string& value, const std::vector<std::string>& allowed,
                     const std::string& help) {
  app_->add_option(flag, value, help)->check(CLI::IsMember(allowed))->capture_default_str();
}

void Program::flag(const std::string& name, bool& value, const std::string& help) { app_->add_flag(name, value, help); }

void Program::count(const std::string& flag, std::optional<std::int64_t>& value, const std::string& help) {
  app_->add_option(flag, value, help)->check(CLI::Range(std::int64_t{1}, std::int64_t{1} << 40));
}

void Program::numbers(const std::string& flag, std::vector<double>& values, const std::string& help) {
  app_->add_option(flag, values, help)->delimiter(',')->allow_extra_args(false)->type_name("A,B,...");
}

int Program::run(int argc, char** argv, const std::function<void(Report&)>& body) {
  try {
    app_->parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app_->exit(help);
  } catch (const CLI::ParseError& error) {
    complain(std::string(error.what()) + " (see --help)");
    return 2;
  }
  try {
    Report report;
    body(report);
    if (rank_.value_or(0) != 0) return 0;
    report.add_text("device", device().info().name);
    std::cout << (json_ ? report.json() : report.table()) << std::flush;
    if (!std::cout) throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const UsageError& error) {
    complain(std::string(error.what()) + " (see --help)");
    return 2;
  } catch (const std::bad_alloc&) {
    complain("out of memory");
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return 1;
}

gamhal::Device& Program::device() {
  if (!device_ && device_choice_ != "reference") {
    const auto gpus = rank_on_host_ > 0 ? static_cast<int>(gamhal::backend_status().devices.size()) : 0;
    auto cuda = gamhal::open_cuda({.ordinal = rank_on_host_ % std::max(gpus, 1)});
    if (cuda || device_choice_ == "cuda" || cuda.error().code != gamhal::Errc::device_unavailable) {
      device_ = std::move(cuda).value();
    } else {
      complain("running on the reference, since CUDA is unavailable: " + cuda.error().detail);
    }
  }
  if (!device_) device_ = gamhal::open_reference().value();
  return *device_;
}

void Program::set_rank(int rank, int rank_on_host) {
  rank_ = rank;
  rank_on_host_ = rank_on_host;
}

void Program::complain(std::string message) const {
  std::ranges::replace_if(message, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  // In one piece, so that the lines of several ranks do not mix.
  std::cerr << app_->get_name() + (rank_ ? ": rank " + std::to_string(*rank_) : "") + ": " + message + '\n';
}

}  // namespace examples
