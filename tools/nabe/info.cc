// `nabe info`. It learns everything through the public API, hwloc and the device plugin, as any
// tool could.
#include "tools/nabe/info.h"

#include <fmt/format.h>
#include <gasnet_coll.h>
#include <gasnet_tools.h>
#include <nabe/layout.h>
#include <unistd.h>

#include "core/base/quantity.h"
#include "core/ops/device/device.h"
#include "core/runtime/context.h"
#include "tools/nabe/client.h"
#include "tools/nabe/json.h"
#include "tools/nabe/text.h"
#include "tools/nabe/topology.h"

namespace nabe::command {
namespace {

// A line for each device that this rank can see, with its fields between tabs.
std::string list_devices() {
  std::string lines;
  try {
    const auto driver = device::Driver::load(context().job.plugin_folders());
    for (const nabe_device_info& info : driver.devices()) {
      lines += fmt::format("{}\t{}\t{:02x}\t{}\n", info.name, info.bus, fmt::join(info.uuid, ""),
                           info.memory);
    }
  } catch (const std::runtime_error&) {
    return "";  // `nabe doctor` says why
  }
  return lines;
}

void add_devices(JobInfo::Host& host, JobInfo::Member& member, const std::string& lines) {
  for (const std::string& line : split(lines, "\n")) {
    const Words fields = split(line, "\t");
    const JobInfo::Device device = {fields.at(0), fields.at(1), fields.at(2),
                                    std::stoull(fields.at(3))};
    member.devices.push_back(std::ranges::find(host.devices, device) - host.devices.begin());
    if (member.devices.back() == host.devices.size()) host.devices.push_back(device);
  }
}

JobInfo survey(gex_TM_t world) {
  struct Numbers {
    int pid;
    uint32_t host, neighborhood, bound, packages, numa_nodes, cores, hardware_threads;
    uint64_t memory;
  };
  enum Text { kHost, kCpu, kCpus, kNodes, kAddress, kReason, kCard, kInterface, kDevices };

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
                     text_or_empty(nabe_network_interface()), list_devices()});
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
    add_devices(job.hosts[its.host], job.ranks.back(), text[kDevices]);
  }
  return job;
}

std::string describe_host(const JobInfo::Host& host) {
  return fmt::format("{}{}, {}, {}, {}, {:.1f} GiB", host.cpu.empty() ? "" : host.cpu + ", ",
                     counted(host.packages, "package"), counted(host.numa_nodes, "NUMA node"),
                     counted(host.cores, "core"), counted(host.hardware_threads, "thread"),
                     static_cast<double>(host.memory) / (1 << 30));
}

void add_device_lines(Words& lines, const JobInfo::Host& host, const char* indent) {
  for (const JobInfo::Device& device : host.devices) {
    lines.push_back(fmt::format("{}device {}: {}, {:.1f} GiB, at {}", indent,
                                &device - host.devices.data(), device.name,
                                static_cast<double>(device.memory) / (1 << 30), device.bus));
  }
}

std::string describe_binding(const JobInfo::Member& member) {
  std::string text = fmt::format("{} CPUs {}, NUMA {}", member.bound ? "bound to" : "unbound,",
                                 member.cpus, member.numa_nodes);
  if (!member.devices.empty()) text += fmt::format(", devices {}", fmt::join(member.devices, ","));
  return text;
}

Words describe_machine(const JobInfo& job) {
  Words lines = {fmt::format("Nabe {} on {}", job.version, job.hosts[0].name),
                 "machine: " + describe_host(job.hosts[0])};
  add_device_lines(lines, job.hosts[0], "");
  lines.push_back("this process: " + describe_binding(job.ranks[0]));
  lines.emplace_back("To see a job's layout, run this as one: nabe run -n 4 nabe info");
  return lines;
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
    add_device_lines(lines, job.hosts[host], "  ");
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
