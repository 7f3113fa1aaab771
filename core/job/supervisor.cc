#include "core/job/supervisor.h"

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

#include "core/job/census.h"
#include "core/job/fail.h"
#include "core/job/knock.h"
#include "core/job/process.h"

namespace nabe {
namespace {

using namespace std::chrono_literals;
using pshm::Descriptor;

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr std::array kForwardedSignals = {SIGUSR1, SIGUSR2};

Roster::Facts facts_for(const LaunchPlan& plan) {
  Roster::Facts facts = {};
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

Supervisor::Supervisor(LaunchPlan plan) : plan_(std::move(plan)), roster_(facts_for(plan_)) {}

std::optional<Invitation> Supervisor::start() {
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
  roster_.overseer().claim();

  for (Rank rank = 0; rank < roster_.facts().members; ++rank) roster_.records()[rank].rank = rank;
  // It holds a descriptor for each neighborhood.
  getrlimit(RLIMIT_NOFILE, &program_descriptors_);
  const rlimit all = {program_descriptors_.rlim_max, program_descriptors_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &all);
  if (!plan_.program.empty()) listener_ = listen_locally(knock_socket(door_.socket));
  for (Rank rank = 0; rank < roster_.facts().members && !roster_.verdict(); ++rank) {
    if (rank % roster_.facts().neighborhood_size == 0) {
      if (!listener_) regions_.clear();
      regions_.push_back(pshm::Region::create());
    }
    const pid_t pid = fork();
    if (pid == 0) return become_rank(rank);
    if (pid > 0) {
      ranks_[pid] = rank;
    } else if (const int error = errno; roster_.decide({1, true}, kNoRank)) {
      print_line(format_text("cannot start rank %u of %u: %s (see ulimit -u)", rank,
                             roster_.facts().members, strerror(error)));
    }
  }
  return std::nullopt;
}

Invitation Supervisor::become_rank(Rank rank) {
  Descriptor region = std::move(regions_.back());
  regions_.clear();
  region =
      Descriptor::keep(region.release(), "dup");  // at a number that the program's limit allows
  setrlimit(RLIMIT_NOFILE, &program_descriptors_);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != roster_.facts().overseer) _exit(1);
  roster_.records()[rank].pid = getpid();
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

  Invitation invitation = {rank, Descriptor::keep(dup(roster_.file().get()), "dup"),
                           std::move(region)};
  if (plan_.program.empty()) return invitation;

  invitation.export_for_exec(door_);
  execute(plan_.program, plan_.arguments);
  const int error = errno;
  const int status = error == ENOENT ? 127 : 126;
  if (roster_.decide({status, true}, rank)) {
    const bool here = error == ENOENT && plan_.program.find('/') == std::string::npos &&
                      access(plan_.program.c_str(), X_OK) == 0;
    print_line("cannot run " + plan_.program + ": " + strerror(error) +
               (here ? "; did you mean ./" + plan_.program + "?" : ""));
  }
  _exit(status);
}

int Supervisor::run() {
  signal(SIGPIPE, SIG_IGN);
  const Descriptor signals =
      Descriptor::keep(signalfd(-1, &watched_, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
  const StatusDesk desk;
  for (Clock::time_point next_census = Clock::now() + 200ms; reap(), !ranks_.empty();) {
    std::array<pollfd, 3> ready = {
        {{signals.get(), POLLIN, 0}, {desk.fd(), POLLIN, 0}, {listener_.get(), POLLIN, 0}}};
    poll(ready.data(), ready.size(), 50);
    take_signals(signals);
    if (ready[1].revents != 0) desk.serve(roster_.file());
    if (ready[2].revents != 0) invite_again();
    if (Clock::now() >= next_census) {
      notice_wrapped_ranks();
      if (std::ranges::none_of(roster_.records(), [](const Record& record) {
            return record.phase == Phase::kStarting;
          }))
        regions_.clear();
      announce(take_census(roster_), roster_);
      next_census = Clock::now() + 200ms;
    }
    enforce_deadlines();
  }
  const Verdict verdict = roster_.verdict().value_or(Verdict{});
  if (verdict.status != 0 || killed_) end_descendants();
  report_early_exit(verdict);
  if (interrupted_) {  // so that a shell running a script stops too
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
    pthread_sigmask(SIG_UNBLOCK, &watched_, nullptr);
  }
  return verdict.status;
}

void Supervisor::invite_again() const {
  const auto files_for = [this](Rank rank) {
    const size_t neighborhood = rank / roster_.facts().neighborhood_size;
    if (neighborhood >= regions_.size()) return std::vector<int>();
    return std::vector{roster_.file().get(), regions_[neighborhood].get()};
  };
  Doorkeeper{door_.secret, roster_.facts().members, files_for}.answer(listener_);
}

void Supervisor::take_signals(const Descriptor& signals) {
  for (signalfd_siginfo info; read(signals.get(), &info, sizeof info) == sizeof info;) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) continue;
    if (std::ranges::count(kEndingSignals, signal) != 0) {
      roster_.decide({128 + signal, true}, kNoRank);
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
    note_end(roster_.records()[entry.mapped()]);
  }
}

void Supervisor::note_end(Record& record) const {
  record.ended = true;
  roster_.depart(record);
}

void Supervisor::judge(Rank rank, int wait_status) {
  Record& record = roster_.records()[rank];
  if (WIFEXITED(wait_status)) {
    if (WEXITSTATUS(wait_status) != 0) roster_.decide({WEXITSTATUS(wait_status), false}, rank);
    return;
  }
  const int signal = WTERMSIG(wait_status);
  if (killed_ && signal == SIGKILL) {
    record.cut_short = true;
    return;
  }
  if (!roster_.decide({128 + signal, true}, rank) || signal == SIGPIPE || ending_signal_pending()) {
    return;
  }
  std::string text = describe_death(rank, record.pid, signal);
  if (record.phase == Phase::kStarting) text += " before it joined the job";
  if (record.phase >= Phase::kLeaving) text += " on its way out";
  print_line(signal == SIGKILL ? text + coroner_.suspicion() : text);
}

// A wrapper may go on long after its rank. The status is still the wrapper's to give.
void Supervisor::notice_wrapped_ranks() const {
  for (const auto& [pid, rank] : ranks_) {
    Record& record = roster_.records()[rank];
    if (record.pid != pid && record.presence.lost()) note_end(record);
  }
}

void Supervisor::enforce_deadlines() {
  const Clock::duration now = age_.elapsed();
  const std::optional<Verdict> verdict = roster_.verdict();
  if (plan_.timeout && now > *plan_.timeout) {
    plan_.timeout.reset();
    if (plan_.on_timeout) plan_.on_timeout(roster_);
    roster_.decide({kTimedOut, true}, kNoRank);
  }
  if (!verdict) return;
  if (!decided_) decided_ = now;
  if (!urgent_ && verdict->urgent) urgent_ = now;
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
    Record& record = roster_.records()[rank];
    if (record.phase < Phase::kLeaving || record.cut_short) {
      killed_ = true;
      kill(pid, SIGKILL);
    } else if (overdue && roster_.decide({1, true}, rank)) {
      print_line(format_text("rank %u did not finish exiting; see NABE_EXIT_GRACE", rank));
    }
  }
}

void Supervisor::signal_ranks(int signal) const {
  for (const auto& [pid, rank] : ranks_) {
    // SIGKILL would cut the core file short.
    if (rank != roster_.decided_by() || !dumps_core(pid)) kill(pid, signal);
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

void Supervisor::report_early_exit(const Verdict& verdict) const {
  const auto ended =
      std::ranges::count_if(roster_.records(), [](const Record& r) { return r.cut_short.load(); });
  if (verdict.status != 0 && !verdict.urgent && ended != 0) {
    print_line(format_text("rank %u exited with status %d, which ended %td other rank%s",
                           roster_.decided_by(), verdict.status, ended, ended == 1 ? "" : "s"));
  }
}

}  // namespace nabe
