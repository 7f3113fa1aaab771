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

// Collective. Every rank's words, by rank.
std::vector<Words> gather(gex_TM_t world, const Words& mine) {
  std::string packed;
  for (const std::string& word : mine) packed.append(word).push_back('\0');
  const uint64_t size = packed.size();
  uint64_t stride = 0;
  gex_Event_Wait(gex_Coll_ReduceToAllNB(world, &stride, &size, GEX_DT_U64, sizeof size, 1,
                                        GEX_OP_MAX, nullptr, nullptr, 0));
  packed.resize(stride);
  std::vector<Words> all(gex_TM_QuerySize(world));
  std::string bytes(stride * all.size(), '\0');
  gex_Event_Wait(nabe_all_gather(world, bytes.data(), packed.data(), stride));
  for (size_t rank = 0; rank < all.size(); ++rank) {
    const char* next = &bytes[rank * stride];
    while (all[rank].size() < mine.size()) next += all[rank].emplace_back(next).size() + 1;
  }
  return all;
}

std::string text_or_empty(const char* text) { return text ? text : ""; }

JobInfo survey(gex_TM_t world) {
  struct Numbers {
    int pid;
    uint32_t host, neighborhood, bound, packages, numa_nodes, cores, hardware_threads;
    uint64_t memory;
  };
  enum Text { kHost, kCpu, kCpus, kNodes, kAddress, kReason };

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
                     text_or_empty(nabe_why_apart())});
  gex_Event_Wait(gex_Coll_BarrierNB(world, 0));

  JobInfo job = {nabe_version(),
                 nabe_launcher(),
                 text_or_empty(nabe_network_plugin()),
                 text_or_empty(nabe_network_provider()),
                 {},
                 {},
                 {}};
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
                         text[kNodes], text[kAddress]});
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
    lines.push_back(fmt::format("    rank {}: pid {}, {}{}", rank, member.pid,
                                describe_binding(member),
                                member.address.empty() ? "" : ", at " + member.address));
  }
}

Words describe_tree(const JobInfo& job) {
  Words lines = {fmt::format("Nabe {}: {} in {} on {}, started by {}", job.version,
                             counted(job.ranks.size(), "rank"),
                             counted(job.neighborhoods.size(), "neighborhood"),
                             counted(job.hosts.size(), "host"),
                             job.launcher == "pmix" ? "a PMIx launcher" : "Nabe"),
                 "within a neighborhood: shared memory"};
  if (!job.provider.empty()) {
    lines.push_back(
        fmt::format("between neighborhoods: plugin {}, provider {}", job.plugin, job.provider));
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
