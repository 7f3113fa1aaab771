#include "tools/nabe/spread.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/fail.h"
#include "core/base/quantity.h"
#include "tools/nabe/job_shape.h"
#include "tools/nabe/text.h"

namespace nabe::command {
namespace {

void add_to_list(std::string& list, char separator, const std::string& item) {
  list.append(list.empty() ? 0 : 1, separator).append(item);
}

// Deals the ranks out like cards. Slots are passed only when every host's are full.
void deal(uint64_t left, const std::vector<Host*>& hosts) {
  std::vector<Host*> takers = hosts;
  for (bool has_room = true; left > 0;) {
    if (has_room) {
      std::erase_if(takers,
                    [](const Host* host) { return host->slots && host->ranks >= host->slots; });
      has_room = !takers.empty();
      if (!has_room) takers = hosts;
    }
    for (size_t i = 0; i < takers.size() && left > 0; ++i, --left) ++takers[i]->ranks;
  }
}

}  // namespace

std::optional<uint32_t> Spread::ranks_a_host() const {
  const uint32_t most = hosts.front().ranks;
  const bool fills = std::all_of(hosts.begin(), hosts.end() - 1,
                                 [&](const Host& host) { return host.ranks == most; });
  if (!fills || hosts.back().ranks > most || repeats_a_host()) return std::nullopt;
  return most;
}

bool Spread::repeats_a_host() const { return split(names(), ",").size() < hosts.size(); }

bool Spread::is_on_this_host() const {
  return std::ranges::all_of(hosts, is_this_host, &Host::name);
}

std::string Spread::names() const {
  std::string list;
  std::set<std::string> seen;
  for (const Host& host : hosts) {
    if (seen.insert(host.name).second) add_to_list(list, ',', host.name);
  }
  return list;
}

std::string Spread::counts(char separator) const {
  std::string list;
  for (const Host& host : hosts) {
    add_to_list(list, separator, fmt::format("{}:{}", host.name, host.ranks));
  }
  return list;
}

std::string Spread::host_of_each_rank(char separator) const {
  std::string list;
  for (const Host& host : hosts) {
    for (uint32_t i = 0; i < host.ranks; ++i) add_to_list(list, separator, host.name);
  }
  return list;
}

Spread spread_ranks(HostList list, std::optional<uint32_t> ranks,
                    std::optional<uint32_t> host_count) {
  std::vector<Host>& hosts = list.hosts;
  if (host_count > hosts.size()) {
    print_line(fmt::format("-N asks for {} hosts, but {} gives {}, so the job will use no more",
                           host_count.value_or(0), list.source, hosts.size()));
  } else if (host_count) {
    hosts.resize(*host_count);
  }
  uint64_t given = 0, room = 0;
  std::vector<Host*> open;
  for (Host& host : hosts) {
    given += host.ranks;
    if (host.ranks != 0) continue;
    open.push_back(&host);
    room += std::max(host.slots, 1U);
  }
  const uint64_t total = ranks ? *ranks : given + room;
  if (total < given || (open.empty() && total != given)) {
    throw UsageError(fmt::format("-n is {}, but the hosts' counts add up to {}", total, given));
  }
  if (total > kMaxRanks) {
    throw UsageError(fmt::format("a job has at most {} ranks, not {}", kMaxRanks, total));
  }
  if (ranks) {
    deal(total - given, open);
  } else {
    for (Host* host : open) host->ranks = std::max(host->slots, 1U);
  }
  Spread spread = {{}, static_cast<uint32_t>(total)};
  for (const Host& host : hosts) {
    if (host.ranks == 0) continue;
    if (spread.hosts.empty() || spread.hosts.back().name != host.name) {
      spread.hosts.push_back({host.name});
    }
    require_room_on_one_host(spread.hosts.back().ranks += host.ranks);
  }
  return spread;
}

}  // namespace nabe::command
