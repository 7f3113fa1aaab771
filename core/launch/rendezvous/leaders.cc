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
std::vector<AddressSet> probe(const std::vector<Contact>& hosts, Rank me, tcp::Timeout timeout) {
  std::vector<AddressSet> failed(hosts.size());
  const uint32_t mine = index_of(hosts, me, &Contact::rank);
  if (mine == hosts.size() || hosts[mine].rank != me) return failed;
  const std::vector<uint32_t> others = hosts_to_probe(mine, hosts.size());
  std::vector<Contact> contacts(others.size());
  std::ranges::transform(others, contacts.begin(), [&](uint32_t other) { return hosts[other]; });
  const std::vector<AddressSet> results = probe_leaders(contacts, timeout);
  for (size_t i = 0; i < others.size(); ++i) failed[others[i]] = results[i];
  return failed;
}

std::string either_failed(const std::string& left, const std::string& right) {
  std::vector<AddressSet> all;
  std::vector<AddressSet> more;
  unpack_record(left, all);
  unpack_record(right, more);
  more.resize(all.size());
  std::ranges::transform(all, more, all.begin(), std::bit_or());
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

  std::vector<AddressSet> failed = probe(hosts, me, timeout);
  LeaderTree tree = LeaderTree::connect(contact_of, records.size(), mine, server, secret, timeout);
  unpack_record(tree.reduce(pack_record(failed), either_failed), failed);
  const std::vector<IpAddress> chosen = choose_addresses(hosts, failed);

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
