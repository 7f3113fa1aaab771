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

// A leader that dies hangs up, and one that is stopped is waited for.
constexpr int kNoTimeout = -1;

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

void check_agreement(const Greeting& mine, Rank me, const Greeting& first) {
  if (mine.version != first.version) {
    throw std::runtime_error(format_text("rank %u runs Nabe %s, but rank 0 runs Nabe %s", me,
                                         mine.version.str().c_str(), first.version.str().c_str()));
  }
  if (mine.most != first.most) {
    throw std::runtime_error(format_text("GASNET_SUPERNODE_MAXSIZE is %" PRIu64
                                         " on rank %u but %" PRIu64 " on rank 0; it must match",
                                         mine.most, me, first.most));
  }
}

// The first ranks of a rank's host and neighborhood.
struct Firsts {
  Rank host;
  Rank neighborhood;
};

// One file holds the hosts' table, and then the neighborhoods'.
size_t layout_bytes(Rank ranks) { return 2 * Partition::table_size(ranks) * sizeof(uint32_t); }

std::span<uint32_t> table_in(const pshm::Mapping& tables, Rank ranks, size_t index) {
  const size_t size = Partition::table_size(ranks);
  return {tables.as<uint32_t>() + index * size, size};
}

Descriptor write_layout(Rank ranks, const std::function<Firsts(Rank)>& firsts_of) {
  std::vector<Rank> hosts(ranks);
  std::vector<Rank> neighborhoods(ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    const Firsts firsts = firsts_of(rank);
    hosts[rank] = firsts.host;
    neighborhoods[rank] = firsts.neighborhood;
  }
  Descriptor file = pshm::create_file("nabe-layout", layout_bytes(ranks));
  const pshm::Mapping tables(file, 0, layout_bytes(ranks));
  Partition::tabulate(hosts, table_in(tables, ranks, 0));
  Partition::tabulate(neighborhoods, table_in(tables, ranks, 1));
  return file;
}

Layout read_layout(const Descriptor& file, Rank me, Rank ranks) {
  pshm::Mapping tables(file, 0, layout_bytes(ranks));
  return {.hosts = {table_in(tables, ranks, 0), me},
          .neighborhoods = {table_in(tables, ranks, 1), me},
          .tables = std::move(tables)};
}

Placement found(const Descriptor& layout_file, const Descriptor& listener, const Secret& secret,
                Rank me, Rank ranks) {
  Layout layout = read_layout(layout_file, me, ranks);
  const std::span<const Rank> members = layout.neighborhoods.mates();
  Roster::Facts facts = {};
  facts.members = facts.neighborhood_size = members.size();
  facts.job_size = ranks;
  facts.secret = secret;
  facts.program = FixedText<256>(program_invocation_name);
  Roster roster(facts);
  for (size_t i = 0; i < members.size(); ++i) roster.records()[i].rank = members[i];
  Descriptor region = pshm::Region::create();

  // Every member knocked before the last exchange, so nothing here waits.
  while (const Descriptor socket = accept_locally(listener)) {
    std::array<std::byte, 2 * sizeof(Knock)> bytes;
    const ssize_t size = recv(socket.get(), bytes.data(), bytes.size(), 0);
    if (size < 0 || !check_knock(std::span(bytes).first(size), secret, members)) continue;
    send_descriptor(socket, layout_file);
    send_descriptor(socket, roster.file());
    send_descriptor(socket, region);
  }
  return {std::move(layout), std::move(roster), std::move(region)};
}

Placement be_admitted(const Descriptor& socket, Rank leader, Rank me, Rank ranks) {
  const auto receive = [&] {
    if (Descriptor file = receive_descriptor(socket, kNoTimeout)) return file;
    throw std::runtime_error(
        format_text("rank %u did not hand over the neighborhood's memory", leader));
  };
  return {read_layout(receive(), me, ranks), Roster(receive()), receive()};
}

}  // namespace

std::optional<Rank> check_knock(std::span<const std::byte> bytes, const Secret& secret,
                                std::span<const Rank> members) {
  Knock knock;
  if (bytes.size() != sizeof knock) return std::nullopt;
  std::memcpy(&knock, bytes.data(), sizeof knock);
  if (knock.secret != secret || !std::ranges::binary_search(members, knock.rank))
    return std::nullopt;
  return static_cast<Rank>(knock.rank);
}

Placement rendezvous(const Exchange& exchange, const Assignment& assignment, uint32_t most) {
  const Rank me = assignment.rank;
  const Rank ranks = assignment.job_size;
  if (ranks > kMaxRanks) {
    throw std::runtime_error(format_text("%u ranks are over the limit of %u", ranks, kMaxRanks));
  }
  const Greeting mine = {
      FixedText<32>(kVersion),
      FixedText<128>(host_name() + " " + read_file("/proc/sys/kernel/random/boot_id")),
      random_secret(), random_secret()[0], most};
  const Descriptor listener = listen_locally(socket_name(mine));
  const auto greeting_of = exchange(mine);
  const Greeting first = greeting_of(0);
  check_agreement(mine, me, first);
  std::map<Rank, std::string> sockets;  // of this host's ranks
  for (const Rank rank : assignment.node_ranks) {
    const Greeting theirs = greeting_of(rank);
    if (theirs.host == mine.host) sockets[rank] = socket_name(theirs);
  }

  // The ranks that reach the same first socket can reach each other's.
  const Rank first_on_host = sockets.begin()->first;
  Descriptor socket;
  const Rank reached = std::ranges::find_if(sockets, [&](const auto& mate) {
                         return mate.first == me || (socket = connect_locally(mate.second));
                       })->first;
  const auto reached_by = exchange(reached);
  std::vector<Rank> reachable;
  for (const auto& [rank, name] : sockets) {
    if (reached_by(rank) == reached) reachable.push_back(rank);
  }

  // They fall into blocks, and each knocks on the first of its block.
  const size_t position = std::ranges::find(reachable, me) - reachable.begin();
  const size_t block = most == 0 ? kMaxRanksPerHost : std::min(most, kMaxRanksPerHost);
  const Rank leader = reachable[position - position % block];
  if (leader != me) {
    if (leader != reached) socket = connect_locally(sockets[leader]);
    const Knock knock = {first.secret, me};
    if (send(socket.get(), &knock, sizeof knock, MSG_NOSIGNAL) != sizeof knock) {
      throw std::runtime_error(format_text("cannot reach rank %u through its Unix socket", leader));
    }
  }

  const auto firsts_of = exchange(Firsts{first_on_host, leader});
  Placement placement =
      leader == me ? found(write_layout(ranks, firsts_of), listener, first.secret, me, ranks)
                   : be_admitted(socket, leader, me, ranks);
  placement.layout.handshake_failed = reached != first_on_host;
  placement.layout.loopback_suffices = reachable.size() == ranks;
  return placement;
}

}  // namespace nabe
