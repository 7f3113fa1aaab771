#include "core/launch/supervisor/self_launch.h"

#include <unistd.h>

#include <filesystem>
#include <ios>

#include "core/base/fail.h"
#include "core/base/threads.h"
#include "core/launch/supervisor/supervisor.h"

namespace nabe {
namespace {

// How the program was started, before it could edit its arguments or change its folder.
struct Origin {
  std::vector<std::string> arguments;
  std::filesystem::path folder;
};
const Origin* origin = nullptr;

// Holds the number of ranks across the exec. The pid keeps it from any other process.
std::string restart_variable() { return format_text("NABE_RESTART_%d", getpid()); }

std::string own_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

Handoff supervise(LaunchPlan plan) {
  Supervisor supervisor(std::move(plan));
  if (std::optional<Handoff> handoff = supervisor.start()) return std::move(*handoff);
  _exit(supervisor.run());
}

[[noreturn]] void restart(uint32_t ranks) {
  const std::string program = own_program();
  setenv(restart_variable().c_str(), std::to_string(ranks).c_str(), 1);
  std::ignore = chdir(origin->folder.c_str());
  take_timers();
  execute(program, origin->arguments);
  throw std::system_error(errno, std::generic_category(), "restarting " + program);
}

[[gnu::constructor(101)]] void on_load(int count, char** arguments) {
  std::error_code ignored;
  origin = new Origin{{arguments, arguments + count}, std::filesystem::current_path(ignored)};
  const char* ranks = std::getenv(restart_variable().c_str());
  if (!ranks) return;
  const std::ios_base::Init streams;
  guarded(nullptr, [&] {
    LaunchPlan plan;
    plan.settings = read_settings();
    plan.settings.ranks = parse_count(ranks).value_or(1);
    plan.program = own_program();
    plan.arguments = origin->arguments;
    unsetenv(restart_variable().c_str());
    supervise(std::move(plan));
  });
}

}  // namespace

Handoff launch_self(const Settings& settings) {
  if (count_threads() > 1) restart(settings.ranks);
  LaunchPlan plan;
  plan.settings = settings;
  return supervise(std::move(plan));
}

}  // namespace nabe
