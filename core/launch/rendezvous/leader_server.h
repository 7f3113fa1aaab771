// A leader's listening sockets, and the thread that answers them: probes, its children in the tree
// of leaders, and other neighborhoods that want its members' network addresses.
// No caller, whether slow or a stranger, holds up another.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "core/base/settings.h"
#include "core/launch/rendezvous/contact.h"

namespace nabe {

// Nothing unless it has the secret.
std::optional<LeaderRequest> parse_leader_request(std::string_view bytes, const Secret& secret);

class LeaderServer {
 public:
  // Listens at each of the addresses that it can. Throws.
  LeaderServer(Rank rank, const std::vector<HostAddress>& addresses, const Secret& secret,
               const Settings& settings);

  // With the addresses that it began with.
  const Contact& contact() const { return contact_; }
  // The connection of a child that has asked to join the tree; or none, after a wait.
  pshm::Descriptor take_child(Rank child, Clock::duration wait);
  void listen_only_at(const IpAddress& ip);
  // The answer to every request for addresses from now on.
  void offer_addresses(const std::string& addresses);

 private:
  struct Caller {
    pshm::Descriptor line;
    std::string unsent;
    std::string request = {};
    Stopwatch age = Stopwatch();
  };

  void serve(const std::stop_token& stop);
  void admit(const pshm::Descriptor& listener);
  // Returns whether the caller is to be kept.
  bool attend(Caller& caller);

  Secret secret_;
  Contact contact_;
  pshm::Descriptor bell_;
  std::vector<Caller> callers_;

  std::mutex mutex_;
  std::condition_variable child_came_;
  std::map<IpAddress, pshm::Descriptor> listeners_;
  std::map<Rank, pshm::Descriptor> children_;
  std::string addresses_;

  std::jthread thread_;  // last, so that it ends first
};

}  // namespace nabe
