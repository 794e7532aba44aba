#include "support/child.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

namespace gamhal::test {

bool child_passes(const std::string& name, std::vector<std::string> variables) {
  std::array<std::string, 3> words{"/proc/self/exe", "--no-skip", "--test-case=child: " + name};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  std::vector<char*> environment;
  environment.reserve(variables.size());
  for (std::string& variable : variables) environment.push_back(variable.data());
  for (char* const* variable = environ; *variable != nullptr; ++variable) environment.push_back(*variable);
  environment.push_back(nullptr);

  // The child's count would pass for this program's, so it is shown only with a failure, on standard error.
  const std::unique_ptr<FILE, int (*)(FILE*)> output(std::tmpfile(), std::fclose);
  if (!output) return false;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(output.get()), STDOUT_FILENO);
  pid_t child = 0;
  const int spawned = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  int status = -1;
  if (spawned != 0 || waitpid(child, &status, 0) != child || std::fseek(output.get(), 0, SEEK_SET) != 0) return false;

  std::string text(std::size_t{1} << 16U, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), output.get()));
  if (status == 0 && text.ends_with("1 passed, 0 failed, 0 skipped\n")) return true;
  std::fprintf(stderr, "%s\nwait status %d\n", text.c_str(), status);
  return false;
}

}  // namespace gamhal::test
