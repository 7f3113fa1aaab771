// How a job's ranks lie on its hosts: in blocks, in the hosts' order, and as evenly as the counts
// allow. Every host that is left has at least one rank.
#pragma once

#include "tools/nabe/hosts.h"

namespace nabe::command {

struct Spread {
  std::vector<Host> hosts;  // a name may be repeated
  uint32_t ranks = 0;

  // The count for a launcher that fills each host in turn, if that gives this spread.
  std::optional<uint32_t> ranks_a_host() const;
  bool repeats_a_host() const;
  bool is_on_this_host() const;
  // Each host once, as "a,b".
  std::string names() const;
  // "a:3,b:2", with the separator given.
  std::string counts(char separator) const;
  // "a,a,a,b,b", with the separator given.
  std::string host_of_each_rank(char separator) const;
};

// `host_count` takes the first hosts only. Without `ranks`, a host gets its slots, or else one.
Spread spread_ranks(HostList list, std::optional<uint32_t> ranks,
                    std::optional<uint32_t> host_count);

}  // namespace nabe::command
