#include "tools/nabe/handover.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <thread>

#include "core/config/quantity.h"
#include "core/job/fail.h"
#include "core/job/supervisor.h"
#include "tools/nabe/install.h"
#include "tools/nabe/job_shape.h"
#include "tools/nabe/job_status.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

using namespace std::chrono_literals;

constexpr char kWrapping = '+';
constexpr auto kLauncherGrace = 5s;

// These describe the host, or belong to the launcher, which sets or forwards them itself.
constexpr std::array kLocalVariables = {"HOSTNAME=", "OMPI_", "PMIX_", "PRTE_", "SLURM_", "SSH_"};

struct Host {
  std::string name;
  uint32_t ranks = 0;
};

struct Spread {
  std::vector<Host> hosts;  // empty where a batch allocation names them
  uint32_t host_count = 0;
  uint32_t ranks = 0;
  bool counts_given = false;
};

std::vector<Host> parse_hosts(const std::string& list) {
  std::vector<Host> hosts;
  for (const std::string& word : split_words(list, ", \t\n")) {
    const size_t colon = word.find(':');
    const std::string name = word.substr(0, colon);
    const uint64_t ranks = colon == word.npos ? 0 : parse_count(word.substr(colon + 1)).value_or(0);
    const auto allowed = [](unsigned char c) { return isalnum(c) || strchr("-._@", c); };
    if (name.empty() || name[0] == '-' || !std::ranges::all_of(name, allowed) ||
        (colon != word.npos && (ranks == 0 || ranks > kMaxRanksPerHost))) {
      throw UsageError(
          fmt::format("\"{}\" is no host; write NAME, or NAME:RANKS with 1 to {} ranks",
                      printable(word), kMaxRanksPerHost));
    }
    hosts.push_back({name, static_cast<uint32_t>(ranks)});
  }
  if (hosts.empty()) throw UsageError("--hosts is empty; it takes names such as a,b");
  return hosts;
}

// Hosts without a count share the remaining ranks evenly.
Spread spread_ranks(const RunOptions& options) {
  if (!options.hosts) {
    const uint32_t ranks = options.ranks.value_or(1);
    return {{}, std::min(options.host_count.value_or(1), ranks), ranks};
  }
  std::vector<Host> hosts = parse_hosts(*options.hosts);
  if (options.host_count > hosts.size()) {
    throw UsageError("-N asks for more hosts than GASNET_SSH_SERVERS names");
  }
  hosts.resize(options.host_count.value_or(hosts.size()));
  uint32_t given = 0;
  for (const Host& host : hosts) given += host.ranks;
  uint32_t open = std::ranges::count(hosts, 0U, &Host::ranks);
  const uint32_t ranks = options.ranks.value_or(given + open);
  if (ranks < given || (open == 0 && ranks != given)) {
    throw UsageError(fmt::format("-n is {}, but the hosts' counts add up to {}", ranks, given));
  }
  uint32_t left = ranks - given;
  for (Host& host : hosts) {
    if (host.ranks != 0) continue;
    host.ranks = (left + open - 1) / open;
    require_room_on_one_host(host.ranks);
    left -= host.ranks;
    --open;
  }
  std::erase_if(hosts, [](const Host& host) { return host.ranks == 0; });
  return {hosts, static_cast<uint32_t>(hosts.size()), ranks, given != 0};
}

void add_to_list(std::string& list, const std::string& item) {
  list.append(list.empty() ? "" : ",").append(item);
}

const char* binding_name(Binding binding, const char* core, const char* numa) {
  return binding == Binding::kCore ? core : binding == Binding::kNuma ? numa : "none";
}

Words mpirun_options(const RunOptions& options, const Spread& spread) {
  Words words = {"-n", std::to_string(spread.ranks), "--bind-to",
                 binding_name(options.binding, "core:overload-allowed", "numa:overload-allowed")};
  std::string mapping = "slot";
  if (spread.hosts.empty()) {
    mapping = fmt::format("ppr:{}:node", (spread.ranks - 1) / spread.host_count + 1);
  } else {
    std::string list;
    for (const Host& host : spread.hosts)
      add_to_list(list, fmt::format("{}:{}", host.name, host.ranks));
    words.insert(words.end(), {"--host", list});
  }
  if (options.cores_per_rank > 1) mapping += fmt::format(":PE={}", options.cores_per_rank);
  words.insert(words.end(), {"--map-by", mapping});
  if (options.label) words.emplace_back("--tag-output");
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    const auto local = [&](const char* start) { return text.starts_with(start); };
    if ((!isalpha(text[0]) && text[0] != '_') || std::ranges::any_of(kLocalVariables, local))
      continue;
    words.insert(words.end(), {"-x", std::string(text.substr(0, text.find('=')))});
  }
  return words;
}

Words srun_options(const RunOptions& options, const Spread& spread) {
  Words words = {"--mpi=pmix", "--export=ALL", "--input=0",
                 fmt::format("--ntasks={}", spread.ranks),
                 fmt::format("--cpu-bind={}", binding_name(options.binding, "cores", "ldoms"))};
  std::string list;
  for (const Host& host : spread.hosts) {
    for (uint32_t i = 0; i < (spread.counts_given ? host.ranks : 1); ++i)
      add_to_list(list, host.name);
  }
  if (!list.empty()) words.push_back("--nodelist=" + list);
  words.push_back(spread.counts_given ? "--distribution=arbitrary"
                                      : fmt::format("--nodes={}", spread.host_count));
  if (options.cores_per_rank > 1) {
    words.push_back(fmt::format("--cpus-per-task={}", options.cores_per_rank));
  }
  if (options.label) words.emplace_back("--label");
  return words;
}

// Returns only if it fails, with a shell's status for that.
int replace_process(Words words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(words[0].c_str(), arguments.data());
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
    _exit(replace_process(words));
  }
  if (const std::optional<int> status = await_exit(launcher, timeout)) return *status;
  report_timeout(timeout, find_jobs(launcher));
  kill(launcher, SIGTERM);
  if (!await_exit(launcher, kLauncherGrace)) kill(launcher, SIGKILL);
  return Supervisor::kTimedOut;
}

}  // namespace

std::optional<std::string> find_launcher() {
  Words names = {"mpirun", "prterun", "srun"};
  if (std::getenv("SLURM_JOB_ID")) std::ranges::rotate(names, names.end() - 1);
  const char* search = std::getenv("PATH");
  for (const std::string& name : names) {
    for (const std::string& folder : split_words(search ? search : "", ":")) {
      std::string path = fmt::format("{}/{}", folder, name);
      if (access(path.c_str(), X_OK) == 0) return path;
    }
  }
  return std::nullopt;
}

int hand_over(const RunOptions& options) {
  const Spread spread = spread_ranks(options);
  const std::optional<std::string> launcher = find_launcher();
  if (!launcher) {
    throw std::runtime_error(
        "a job on other hosts needs mpirun, prterun or srun, and none is in PATH; install Open MPI "
        "or Slurm");
  }
  setenv(kLauncherPlugins, library_folder().c_str(), 1);
  const bool slurm = launcher->ends_with("/srun");
  Words words = slurm ? srun_options(options, spread) : mpirun_options(options, spread);
  // Given a full path, mpirun would put its own folders first in the ranks' PATH.
  words.insert(words.begin(), launcher->substr(launcher->rfind('/') + 1));
  words.insert(words.end(), {own_path(), kUnwrapCommand});
  for (const std::string& word : options.program) words.push_back(kWrapping + word);

  if (options.verbose || options.dry_run) fmt::print("{}\n", quoted_words(words));
  if (options.dry_run) return 0;
  fflush(stdout);
  return options.timeout ? run_with_timeout(words, *options.timeout) : replace_process(words);
}

int unwrap(const Words& wrapped) {
  Words words;
  for (const std::string& word : wrapped) words.push_back(word.substr(word.starts_with(kWrapping)));
  return words.empty() ? 2 : replace_process(words);
}

}  // namespace nabe::command
