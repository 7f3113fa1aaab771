#include "core/job/rendezvous.h"

#include <sys/socket.h>

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <map>
#include <stdexcept>

#include "core/config/machine.h"
#include "core/config/quantity.h"
#include "core/job/local_socket.h"

namespace nabe {
namespace {

using pshm::Descriptor;

constexpr int kHandOverTimeoutMs = 60000;

struct Greeting {
  FixedText<32> version;  // first, and the size fixed, so that every release can compare it
  FixedText<128> host;
  Secret secret;    // rank 0's becomes the job's
  uint64_t socket;  // other users can list socket names, so this one is unrelated to it
  uint64_t most;
};

std::string socket_name(const Greeting& greeting) {
  return format_text("nabe-join/%" PRIx64, greeting.socket);
}

void check_agreement(const std::vector<Greeting>& greetings) {
  for (Rank rank = 1; rank < greetings.size(); ++rank) {
    if (greetings[rank].version != greetings[0].version) {
      throw std::runtime_error(format_text("rank %u runs Nabe %s, but rank 0 runs Nabe %s", rank,
                                           greetings[rank].version.str().c_str(),
                                           greetings[0].version.str().c_str()));
    }
    if (greetings[rank].most != greetings[0].most) {
      throw std::runtime_error(format_text("GASNET_SUPERNODE_MAXSIZE is %" PRIu64
                                           " on rank %u but %" PRIu64 " on rank 0; it must match",
                                           greetings[rank].most, rank, greetings[0].most));
    }
  }
}

std::vector<Rank> first_on_each_host(const std::vector<Greeting>& greetings) {
  std::map<std::string, Rank> firsts;
  std::vector<Rank> first_of;
  first_of.reserve(greetings.size());
  for (const Greeting& greeting : greetings) {
    first_of.push_back(firsts.emplace(greeting.host.str(), first_of.size()).first->second);
  }
  return first_of;
}

// The host's unplaced ranks fall into blocks; each tries the first of its block.
Rank candidate_leader(const Partition& hosts, const std::vector<Rank>& first_of, Rank me,
                      uint32_t most) {
  std::vector<Rank> unplaced;
  std::ranges::copy_if(hosts.mates, std::back_inserter(unplaced),
                       [&](Rank rank) { return first_of[rank] == kNoRank; });
  const size_t position = std::ranges::find(unplaced, me) - unplaced.begin();
  const size_t block = most == 0 ? kMaxRanksPerHost : std::min(most, kMaxRanksPerHost);
  return unplaced[position - position % block];
}

Placement found(Layout layout, const Descriptor& listener, const Secret& secret,
                const std::vector<Rank>& first_of) {
  const std::vector<Rank>& members = layout.neighborhoods.mates;
  Roster::Facts facts = {};
  facts.members = facts.neighborhood_size = members.size();
  facts.job_size = first_of.size();
  facts.secret = secret;
  facts.program = FixedText<256>(program_invocation_name);
  Roster roster(facts);
  for (size_t i = 0; i < members.size(); ++i) roster.records()[i].rank = members[i];
  Descriptor region = pshm::Region::create();

  // Every member knocked before the last exchange, so nothing here waits.
  while (const Descriptor socket = accept_locally(listener)) {
    std::array<std::byte, 2 * sizeof(Knock)> bytes;
    const ssize_t size = recv(socket.get(), bytes.data(), bytes.size(), 0);
    if (size < 0 || !check_knock(std::span(bytes).first(size), secret, first_of, members[0]))
      continue;
    send_descriptor(socket, roster.file());
    send_descriptor(socket, region);
  }
  return {std::move(layout), std::move(roster), std::move(region)};
}

}  // namespace

std::optional<Rank> check_knock(std::span<const std::byte> bytes, const Secret& secret,
                                std::span<const Rank> first_of, Rank leader) {
  Knock knock;
  if (bytes.size() != sizeof knock) return std::nullopt;
  std::memcpy(&knock, bytes.data(), sizeof knock);
  if (knock.secret != secret || knock.rank >= first_of.size() || first_of[knock.rank] != leader) {
    return std::nullopt;
  }
  return static_cast<Rank>(knock.rank);
}

Placement rendezvous(const Exchange& exchange, Rank me, Rank ranks, uint32_t most) {
  const Greeting mine = {
      FixedText<32>(kVersion),
      FixedText<128>(host_name() + " " + read_file("/proc/sys/kernel/random/boot_id")),
      random_secret(), random_secret()[0], most};
  const Descriptor listener = listen_locally(socket_name(mine));
  const std::vector<Greeting> greetings = gather(exchange, ranks, mine);
  check_agreement(greetings);
  const Secret secret = greetings[0].secret;
  const Partition hosts(first_on_each_host(greetings), me);

  // Each round places at least the first unplaced rank of every host.
  std::vector<Rank> first_of(ranks, kNoRank);
  Descriptor socket;
  unsigned rounds = 0;
  bool refused = false;
  for (; std::ranges::count(first_of, kNoRank) != 0; ++rounds) {
    Rank leader = first_of[me];
    if (leader == kNoRank && (leader = candidate_leader(hosts, first_of, me, most)) != me) {
      socket = connect_locally(socket_name(greetings[leader]));
      const Knock knock = {secret, me};
      if (send(socket.get(), &knock, sizeof knock, MSG_NOSIGNAL) != sizeof knock) {
        leader = kNoRank;
        refused = true;
      }
    }
    first_of = gather(exchange, ranks, leader);
  }

  Layout layout = {hosts, Partition(first_of, me), refused,
                   hosts.firsts.size() == 1 && rounds == 1};
  if (first_of[me] == me) return found(std::move(layout), listener, secret, first_of);
  Descriptor roster = receive_descriptor(socket, kHandOverTimeoutMs);
  Descriptor region = receive_descriptor(socket, roster ? kHandOverTimeoutMs : 0);
  if (!region) {
    throw std::runtime_error(
        format_text("rank %u did not hand over the neighborhood's memory", first_of[me]));
  }
  return {std::move(layout), Roster(std::move(roster)), std::move(region)};
}

}  // namespace nabe
