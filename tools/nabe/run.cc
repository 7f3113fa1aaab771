// `nabe run`: a thin layer over the supervisor.
#include <fmt/core.h>
#include <unistd.h>

#include "core/base/fail.h"
#include "core/launch/launchers/detection.h"
#include "core/launch/supervisor/supervisor.h"
#include "tools/nabe/commands.h"
#include "tools/nabe/handover.h"
#include "tools/nabe/install.h"
#include "tools/nabe/job_shape.h"
#include "tools/nabe/job_status.h"
#include "tools/nabe/labels.h"
#include "tools/nabe/text.h"
#include "tools/nabe/topology.h"

namespace nabe::command {
namespace {

// Where each rank may run.
class Pinning {
 public:
  Pinning(const RunOptions& options, Rank ranks) {
    const std::vector<Cpus> places = topology_.places(options.binding);
    const uint64_t wanted = uint64_t{ranks} * options.cores_per_rank;
    if (options.binding == Binding::kCore && wanted > places.size()) {
      print_line(fmt::format("binding asks for {} but may use {}, so ranks will share them",
                             counted(wanted, "core"), places.size()));
    }
    shares_ = distribute(places, ranks, options.cores_per_rank);
  }

  void apply(Rank rank) const {
    try {
      topology_.bind(shares_[rank]);
    } catch (const std::exception& error) {
      print_line(fmt::format("rank {}: {}; try --bind none", rank, error.what()));
      _exit(1);
    }
  }

 private:
  Topology topology_;
  std::vector<Cpus> shares_;
};

LaunchPlan plan_for(const RunOptions& options) {
  require_room_on_one_host(options.ranks.value_or(0));
  if (options.program[0].empty()) throw UsageError("the program's name is empty");
  LaunchPlan plan;
  plan.settings = read_settings();
  plan.settings.ranks = options.ranks.value_or(plan.settings.ranks);
  plan.program = options.program[0];
  plan.arguments = options.program;
  plan.plugin_folder = library_folder();
  if (options.timeout) {
    plan.timeout = options.timeout;
    plan.on_timeout = [timeout = *options.timeout](const HostState& host_state) {
      report_timeout(timeout, {read_job(host_state)});
    };
  }
  return plan;
}

}  // namespace

int run(RunOptions options) {
  limit_neighborhoods(options.neighborhood_size);
  if (options.hosts || options.is_gasnetrun_ofi) {
    if (const std::optional<int> status = hand_over(options)) return *status;
  }
  // Under another launcher, what the ranks start belongs to that launcher's job no more than they.
  if (const std::optional<LauncherSigns> signs = detect_launcher()) take_place(*signs);

  LaunchPlan plan = plan_for(options);
  const Rank ranks = plan.settings.ranks;
  if (options.verbose || options.dry_run) {
    fmt::print("{} on this host: {}\n", counted(ranks, "rank"), quoted_words(options.program));
  }
  if (options.dry_run) return 0;
  fflush(stdout);

  std::optional<Pinning> pinning;
  if (options.binding != Binding::kNone) pinning.emplace(options, ranks);
  std::optional<Labels> labels;
  if (options.label) labels.emplace(ranks);
  plan.in_child = [&](Rank rank) {
    if (pinning) pinning->apply(rank);
    if (labels) labels->attach(rank);
  };
  Supervisor supervisor(std::move(plan));
  supervisor.start();
  return supervisor.run();
}

}  // namespace nabe::command
