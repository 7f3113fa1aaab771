#include "core/launch/rendezvous/leaders.h"

#include <algorithm>

#include "core/launch/rendezvous/address_choice.h"
#include "core/launch/rendezvous/wire.h"

namespace nabe {
namespace {

template <class Range, class RankOf>
uint32_t index_of(const Range& ascending, Rank rank, RankOf rank_of) {
  return std::ranges::lower_bound(ascending, rank, {}, rank_of) - ascending.begin();
}

// By host. Only a host's first leader probes.
std::vector<Probed> probe(const std::vector<Contact>& hosts, Rank me, tcp::Timeout timeout) {
  std::vector<Probed> probed(hosts.size());
  const uint32_t mine = index_of(hosts, me, &Contact::rank);
  if (mine == hosts.size() || hosts[mine].rank != me) return probed;
  const std::vector<uint32_t> others = hosts_to_probe(mine, hosts.size());
  std::vector<Contact> contacts(others.size());
  std::ranges::transform(others, contacts.begin(), [&](uint32_t other) { return hosts[other]; });
  const std::vector<Probed> results = probe_leaders(contacts, timeout);
  for (size_t i = 0; i < others.size(); ++i) probed[others[i]] = results[i];
  return probed;
}

std::string combine_probes(const std::string& left, const std::string& right) {
  std::vector<Probed> all;
  std::vector<Probed> more;
  unpack_record(left, all);
  unpack_record(right, more);
  more.resize(all.size());
  std::ranges::transform(all, more, all.begin(), [](const Probed& a, const Probed& b) {
    return Probed{a.failed | b.failed, a.slow | b.slow};
  });
  return pack_record(all);
}

}  // namespace

LeaderTree meet_leaders(std::vector<NeighborhoodRecord>& records, LeaderServer& server,
                        const Secret& secret, tcp::Timeout timeout) {
  const Rank me = server.contact().rank;
  const auto rank_of = [](const NeighborhoodRecord& record) { return record.leader.rank; };
  const auto contact_of = [&](uint32_t neighborhood) { return records[neighborhood].leader; };
  const uint32_t mine = index_of(records, me, rank_of);
  std::vector<Contact> hosts;
  for (const NeighborhoodRecord& record : records) {
    if (record.first_local == record.leader.rank) hosts.push_back(record.leader);
  }

  std::vector<Probed> probed = probe(hosts, me, timeout);
  LeaderTree tree = LeaderTree::connect(contact_of, records.size(), mine, server, secret, timeout);
  unpack_record(tree.reduce(pack_record(probed), combine_probes), probed);
  const std::vector<IpAddress> chosen = choose_addresses(hosts, probed);

  for (NeighborhoodRecord& record : records) {
    const IpAddress& ip = chosen[index_of(hosts, record.first_local, &Contact::rank)];
    std::erase_if(record.leader.addresses, [&](const HostAddress& each) { return each.ip != ip; });
    if (record.leader.addresses.empty()) {
      throw std::runtime_error(
          record.leader.name() + " cannot use " + ip.text() +
          " as its host's first rank does; NABE_INTERFACES must match on a host");
    }
  }
  server.listen_only_at(records[mine].leader.addresses[0].ip);
  if (tree.parent) tree.parent->contact = contact_of(tree.parent->neighborhood);
  for (LeaderTree::Line& child : tree.children) child.contact = contact_of(child.neighborhood);
  return tree;
}

}  // namespace nabe
