// Running the example programs as a user does.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "support/harness.hpp"

namespace gamhal::test {

/// A new folder, removed with its files on destruction.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(const std::string& name = "") const { return folder_ / name; }
  /// Writes a Matrix Market file whose header ends in `form`, and returns its path.
  [[nodiscard]] std::string matrix(const std::string& name, const std::string& form, const std::string& body) const;

 private:
  std::filesystem::path folder_;
};

struct Outcome {
  int status = -1;  ///< 128 plus the signal, if one ended the program.
  std::string out;
  std::string err;
};

/// Looks in $GAMHAL_EXAMPLES, or else beside this program, and then where the build puts it.
std::string find_example(const std::string& name);

/// Runs any program, and waits for it.
Outcome spawn(std::vector<std::string> command);
/// `command` starts with an example's name. With `hide_gpus`, CUDA finds no device.
Outcome run(std::vector<std::string> command, bool hide_gpus = false);
/// The same, with the --device option for this target.
Outcome run(const Target& target, std::vector<std::string> command);

/// Checks for this exit status, no output, and one line on standard error that holds all the `phrases`.
void expect_failure(const Outcome& outcome, int status, std::initializer_list<std::string_view> phrases);

/// A JSON object. Asking for a key that it lacks throws.
class Json {
 public:
  explicit Json(std::string text) : text_(std::move(text)) {}
  static Json read(const std::filesystem::path& path);

  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] double number(const std::string& key) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& key) const;

 private:
  std::string text_;
};

/// Runs with --json, and requires success on the target's device with nothing on standard error.
Json run_json(const Target& target, std::vector<std::string> command);

/// max |found − expected| / max |expected|. The lengths must agree.
double relative_error(const std::vector<double>& found, const std::vector<double>& expected);

}  // namespace gamhal::test

#define GAMHAL_PROGRAM_TEST(name, body)                 \
  GAMHAL_TEST_BODY(body);                               \
  GAMHAL_TEST_ON("reference: " name, reference, body)   \
  GAMHAL_TEST_ON("cuda-tuned: " name, cuda_tuned, body) \
  GAMHAL_TEST_BODY(body)

/// Like CONTRACT_TEST, on the two routes that --device can choose.
#define PROGRAM_TEST(name) GAMHAL_PROGRAM_TEST(name, DOCTEST_ANONYMOUS(program_test_))
