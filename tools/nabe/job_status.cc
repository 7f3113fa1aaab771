#include "tools/nabe/job_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "core/base/fail.h"
#include "core/base/machine.h"
#include "core/base/quantity.h"
#include "core/launch/host/local_socket.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

using namespace std::chrono_literals;

// A rank's watcher reports five times a second.
constexpr auto kStale = 3s;

double in_seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

struct Process {
  explicit Process(int pid) {
    const std::string stat = read_file(fmt::format("/proc/{}/stat", pid));
    std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent;
  }
  char state = '?';
  int parent = 0;
};

bool descends_from(int pid, int ancestor) {
  while (pid > 1 && pid != ancestor) pid = Process(pid).parent;
  return pid > 1;
}

RankStatus read_rank(const RankState& record) {
  RankStatus rank = {record.rank, record.pid, State::kRunning, 0, record.activity()};
  const Activity& activity = rank.activity;
  const Clock::time_point now = Clock::now();
  const Clock::duration silence = activity.seen == Clock::time_point() ? 0s : now - activity.seen;
  const Phase phase = record.phase;
  if (phase == Phase::kGone) {
    rank.state = State::kExited;
  } else if (silence > kStale || toupper(Process(rank.pid).state) == 'T') {
    rank.state = State::kStopped;
    rank.seconds = in_seconds(silence);
  } else if (!activity.call.str().empty()) {
    rank.state = State::kWaiting;
    rank.seconds = in_seconds(now - activity.since);
  } else if (phase != Phase::kRunning) {
    rank.state = phase == Phase::kStarting ? State::kStarting : State::kExiting;
  }
  return rank;
}

// "a barrier", with its team unless that is the whole job.
std::string place_of(const JobStatus& job, const Activity& activity) {
  std::string call = printable(activity.call.str());
  if (activity.team == 0 || (activity.team == 1 && activity.team_size == job.size)) return call;
  return fmt::format("{} on team {} ({})", call, activity.team,
                     counted(activity.team_size, "rank"));
}

bool in_same_collective(const RankStatus& a, const RankStatus& b) {
  return b.state == State::kWaiting && a.activity.team != 0 && a.activity.team == b.activity.team &&
         a.activity.team_size == b.activity.team_size && a.activity.call == b.activity.call;
}

// The end of a sentence about ranks that are all doing the same.
std::string predicate(const JobStatus& job, const RankStatus& rank, bool one, double seconds) {
  const char* has = one ? "has" : "have";
  switch (rank.state) {
    case State::kStarting: return fmt::format("{} not joined the job", has);
    case State::kExited: return fmt::format("{} exited", has);
    case State::kWaiting: break;
    default: return fmt::format("{} {}", one ? "is" : "are", state_name(rank.state));
  }
  const std::optional<Rank> awaited = holdout(job, rank);
  return fmt::format("{} waited {} in {}{}", has, format_seconds(seconds),
                     place_of(job, rank.activity),
                     awaited ? fmt::format(" for rank {}", *awaited) : "");
}

Words table_row(const JobStatus& job, const RankStatus& rank) {
  const Activity& activity = rank.activity;
  const bool waits = rank.state == State::kWaiting;
  return {std::to_string(rank.rank),
          std::to_string(rank.pid),
          waits ? "in " + place_of(job, activity) : state_name(rank.state),
          rank.seconds > 0 ? format_seconds(rank.seconds) : "",
          std::to_string(activity.messages_sent),
          format_bytes(activity.bytes_sent),
          std::to_string(activity.messages_handled),
          format_bytes(activity.bytes_handled),
          std::to_string(activity.queued),
          std::to_string(activity.stalls)};
}

}  // namespace

const char* state_name(State state) {
  constexpr std::array kNames = {"starting", "running", "waiting", "stopped", "exiting", "exited"};
  return kNames[static_cast<size_t>(state)];
}

JobStatus read_job(const HostState& host_state) {
  JobStatus job = {host_state.facts().overseer,
                   host_state.facts().program.str(),
                   host_state.facts().job_size,
                   {}};
  for (const RankState& record : host_state.records()) job.ranks.push_back(read_rank(record));
  return job;
}

std::vector<JobStatus> find_jobs(std::optional<int> pid) {
  // Under another launcher each neighborhood has a host state, and they share the job's secret.
  std::multimap<Secret, JobStatus> parts;
  for (pshm::Descriptor& file : StatusServer::visit_all()) {
    try {
      const HostState host_state(std::move(file));
      parts.emplace(host_state.facts().secret, read_job(host_state));
    } catch (const std::exception& error) {
      print_line(fmt::format("passing over a job: {}", error.what()));
    }
  }
  std::vector<JobStatus> jobs;
  const Secret* previous = nullptr;
  for (auto& [secret, part] : parts) {
    if (previous && *previous == secret && part.size > part.ranks.size()) {
      JobStatus& job = jobs.back();
      if (part.ranks[0].rank < job.ranks[0].rank) job.pid = part.pid;
      job.ranks.insert(job.ranks.end(), part.ranks.begin(), part.ranks.end());
      std::ranges::sort(job.ranks, {}, &RankStatus::rank);
    } else {
      jobs.push_back(std::move(part));
    }
    previous = &secret;
  }
  std::erase_if(jobs, [&](const JobStatus& job) {
    return pid && job.pid != *pid && std::ranges::none_of(job.ranks, [&](const RankStatus& rank) {
             return descends_from(rank.pid, *pid);
           });
  });
  std::ranges::sort(jobs, {}, &JobStatus::pid);
  return jobs;
}

std::optional<Rank> holdout(const JobStatus& job, const RankStatus& waiter) {
  Rank awaited = waiter.activity.awaited;
  for (size_t steps = 0; awaited != kNoRank && steps <= job.ranks.size(); ++steps) {
    const auto next = std::ranges::lower_bound(job.ranks, awaited, {}, &RankStatus::rank);
    if (next == job.ranks.end() || next->rank != awaited || !in_same_collective(waiter, *next)) {
      return awaited;
    }
    awaited = next->activity.awaited;
  }
  return std::nullopt;
}

std::vector<std::string> summarize(const JobStatus& job) {
  struct Group {
    const RankStatus* first;
    double seconds;
    std::vector<Rank> ranks = {};
  };
  std::map<std::string, Group> alike;
  for (const RankStatus& rank : job.ranks) {
    Group& group =
        alike.emplace(predicate(job, rank, true, 0), Group{&rank, rank.seconds}).first->second;
    group.seconds = std::min(group.seconds, rank.seconds);
    group.ranks.push_back(rank.rank);
  }
  std::map<std::pair<bool, Rank>, std::string> ordered;  // the waiters first
  for (const auto& [key, group] : alike) {
    ordered[{group.first->state != State::kWaiting, group.ranks[0]}] =
        format_ranks(group.ranks) + " " +
        predicate(job, *group.first, group.ranks.size() == 1, group.seconds);
  }
  std::vector<std::string> sentences;
  sentences.reserve(ordered.size());
  for (const auto& [key, sentence] : ordered) sentences.push_back(sentence);
  return sentences;
}

std::string format_job(const JobStatus& job) {
  std::string text =
      fmt::format("job {}: {}, {}", job.pid, printable(job.program), counted(job.size, "rank"));
  if (job.ranks.size() < job.size) text += fmt::format(", {} on this host", job.ranks.size());
  for (const std::string& sentence : summarize(job)) text.append("\n").append(sentence);
  std::vector<Words> rows = {
      {"rank", "pid", "state", "for", "sent", "bytes", "handled", "bytes", "queued", "stalls"}};
  for (const RankStatus& rank : job.ranks) rows.push_back(table_row(job, rank));
  return text + "\n\n" + format_table("rrlrrrrrrr", rows);
}

void report_timeout(Clock::duration timeout, const std::vector<JobStatus>& jobs) {
  std::string text = "the job has not finished after " + format_seconds(in_seconds(timeout)) + "\n";
  for (const JobStatus& job : jobs) text += format_job(job);
  text.pop_back();
  print_line(text);
}

}  // namespace nabe::command
