#include "tools/nabe/programs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

constexpr unsigned kPatienceSeconds = 20;

}  // namespace

Words path_folders() {
  const char* search = std::getenv("PATH");
  return split(search ? search : "", ":");
}

bool is_program(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) && access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> find_program(const std::string& name) {
  if (name.contains('/')) return is_program(name) ? std::optional(name) : std::nullopt;
  for (std::string path : path_folders()) {
    if (is_program(path.append("/").append(name))) return path;
  }
  return std::nullopt;
}

std::optional<std::string> output_of_command(const Words& words) {
  const int output = memfd_create("output", MFD_CLOEXEC);
  const auto inherited = signal(SIGCHLD, SIG_DFL);
  const pid_t child = output < 0 ? -1 : fork();
  if (child == 0) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    alarm(kPatienceSeconds);
    replace_process(words);
    _exit(127);
  }
  int status = -1;
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  signal(SIGCHLD, inherited);
  const std::string text = read_file("/proc/self/fd/" + std::to_string(output));
  close(output);
  return status == 0 ? std::optional(text) : std::nullopt;
}

void replace_process(const Words& words) {
  std::vector<char*> arguments;
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
}

}  // namespace nabe::command
