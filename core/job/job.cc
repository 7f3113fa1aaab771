#include "core/job/job.h"

#include <unistd.h>

#include <cstring>
#include <numeric>
#include <sstream>

#include "core/job/fail.h"
#include "core/job/low_descriptors.h"
#include "core/job/self_launch.h"
#include "core/job/steward.h"
#include "core/job/supervisor.h"
#include "core/job/threads.h"
#include "net/loader.h"

namespace nabe {
namespace {

std::string variable(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

Layout one_host(Rank me, Rank ranks, uint32_t neighborhood_size) {
  std::vector<Rank> first_of(ranks);
  Partition hosts = Partition::of(first_of, me);
  for (Rank rank = 0; rank < ranks; ++rank) first_of[rank] = rank - rank % neighborhood_size;
  return {std::move(hosts), Partition::of(first_of, me)};
}

Placement accept(Invitation& invitation) {
  Roster roster(std::move(invitation.roster));
  if (roster.records()[invitation.rank].phase != Phase::kStarting) {
    throw std::runtime_error(format_text(
        "another program has already run as rank %u; start each with its own `nabe run`",
        invitation.rank));
  }
  return {one_host(invitation.rank, roster.facts().members, roster.facts().neighborhood_size),
          std::move(roster), std::move(invitation.region)};
}

Placement alone() {
  Roster::Facts facts = {};
  facts.members = facts.job_size = facts.neighborhood_size = 1;
  facts.program = FixedText<256>(program_invocation_name);
  return {one_host(0, 1, 1), Roster(facts), pshm::Region::create()};
}

Exchange exchange_through(const nabe_launcher_plugin& launcher) {
  const auto checked = [](auto* call, auto... arguments) {
    nabe_plugin_error error = {};
    if (call(arguments..., &error) != NABE_PLUGIN_OK) throw std::runtime_error(error.text);
  };
  return {[=, &launcher](auto mine) { checked(launcher.publish, mine.data(), mine.size()); },
          [=, &launcher](Rank rank, auto theirs) {
            const void* record = nullptr;
            size_t size = 0;
            checked(launcher.fetch, rank, &record, &size);
            std::memcpy(theirs.data(), record, std::min(size, theirs.size()));
          }};
}

Exchange exchange_through(Roster& roster, Rank me) {
  return {std::bind_front(&Roster::publish, &roster, me), std::bind_front(&Roster::fetch, &roster)};
}

// A foreign launcher kills the other ranks as soon as one ends, so give them time to flush.
void wait_for_the_others(int /*status*/) { sleep_while_running(kUrgentGrace); }

}  // namespace

std::vector<std::string> plugin_folders(const Settings& settings, const std::string& launchers) {
  if (!settings.plugin_path.empty()) return split(settings.plugin_path, ':');
  std::vector<std::string> folders = net::own_folders();
  for (const std::string& hint : {launchers, variable(kLauncherPlugins)}) {
    if (!hint.empty()) folders.push_back(hint);
  }
  return folders;
}

Job& Job::join(uint32_t ranks) {
  std::optional<Invitation> invitation = Invitation::from_environment();
  if (!invitation) {
    Settings settings = read_settings();
    if (const std::optional<LauncherSigns> signs = detect_launcher()) {
      const auto* launcher = [&] {
        const auto low_descriptors = occupy_low_descriptors();
        return new Launcher(
            with_signals_blocked([&] { return join_launcher(*signs, plugin_folders(settings)); }));
      }();
      std::vector<Rank> all(launcher->size);
      std::iota(all.begin(), all.end(), 0);
      return *new Job(launcher->rank,
                      rendezvous(exchange_through(*launcher->table),
                                 {launcher->rank, launcher->size, all}, settings.neighborhood_size),
                      launcher);
    }
    if (ranks != 0) settings.ranks = ranks;
    if (settings.ranks == 1) return *new Job(0, alone(), nullptr);
    invitation = launch_self(settings);
  }
  return *new Job(invitation->rank, accept(*invitation), nullptr);
}

Job::Job(Rank rank, Placement placement, const Launcher* launcher)
    : rank_(rank),
      placement_(std::move(placement)),
      region_(std::move(placement_.region)),
      launcher_(launcher),
      exchange_(launcher ? exchange_through(*launcher->table)
                         : exchange_through(placement_.roster, rank)),
      record_(
          &roster()
               .records()[roster().facts().supervised ? rank : layout().neighborhoods.my_index()]) {
  record_->pid = getpid();
  record_->phase = Phase::kRunning;
  report_failures_to(roster(), rank, launcher ? wait_for_the_others : nullptr);
  settings_ = guarded(nullptr, read_settings);
  report_crashes(settings_);
  if (roster().facts().overseer == getpid() && !roster().facts().supervised) {
    steward_ = guarded(nullptr, [this] { return new Steward(roster()); });
  }
  current_ = this;
}

void Job::connect_neighborhoods(const std::string& ip) {
  if (!launcher_) return exchange_.barrier();
  Lifeline* lifeline = nullptr;
  if (steward_) {
    lifeline =
        new Lifeline(roster(), layout().neighborhoods,
                     layout().loopback_suffices ? "127.0.0.1" : ip, settings_.network_timeout);
  }
  const auto address_of = exchange_(lifeline ? lifeline->address() : Lifeline::Address{});
  if (lifeline) {
    lifeline->connect(address_of);
    steward_->keep(*lifeline);
  }
  exchange_.barrier();
  if (lifeline) lifeline->expect_children();
}

}  // namespace nabe
