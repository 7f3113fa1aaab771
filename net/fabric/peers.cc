#include "net/fabric/peers.h"

#include <cstring>

#include "net/host/descriptors.h"

namespace nabe::net::fabric {

Peers::Peers(Endpoint& endpoint, uint32_t most)
    : endpoint_(endpoint),
      most_(most),
      over_tcp_(endpoint.traits().tcp),
      own_(endpoint.ip_of(endpoint.address().data())) {
  peers_.reserve(most);
  if (over_tcp_) adopt_connections(own_.text(), {});  // the listener, from which others inherit
}

uint32_t Peers::add(const void* address) {
  if (peers_.size() == most_) {
    throw std::length_error("the network was opened for " + std::to_string(most_) + " peers");
  }
  if (endpoint_.ip_of(address).family() != own_.family()) {
    throw std::runtime_error("a peer listens at " + endpoint_.text_of(address) +
                             ", which is not of the same family as " + own_.text());
  }
  fi_addr_t inserted = FI_ADDR_NOTAVAIL;
  const int result = fi_av_insert(endpoint_.addresses(), address, 1, &inserted, 0, nullptr);
  if (result != 1) {
    throw std::runtime_error("fi_av_insert of " + endpoint_.text_of(address) + ": " +
                             reason(result < 0 ? result : -FI_EADDRNOTAVAIL));
  }
  peers_.push_back({inserted});
  return peers_.size() - 1;
}

bool Peers::note(uint32_t peer, ssize_t result) {
  Peer& state = peers_[peer];
  state.flowing = result == 0;
  if (state.flowing) {
    stalled_.erase(peer);
    stalled_on_card_.erase(peer);
    if (over_tcp_ && !state.connected) adopt_connections(own_.text(), {ip_of(peer).text()});
    state.connected = true;
    return true;
  }
  if (result != -FI_EAGAIN) throw std::runtime_error(failure(peer, reason(result)));
  if (const int error = verdict_on(peer)) {
    throw std::runtime_error(failure(peer, std::strerror(error)));
  }
  return false;
}

int Peers::verdict_on(uint32_t peer) {
  const auto ask = [&](auto& probes, const auto& start) {
    const auto known = probes.find(peer);
    return (known == probes.end() ? start().first : known)->second.verdict();
  };
  if (over_tcp_) return ask(stalled_, [&] { return stalled_.try_emplace(peer, ip_of(peer)); });
  if (!endpoint_.traits().verbs) return 0;
  return ask(stalled_on_card_, [&] {
    return stalled_on_card_.try_emplace(peer, endpoint_.info(), ip_of(peer), peers_[peer].connected,
                                        card_requests_);
  });
}

std::string Peers::failure(uint32_t peer, const std::string& why) const {
  return "cannot reach " + endpoint_.text_of(address_of(peer).bytes) + " through the provider " +
         endpoint_.info().fabric_attr->prov_name + ": " + why;
}

Peers::Address Peers::address_of(uint32_t peer) const {
  Address address{};
  size_t size = sizeof address.bytes;
  fi_av_lookup(endpoint_.addresses(), peers_[peer].address, address.bytes, &size);
  return address;
}

}  // namespace nabe::net::fabric
