#include "core/launch/supervisor/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio_ext.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "core/base/fail.h"
#include "core/base/process.h"
#include "core/launch/host/job_summary.h"
#include "core/launch/host/memory_request.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;
using pshm::Descriptor;

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr std::array kForwardedSignals = {SIGUSR1, SIGUSR2};

HostState::Facts facts_for(const LaunchPlan& plan) {
  HostState::Facts facts = {};
  facts.members = facts.job_size = plan.settings.ranks;
  facts.neighborhood_size =
      std::min(plan.settings.neighborhood_size ? plan.settings.neighborhood_size : kNoRank,
               plan.settings.ranks);
  facts.supervised = true;
  facts.secret = random_secret();
  facts.plugin_folder = FixedText<1024>(plan.plugin_folder);
  facts.program =
      FixedText<256>(plan.arguments.empty() ? program_invocation_name : plan.arguments[0]);
  return facts;
}

// A signal to the whole process group may end a rank before the supervisor has read its own.
bool ending_signal_pending() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(kEndingSignals, [&](int s) { return sigismember(&pending, s) == 1; });
}

}  // namespace

Timers take_timers() {
  Timers timers = {};
  const itimerval off = {};
  for (size_t which = 0; which < timers.size(); ++which) setitimer(which, &off, &timers[which]);
  return timers;
}

void execute(const std::string& program, std::vector<std::string> arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& a) { return a.data(); });
  execvp(program.c_str(), pointers.data());
}

Supervisor::Supervisor(LaunchPlan plan) : plan_(std::move(plan)), host_state_(facts_for(plan_)) {}

std::optional<Handoff> Supervisor::start() {
  // Each rank would print again what is buffered now.
  std::cout.flush();
  fflush(nullptr);

  sigemptyset(&watched_);
  sigaddset(&watched_, SIGCHLD);
  for (const int signal : kForwardedSignals) sigaddset(&watched_, signal);
  for (const int signal : kEndingSignals) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&watched_, signal);
  }
  pthread_sigmask(SIG_BLOCK, &watched_, &program_mask_);
  const struct sigaction by_default = {};
  sigaction(SIGCHLD, &by_default, &program_sigchld_);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  earlier_children_ = children();
  program_timers_ = take_timers();
  host_state_.overseer().claim();

  for (Rank rank = 0; rank < host_state_.facts().members; ++rank)
    host_state_.records()[rank].rank = rank;
  // It holds a descriptor for each neighborhood.
  getrlimit(RLIMIT_NOFILE, &program_descriptors_);
  const rlimit all = {program_descriptors_.rlim_max, program_descriptors_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &all);
  if (!plan_.program.empty()) listener_ = listen_locally(memory_socket(address_.socket));
  for (Rank rank = 0; rank < host_state_.facts().members && !host_state_.outcome(); ++rank) {
    if (rank % host_state_.facts().neighborhood_size == 0) {
      if (!listener_) regions_.clear();
      regions_.push_back(pshm::Region::create());
    }
    const pid_t pid = fork();
    if (pid == 0) return become_rank(rank);
    if (pid > 0) {
      ranks_[pid] = rank;
    } else if (const int error = errno; host_state_.decide({1, true}, kNoRank)) {
      print_line(format_text("cannot start rank %u of %u: %s (see ulimit -u)", rank,
                             host_state_.facts().members, strerror(error)));
    }
  }
  return std::nullopt;
}

Handoff Supervisor::become_rank(Rank rank) {
  Descriptor region = std::move(regions_.back());
  regions_.clear();
  region =
      Descriptor::keep(region.release(), "dup");  // at a number that the program's limit allows
  setrlimit(RLIMIT_NOFILE, &program_descriptors_);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != host_state_.facts().overseer) _exit(1);
  host_state_.records()[rank].pid = getpid();
  if (rank != 0) {
    __fpurge(stdin);
    Descriptor nothing(open("/dev/null", O_RDONLY));
    if (dup2(nothing.get(), STDIN_FILENO) == nothing.get()) nothing.release();
  }
  if (plan_.in_child) plan_.in_child(rank);
  sigaction(SIGCHLD, &program_sigchld_, nullptr);
  pthread_sigmask(SIG_SETMASK, &program_mask_, nullptr);
  for (size_t which = 0; which < program_timers_.size(); ++which) {
    setitimer(which, &program_timers_[which], nullptr);
  }

  Handoff handoff = {rank, Descriptor::keep(dup(host_state_.file().get()), "dup"),
                     std::move(region)};
  if (plan_.program.empty()) return handoff;

  handoff.export_for_exec(address_);
  execute(plan_.program, plan_.arguments);
  const int error = errno;
  const int status = error == ENOENT ? 127 : 126;
  if (host_state_.decide({status, true}, rank)) {
    const bool here =
        error == ENOENT && !plan_.program.contains('/') && access(plan_.program.c_str(), X_OK) == 0;
    print_line("cannot run " + plan_.program + ": " + strerror(error) +
               (here ? "; did you mean ./" + plan_.program + "?" : ""));
  }
  _exit(status);
}

int Supervisor::run() {
  signal(SIGPIPE, SIG_IGN);
  const Descriptor signals =
      Descriptor::keep(signalfd(-1, &watched_, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
  const StatusServer status;
  for (Clock::time_point next_summary = Clock::now() + 200ms; reap(), !ranks_.empty();) {
    std::array<pollfd, 3> ready = {
        {{signals.get(), POLLIN, 0}, {status.fd(), POLLIN, 0}, {listener_.get(), POLLIN, 0}}};
    poll(ready.data(), ready.size(), 50);
    take_signals(signals);
    if (ready[1].revents != 0) status.serve(host_state_.file());
    if (ready[2].revents != 0) hand_off_again();
    if (Clock::now() >= next_summary) {
      notice_wrapped_ranks();
      if (std::ranges::none_of(host_state_.records(), [](const RankState& record) {
            return record.phase == Phase::kStarting;
          }))
        regions_.clear();
      announce(summarize(host_state_), host_state_);
      next_summary = Clock::now() + 200ms;
    }
    enforce_deadlines();
  }
  const JobOutcome outcome = host_state_.outcome().value_or(JobOutcome{});
  if (outcome.status != 0 || killed_) end_descendants();
  report_early_exit(outcome);
  if (interrupted_) {  // so that a shell running a script stops too
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
    pthread_sigmask(SIG_UNBLOCK, &watched_, nullptr);
  }
  return outcome.status;
}

void Supervisor::hand_off_again() const {
  const auto files_for = [this](Rank rank) {
    const size_t neighborhood = rank / host_state_.facts().neighborhood_size;
    if (neighborhood >= regions_.size()) return std::vector<int>();
    return std::vector{host_state_.file().get(), regions_[neighborhood].get()};
  };
  MemoryServer{address_.secret, host_state_.facts().members, files_for}.answer(listener_);
}

void Supervisor::take_signals(const Descriptor& signals) {
  for (signalfd_siginfo info; read(signals.get(), &info, sizeof info) == sizeof info;) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) continue;
    if (std::ranges::contains(kEndingSignals, signal)) {
      host_state_.decide({128 + signal, true}, kNoRank);
      interrupted_ |= signal == SIGINT;
    }
    // A terminal has already sent it to every rank.
    if (info.ssi_code != SI_KERNEL) signal_ranks(signal);
  }
}

void Supervisor::reap() {
  int wait_status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
    const auto entry = ranks_.extract(pid);
    if (entry.empty()) continue;
    judge(entry.mapped(), wait_status);
    note_end(host_state_.records()[entry.mapped()]);
  }
}

void Supervisor::note_end(RankState& record) const {
  record.ended = true;
  host_state_.depart(record);
}

void Supervisor::judge(Rank rank, int wait_status) {
  RankState& record = host_state_.records()[rank];
  if (WIFEXITED(wait_status)) {
    if (WEXITSTATUS(wait_status) != 0) host_state_.decide({WEXITSTATUS(wait_status), false}, rank);
    return;
  }
  const int signal = WTERMSIG(wait_status);
  if (killed_ && signal == SIGKILL) {
    record.cut_short = true;
    return;
  }
  if (!host_state_.decide({128 + signal, true}, rank) || signal == SIGPIPE ||
      ending_signal_pending()) {
    return;
  }
  std::string text = describe_death(rank, record.pid, signal);
  if (record.phase == Phase::kStarting) text += " before it joined the job";
  if (record.phase >= Phase::kLeaving) text += " on its way out";
  print_line(signal == SIGKILL ? text + death_report_.suspicion() : text);
}

// A wrapper may go on long after its rank. The status is still the wrapper's to give.
void Supervisor::notice_wrapped_ranks() const {
  for (const auto& [pid, rank] : ranks_) {
    RankState& record = host_state_.records()[rank];
    if (record.pid != pid && record.presence.lost()) note_end(record);
  }
}

void Supervisor::enforce_deadlines() {
  const Clock::duration now = age_.elapsed();
  const std::optional<JobOutcome> outcome = host_state_.outcome();
  if (plan_.timeout && now > *plan_.timeout) {
    plan_.timeout.reset();
    if (plan_.on_timeout) plan_.on_timeout(host_state_);
    host_state_.decide({kTimedOut, true}, kNoRank);
  }
  if (!outcome) return;
  if (!decided_) decided_ = now;
  if (!urgent_ && outcome->urgent) urgent_ = now;
  if (urgent_ && now - *urgent_ > kKillDelay) {
    killed_ = true;
    signal_ranks(SIGKILL);
    return;
  }
  // Ranks end themselves at the grace. These are stopped, or have not joined, or never finish.
  const Clock::duration late = now - *decided_ - kKillDelay;
  if (late < plan_.settings.exit_grace) return;
  const bool overdue = late > kLeavingGraces * plan_.settings.exit_grace;
  for (const auto& [pid, rank] : ranks_) {
    RankState& record = host_state_.records()[rank];
    if (record.phase < Phase::kLeaving || record.cut_short) {
      killed_ = true;
      kill(pid, SIGKILL);
    } else if (overdue && host_state_.decide({1, true}, rank)) {
      print_line(format_text("rank %u did not finish exiting; see NABE_EXIT_GRACE", rank));
    }
  }
}

void Supervisor::signal_ranks(int signal) const {
  for (const auto& [pid, rank] : ranks_) {
    // SIGKILL would cut the core file short.
    if (rank != host_state_.decided_by() || !dumps_core(pid)) kill(pid, signal);
  }
}

// What the ranks of a failed job started has passed to this process, their subreaper.
void Supervisor::end_descendants() const {
  for (bool found = true; std::exchange(found, false);) {
    for (const pid_t pid : children()) {
      if (earlier_children_.contains(pid) || kill(pid, SIGKILL) != 0) continue;
      found = waitpid(pid, nullptr, 0) == pid;
    }
  }
}

void Supervisor::report_early_exit(const JobOutcome& outcome) const {
  const auto ended = std::ranges::count_if(host_state_.records(),
                                           [](const RankState& r) { return r.cut_short.load(); });
  if (outcome.status != 0 && !outcome.urgent && ended != 0) {
    print_line(format_text("rank %u exited with status %d, which ended %td other rank%s",
                           host_state_.decided_by(), outcome.status, ended, ended == 1 ? "" : "s"));
  }
}

}  // namespace nabe
