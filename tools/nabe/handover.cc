#include "tools/nabe/handover.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "core/base/fail.h"
#include "core/launch/launchers/detection.h"
#include "core/launch/supervisor/supervisor.h"
#include "tools/nabe/install.h"
#include "tools/nabe/job_status.h"
#include "tools/nabe/launcher_options.h"
#include "tools/nabe/programs.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

using namespace std::chrono_literals;
using Kind = SiteLauncher::Kind;

constexpr char kWrapping = '+';
constexpr auto kLauncherGrace = 5s;

// Returns only if it fails, with a shell's status for that.
int become(const Words& words) {
  replace_process(words);
  const int error = errno;
  print_line(fmt::format("cannot run {}: {}", words[0], strerror(error)));
  return error == ENOENT ? 127 : 126;
}

std::optional<int> await_exit(pid_t child, Clock::duration limit) {
  for (Stopwatch waited; waited.elapsed() < limit;) {
    if (int status = 0; waitpid(child, &status, WNOHANG) == child) {
      return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    std::this_thread::sleep_for(10ms);
  }
  return std::nullopt;
}

int run_with_timeout(const Words& words, Clock::duration timeout) {
  signal(SIGCHLD, SIG_DFL);
  const pid_t launcher = fork();
  if (launcher < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (launcher == 0) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    _exit(become(words));
  }
  if (const std::optional<int> status = await_exit(launcher, timeout)) return *status;
  report_timeout(timeout, find_jobs(launcher));
  kill(launcher, SIGTERM);
  if (!await_exit(launcher, kLauncherGrace)) kill(launcher, SIGKILL);
  return Supervisor::kTimedOut;
}

Words options_for(const Request& request) {
  switch (request.launcher.kind) {
    case Kind::kOpenMpi: return open_mpi_options(request);
    case Kind::kHydra: return hydra_options(request);
    case Kind::kIntel: return intel_options(request);
    case Kind::kPals: return pals_options(request);
    case Kind::kSlurm: return slurm_options(request);
    case Kind::kFlux: break;
  }
  return flux_options(request);
}

int start(const Request& request) {
  const RunOptions& options = request.options;
  setenv(kLauncherPlugins, library_folder().c_str(), 1);
  Words words = options_for(request);
  // Given a full path, mpirun would put its own folders first in the ranks' PATH.
  const std::string& path = request.launcher.path;
  const std::string name = path.substr(path.rfind('/') + 1);
  words.insert(words.begin(), find_program(name) == path ? name : path);
  words.insert(words.end(), {own_path(), kUnwrapCommand});
  for (const std::string& word : options.program) words.push_back(kWrapping + word);

  if (options.verbose || options.dry_run) fmt::print("{}\n", quoted_words(words));
  if (options.dry_run) return 0;
  fflush(stdout);
  return options.timeout ? run_with_timeout(words, *options.timeout) : become(words);
}

HostList hosts_for(const RunOptions& options) {
  if (options.hosts && *options.hosts != kHostsFromEnvironment) {
    return hosts_from_option(*options.hosts);
  }
  if (std::optional<HostList> list = hosts_from_environment()) return std::move(*list);
  if (options.hosts || options.host_count > 1U) {
    throw std::runtime_error(
        "there are no hosts to use: set GASNET_SSH_NODEFILE, GASNET_SSH_SERVERS or "
        "GASNET_NODEFILE, or run inside a batch allocation");
  }
  return {"", {{"localhost"}}};
}

std::runtime_error no_launcher(const std::optional<LinkedMpi>& mpi, const Words& passed_over) {
  const std::string found =
      passed_over.empty() ? "" : "; passed over: " + printable(quoted_words(passed_over));
  if (!mpi) {
    return std::runtime_error(
        "a job on other hosts needs mpirun, mpiexec, prterun or srun, and PATH has none of a kind "
        "that Nabe knows; install Open MPI, MPICH or Slurm" +
        found);
  }
  return std::runtime_error(fmt::format(
      "{} is linked to {}, and needs that MPI's mpiexec in PATH to get the same ranks in both; if "
      "it never calls MPI_Init, use nabe run without --hosts{}",
      printable(mpi->program), printable(mpi->library), found));
}

}  // namespace

std::optional<std::string> find_launcher() {
  Words passed_over;
  const std::optional<SiteLauncher> launcher = choose_launcher(std::nullopt, false, passed_over);
  return launcher ? std::optional(launcher->path) : std::nullopt;
}

std::optional<int> hand_over(RunOptions& options) {
  const Spread spread = spread_ranks(hosts_for(options), options.ranks, options.host_count);
  options.ranks = spread.ranks;
  const bool hosts_are_named = options.hosts && *options.hosts != kHostsFromEnvironment;
  bool is_needed = hosts_are_named || !spread.is_on_this_host();
  if (!is_needed && spread.ranks == 1) return std::nullopt;
  const std::optional<LinkedMpi> mpi = find_linked_mpi(options.program);
  is_needed = is_needed || mpi;
  if (!is_needed && options.spawner != "mpi" && options.spawner != "pmi") return std::nullopt;

  Words passed_over;
  const std::optional<SiteLauncher> launcher =
      choose_launcher(mpi, options.spawner == "mpi", passed_over);
  if (launcher) return start({options, spread, *launcher, mpi});
  if (is_needed) throw no_launcher(mpi, passed_over);
  return std::nullopt;
}

int unwrap(const Words& wrapped) {
  Words words;
  for (const std::string& word : wrapped) words.push_back(word.substr(word.starts_with(kWrapping)));
  const int status = words.empty() ? 2 : become(words);
  end_launchers_job(status, {library_folder()});
  return status;
}

}  // namespace nabe::command
