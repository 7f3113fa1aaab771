// `nabe info`. It learns everything through the public API and hwloc, as any tool could.
#include "tools/nabe/info.h"

#include <fmt/core.h>
#include <gasnet_coll.h>
#include <gasnet_tools.h>
#include <nabe/layout.h>
#include <unistd.h>

#include "tools/nabe/client.h"
#include "tools/nabe/json.h"
#include "tools/nabe/text.h"
#include "tools/nabe/topology.h"

namespace nabe::command {
namespace {

JobInfo survey(gex_TM_t world) {
  struct Numbers {
    int pid;
    uint32_t host, neighborhood, bound, packages, numa_nodes, cores, hardware_threads;
    uint64_t memory;
  };
  enum Text { kHost, kCpu, kCpus, kNodes, kAddress, kReason, kCard, kInterface };

  const nabe_start_up_counts_t start_up = nabe_start_up_counts();
  const Topology topology;
  Numbers mine = {getpid(),
                  0,
                  0,
                  topology.bound(),
                  topology.count(HWLOC_OBJ_PACKAGE),
                  topology.count(HWLOC_OBJ_NUMANODE),
                  topology.count(HWLOC_OBJ_CORE),
                  topology.count(HWLOC_OBJ_PU),
                  gasnett_getPhysMemSz(0)};
  gex_System_QueryMyPosition(nullptr, &mine.neighborhood, nullptr, &mine.host);
  std::vector<Numbers> numbers(gex_TM_QuerySize(world));
  gex_Event_Wait(nabe_all_gather(world, numbers.data(), &mine, sizeof mine));
  const std::vector<Words> texts =
      gather(world, {gasnett_gethostname(), topology.cpu_model(), topology.own_cpus(),
                     topology.own_numa_nodes(), text_or_empty(nabe_network_address()),
                     text_or_empty(nabe_why_apart()), text_or_empty(nabe_network_card()),
                     text_or_empty(nabe_network_interface())});
  gex_Event_Wait(gex_Coll_BarrierNB(world, 0));

  JobInfo job = {nabe_version(),
                 nabe_launcher(),
                 text_or_empty(nabe_network_plugin()),
                 text_or_empty(nabe_network_provider()),
                 {},
                 {},
                 {},
                 start_up.fences,
                 start_up.records_fetched,
                 start_up.bytes_fetched};
  // Hosts and neighborhoods are numbered in the order of their first ranks.
  for (uint32_t rank = 0; rank < numbers.size(); ++rank) {
    const Numbers& its = numbers[rank];
    const Words& text = texts[rank];
    if (its.host == job.hosts.size()) {
      job.hosts.push_back({text[kHost], text[kCpu], its.packages, its.numa_nodes, its.cores,
                           its.hardware_threads, its.memory});
    }
    if (its.neighborhood == job.neighborhoods.size()) {
      job.neighborhoods.push_back({its.host, {}, text[kReason]});
    }
    job.neighborhoods[its.neighborhood].ranks.push_back(rank);
    job.ranks.push_back({rank, its.pid, its.host, its.neighborhood, its.bound != 0, text[kCpus],
                         text[kNodes], text[kAddress], text[kCard], text[kInterface]});
  }
  return job;
}

std::string describe_host(const JobInfo::Host& host) {
  return fmt::format("{}{}, {}, {}, {}, {:.1f} GiB", host.cpu.empty() ? "" : host.cpu + ", ",
                     counted(host.packages, "package"), counted(host.numa_nodes, "NUMA node"),
                     counted(host.cores, "core"), counted(host.hardware_threads, "thread"),
                     static_cast<double>(host.memory) / (1 << 30));
}

std::string describe_binding(const JobInfo::Member& member) {
  return fmt::format("{} CPUs {}, NUMA {}", member.bound ? "bound to" : "unbound,", member.cpus,
                     member.numa_nodes);
}

Words describe_machine(const JobInfo& job) {
  return {fmt::format("Nabe {} on {}", job.version, job.hosts[0].name),
          "machine: " + describe_host(job.hosts[0]),
          "this process: " + describe_binding(job.ranks[0]),
          "To see a job's layout, run this as one: nabe run -n 4 nabe info"};
}

void add_neighborhood(Words& lines, const JobInfo& job, size_t number) {
  const JobInfo::Neighborhood& neighborhood = job.neighborhoods[number];
  lines.push_back(fmt::format("  neighborhood {}: {}", number, format_ranks(neighborhood.ranks)));
  if (!neighborhood.apart_because.empty()) {
    lines.push_back("    apart because " + neighborhood.apart_because);
  }
  for (const uint32_t rank : neighborhood.ranks) {
    const JobInfo::Member& member = job.ranks[rank];
    lines.push_back(fmt::format(
        "    rank {}: pid {}, {}{}", rank, member.pid, describe_binding(member),
        member.address.empty() ? ""
                               : ", at " + member.address + " on " +
                                     (member.card.empty() ? member.interface : member.card)));
  }
}

std::string describe_launcher(const std::string& name) {
  return name == "pmix" ? "a PMIx launcher" : name == "pmi" ? "a PMI launcher" : "Nabe";
}

Words describe_tree(const JobInfo& job) {
  Words lines = {fmt::format("Nabe {}: {} in {} on {}, started by {}", job.version,
                             counted(job.ranks.size(), "rank"),
                             counted(job.neighborhoods.size(), "neighborhood"),
                             counted(job.hosts.size(), "host"), describe_launcher(job.launcher)),
                 "within a neighborhood: shared memory"};
  if (!job.provider.empty()) {
    lines.push_back(
        fmt::format("between neighborhoods: plugin {}, provider {}", job.plugin, job.provider));
  }
  if (job.fences != 0) {
    lines.push_back(fmt::format("start-up: {}; rank 0 read {}, of {} in all",
                                counted(job.fences, "fence"), counted(job.records_read, "record"),
                                counted(job.bytes_read, "byte")));
  }
  for (size_t host = 0; host < job.hosts.size(); ++host) {
    lines.emplace_back();
    lines.push_back(
        fmt::format("host {}: {}", job.hosts[host].name, describe_host(job.hosts[host])));
    for (size_t i = 0; i < job.neighborhoods.size(); ++i) {
      if (job.neighborhoods[i].host == host) add_neighborhood(lines, job, i);
    }
  }
  return lines;
}

}  // namespace

int info(const InfoOptions& options) {
  gex_TM_t world = join_job();
  const JobInfo job = survey(world);
  if (gex_TM_QueryRank(world) != 0) return 0;
  if (options.json) {
    fmt::print("{}", to_json(job));
    return 0;
  }
  for (const std::string& line :
       job.launcher == "none" ? describe_machine(job) : describe_tree(job)) {
    fmt::print("{}\n", printable(line));
  }
  return 0;
}

}  // namespace nabe::command
