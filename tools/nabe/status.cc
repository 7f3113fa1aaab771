// `nabe status`.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tools/nabe/commands.h"
#include "tools/nabe/job_status.h"
#include "tools/nabe/json.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

std::string format_list(const std::vector<JobStatus>& jobs) {
  if (jobs.empty()) return "You have no job on this host.\n";
  std::vector<Words> rows = {{"pid", "ranks", "program", "state"}};
  for (const JobStatus& job : jobs) {
    rows.push_back({std::to_string(job.pid), std::to_string(job.size), printable(job.program),
                    summarize(job).front()});
  }
  return format_table("rrll", rows);
}

std::string format_report(const StatusOptions& options, const std::vector<JobStatus>& jobs) {
  if (options.json) return to_json(jobs, options.watch);
  if (!options.pid) return format_list(jobs);
  std::string text;
  for (const JobStatus& job : jobs) text.append(text.empty() ? "" : "\n").append(format_job(job));
  return text;
}

std::string why_not_found(int pid) {
  if (kill(pid, 0) == 0) {
    return fmt::format(
        "process {} is in no job that answers; a job cannot answer while its launcher (under "
        "mpirun or srun, its first rank) is stopped, or from another network namespace",
        pid);
  }
  return errno == EPERM ? fmt::format("process {} belongs to another user", pid)
                        : fmt::format("there is no process {}", pid);
}

}  // namespace

int status(const StatusOptions& options) {
  const bool redraw = options.watch && !options.json && isatty(STDOUT_FILENO);
  for (bool first = true;; first = false) {
    const std::vector<JobStatus> jobs = find_jobs(options.pid);
    if (options.pid && jobs.empty()) {
      if (first) throw std::runtime_error(why_not_found(static_cast<int>(*options.pid)));
      if (!options.json) fmt::print("\nThe job has ended, or no longer answers.\n");
      return 0;
    }
    const char* opening = redraw ? "\033[H\033[J" : first || options.json ? "" : "\n";
    fmt::print("{}{}", opening, format_report(options, jobs));
    if (!options.watch || fflush(stdout) != 0) return 0;
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
}

}  // namespace nabe::command
