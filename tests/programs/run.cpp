#include "run.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace gamhal::test {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

std::string find_example(const std::string& name) {
  if (const char* folder = std::getenv("GAMHAL_EXAMPLES")) return fs::path(folder) / name;
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  return fs::exists(here / name) ? here / name : here / "../../examples" / name;
}

Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "gamhal-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) FAIL("cannot create " << name);
  folder_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Scratch::matrix(const std::string& name, const std::string& form, const std::string& body) const {
  std::ofstream(path(name)) << "%%MatrixMarket matrix " << form << '\n' << body;
  return path(name);
}

Outcome run(std::vector<std::string> command, bool hide_gpus) {
  command[0] = find_example(command[0]);
  if (hide_gpus) command.insert(command.begin(), {"env", "CUDA_VISIBLE_DEVICES=-1"});
  return spawn(std::move(command));
}

Outcome spawn(std::vector<std::string> command) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });

  const Scratch scratch;
  const std::string out = scratch.path("out");
  const std::string err = scratch.path("err");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int spawned = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (spawned != 0 || waitpid(child, &status, 0) != child) FAIL("cannot run " << command[0] << "; set GAMHAL_EXAMPLES");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(out), contents(err)};
}

Outcome run(const Target& target, std::vector<std::string> command) {
  command.insert(command.end(), {"--device", target.is_cuda() ? "cuda" : "reference"});
  return run(std::move(command));
}

void expect_failure(const Outcome& outcome, int status, std::initializer_list<std::string_view> phrases) {
  CAPTURE(outcome.err);
  CHECK(outcome.status == status);
  CHECK(outcome.out.empty());
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
  for (const std::string_view phrase : phrases) CHECK_MESSAGE(outcome.err.find(phrase) != std::string::npos, phrase);
}

Json Json::read(const fs::path& path) { return Json(contents(path)); }
bool Json::has(const std::string& key) const { return nlohmann::json::parse(text_).contains(key); }
std::string Json::text(const std::string& key) const { return nlohmann::json::parse(text_).at(key); }
double Json::number(const std::string& key) const { return nlohmann::json::parse(text_).at(key); }
std::vector<double> Json::numbers(const std::string& key) const { return nlohmann::json::parse(text_).at(key); }

Json run_json(const Target& target, std::vector<std::string> command) {
  command.emplace_back("--json");
  const Outcome outcome = run(target, std::move(command));
  REQUIRE(outcome.err == "");  // NOLINT(readability-container-size-empty): a failure then shows the text.
  REQUIRE(outcome.status == 0);
  Json json(outcome.out);
  CHECK(json.text("device") == target.device.info().name);
  return json;
}

double relative_error(const std::vector<double>& found, const std::vector<double>& expected) {
  REQUIRE(found.size() == expected.size());
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    error = std::max(error, std::abs(found[i] - expected[i]));
    size = std::max(size, std::abs(expected[i]));
  }
  return error / size;
}

}  // namespace gamhal::test
