#include "core/launch/job.h"

#include <unistd.h>

#include "core/base/fail.h"
#include "core/base/low_descriptors.h"
#include "core/base/threads.h"
#include "core/launch/supervisor/self_launch.h"
#include "core/launch/supervisor/supervisor.h"
#include "net/loader.h"

namespace nabe {
namespace {

Layout one_host(Rank me, Rank ranks, uint32_t neighborhood_size) {
  std::vector<Rank> first_of(ranks);
  Partition hosts = Partition::of(first_of, me);
  for (Rank rank = 0; rank < ranks; ++rank) first_of[rank] = rank - rank % neighborhood_size;
  return {std::move(hosts), Partition::of(first_of, me)};
}

Placement accept(Handoff& handoff) {
  HostState host_state(std::move(handoff.host_state));
  if (host_state.records()[handoff.rank].phase != Phase::kStarting) {
    throw std::runtime_error(format_text(
        "another program has already run as rank %u; start each with its own `nabe run`",
        handoff.rank));
  }
  return {one_host(handoff.rank, host_state.facts().members, host_state.facts().neighborhood_size),
          std::move(host_state), std::move(handoff.region)};
}

Placement alone() {
  HostState::Facts facts = {};
  facts.members = facts.job_size = facts.neighborhood_size = 1;
  facts.program = FixedText<256>(program_invocation_name);
  return {one_host(0, 1, 1), HostState(facts), pshm::Region::create()};
}

}  // namespace

std::vector<std::string> plugin_folders(const Settings& settings, const std::string& launchers) {
  if (!settings.plugin_path.empty()) return split(settings.plugin_path, ":");
  std::vector<std::string> folders = net::own_folders();
  const char* inherited = std::getenv(kLauncherPlugins);
  for (const char* hint : {launchers.c_str(), inherited}) {
    if (hint && *hint) folders.emplace_back(hint);
  }
  return folders;
}

std::vector<std::string> Job::plugin_folders() const {
  return nabe::plugin_folders(settings_, host_state().facts().plugin_folder.str());
}

std::unique_ptr<Job> Job::join(uint32_t ranks) {
  std::optional<Handoff> handoff = Handoff::from_environment();
  if (!handoff) {
    if (const std::optional<LauncherSigns> signs = detect_launcher()) return join_launched(*signs);
    Settings settings = read_settings();
    if (ranks != 0) settings.ranks = ranks;
    if (settings.ranks == 1) return std::make_unique<Job>(0, alone());
    handoff = launch_self(settings);
  }
  return std::make_unique<Job>(handoff->rank, accept(*handoff));
}

std::unique_ptr<Job> Job::join_launched(const LauncherSigns& signs) {
  Settings settings;
  try {
    settings = read_settings();
    const Launcher launcher = [&] {
      const auto low_descriptors = occupy_low_descriptors();
      return with_signals_blocked(
          [&] { return join_launcher(signs, nabe::plugin_folders(settings)); });
    }();
    Fences fences(launcher.rank, launcher.size, *launcher.table);
    return meet(fences, launcher, settings);
  } catch (const std::exception& error) {
    if (signs.channel == kPmixChannel) throw;
    print_line(error.what());
    flush_output();
    end_launchers_job(1, nabe::plugin_folders(settings));
    _exit(1);
  }
}

std::unique_ptr<Job> Job::join(Fences& programs) {
  return meet(programs, {"program", nullptr, programs.rank(), programs.size()}, read_settings());
}

std::unique_ptr<Job> Job::meet(Fences& fences, Launcher launcher, Settings settings) {
  Placement placement = rendezvous(fences, settings);
  return std::make_unique<Job>(fences.rank(), std::move(placement), std::move(launcher),
                               std::move(settings));
}

Job::Job(Rank rank, Placement placement, std::optional<Launcher> launcher,
         std::optional<Settings> settings)
    : rank_(rank),
      placement_(std::move(placement)),
      region_(std::move(placement_.region)),
      launcher_(std::move(launcher)),
      exchange_(placement_.host_state,
                host_state().facts().supervised ? rank : layout().neighborhoods.my_index()) {
  record().pid = getpid();
  record().phase = Phase::kRunning;
  // A foreign launcher kills the other ranks as soon as one ends, so give them time to flush.
  report_failures_to(host_state().shared_outcome(), rank,
                     launcher_ ? kUrgentGrace : Clock::duration());
  settings_ = settings ? std::move(*settings) : guarded(nullptr, read_settings);
  report_crashes(settings_);
}

Job::~Job() { stop_reporting(); }

IpAddress Job::ip() const {
  if (placement_.leaders.empty()) return loopback_address().ip;
  return placement_.leaders[layout().neighborhoods.my_part()].address.ip;
}

}  // namespace nabe
