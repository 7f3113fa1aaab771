#include "tools/nabe/json.h"

#include <nlohmann/json.hpp>

#include "tools/nabe/bench_plan.h"
#include "tools/nabe/bench_report.h"
#include "tools/nabe/doctor.h"
#include "tools/nabe/info.h"
#include "tools/nabe/job_status.h"

namespace nabe::command {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json, bool one_line = false) {
  return json.dump(one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json wait_json(const JobStatus& job, const RankStatus& rank) {
  if (rank.state != State::kWaiting) return nullptr;
  const Activity& activity = rank.activity;
  const std::optional<Rank> awaited = holdout(job, rank);
  const Json team = {{"number", activity.team}, {"size", activity.team_size}};
  return {{"in", activity.call.str()},
          {"team", activity.team != 0 ? team : Json()},
          {"seconds", rank.seconds},
          {"for", awaited ? Json(*awaited) : Json()}};
}

}  // namespace

std::string to_json(const std::vector<JobStatus>& jobs, bool one_line) {
  Json list = Json::array();
  for (const JobStatus& job : jobs) {
    Json ranks = Json::array();
    for (const RankStatus& rank : job.ranks) {
      ranks.push_back({{"rank", rank.rank},
                       {"pid", rank.pid},
                       {"state", state_name(rank.state)},
                       {"waiting", wait_json(job, rank)},
                       {"messages_sent", rank.activity.messages_sent},
                       {"bytes_sent", rank.activity.bytes_sent},
                       {"messages_handled", rank.activity.messages_handled},
                       {"bytes_handled", rank.activity.bytes_handled},
                       {"queued", rank.activity.queued},
                       {"stalls", rank.activity.stalls}});
    }
    list.push_back({{"pid", job.pid},
                    {"program", job.program},
                    {"size", job.size},
                    {"summary", summarize(job)},
                    {"ranks", ranks}});
  }
  return dump({{"jobs", list}}, one_line);
}

std::string to_json(const JobInfo& job) {
  Json hosts = Json::array();
  for (const JobInfo::Host& host : job.hosts) {
    Json devices = Json::array();
    for (const JobInfo::Device& device : host.devices) {
      devices.push_back({{"name", device.name},
                         {"bus", device.bus},
                         {"uuid", device.uuid},
                         {"memory_bytes", device.memory}});
    }
    hosts.push_back({{"name", host.name},
                     {"cpu", text_or_null(host.cpu)},
                     {"packages", host.packages},
                     {"numa_nodes", host.numa_nodes},
                     {"cores", host.cores},
                     {"threads", host.hardware_threads},
                     {"memory_bytes", host.memory},
                     {"devices", devices}});
  }
  Json neighborhoods = Json::array();
  for (const JobInfo::Neighborhood& neighborhood : job.neighborhoods) {
    neighborhoods.push_back({{"host", job.hosts[neighborhood.host].name},
                             {"ranks", neighborhood.ranks},
                             {"apart_because", text_or_null(neighborhood.apart_because)}});
  }
  Json ranks = Json::array();
  for (const JobInfo::Member& member : job.ranks) {
    ranks.push_back({{"rank", member.rank},
                     {"pid", member.pid},
                     {"host", job.hosts[member.host].name},
                     {"neighborhood", member.neighborhood},
                     {"bound", member.bound},
                     {"cpus", member.cpus},
                     {"numa_nodes", member.numa_nodes},
                     {"address", text_or_null(member.address)},
                     {"card", text_or_null(member.card)},
                     {"interface", text_or_null(member.interface)},
                     {"devices", member.devices}});
  }
  const Json network = {{"plugin", job.plugin}, {"provider", job.provider}};
  return dump({{"version", job.version},
               {"launcher", job.launcher},
               {"size", job.ranks.size()},
               {"network", job.provider.empty() ? Json() : network},
               {"start_up",
                {{"fences", job.fences},
                 {"records_read", job.records_read},
                 {"bytes_read", job.bytes_read}}},
               {"hosts", hosts},
               {"neighborhoods", neighborhoods},
               {"ranks", ranks}});
}

std::string to_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  bool ok = true;
  for (const Finding& finding : findings) {
    ok &= finding.level != Finding::kProblem;
    list.push_back({{"section", finding.section},
                    {"subject", finding.subject},
                    {"text", finding.text},
                    {"level", finding.level_name()},
                    {"remedy", text_or_null(finding.remedy)}});
  }
  return dump({{"ok", ok}, {"findings", list}});
}

std::string to_json(const std::vector<Series>& plan) {
  Json list = Json::array();
  for (const auto& [kernel, sizes] : plan) {
    list.push_back({{"name", kernel->name},
                    {"group", kernel->group},
                    {"meaning", kernel->meaning},
                    {"sizes", sizes}});
  }
  return dump({{"measurements", list}});
}

std::string to_json(const BenchReport& report) {
  Json results = Json::array();
  for (const Point& point : report.points) {
    results.push_back({{"name", point.kernel->name},
                       {"bytes", point.bytes},
                       {"peer", point.peer ? Json(point.peer->rank) : Json()},
                       {"path", text_or_null(point.path())},
                       {"nanoseconds", point.timing.median},
                       {"best_nanoseconds", point.timing.best},
                       {"worst_nanoseconds", point.timing.worst},
                       {"per_second", point.per_second()},
                       {"bytes_per_second", point.bytes_per_second()},
                       {"correct", point.timing.correct}});
  }
  return dump({{"version", report.version},
               {"host", report.host},
               {"cpu", text_or_null(report.cpu)},
               {"ranks", report.ranks},
               {"neighborhoods", report.neighborhoods},
               {"hosts", report.hosts},
               {"provider", text_or_null(report.provider.value_or(""))},
               {"results", results}});
}

}  // namespace nabe::command
