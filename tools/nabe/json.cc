#include "tools/nabe/json.h"

#include <nlohmann/json.hpp>

#include "tools/nabe/job_status.h"

namespace nabe::command {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json, bool one_line = false) {
  return json.dump(one_line ? -1 : 2, ' ', false, Json::error_handler_t::replace) + "\n";
}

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

}  // namespace nabe::command
