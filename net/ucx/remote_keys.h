// How a card reaches peers' windows. A packed rkey does not fit in Nabe's key, so it is fetched
// from the peer at the window's first use. A window's key is never used again, so an entry for a
// withdrawn window only takes room, until the cache is swept.
#pragma once

#include "net/ucx/peers.h"

namespace nabe::net::ucx {

struct RemoteWindow {
  enum class State { kUnasked, kAsked, kAnswered };

  State state = State::kUnasked;
  WindowFacts facts = {};
  // Null if the answer was that only messages reach it.
  Owned<ucp_rkey, ucp_rkey_destroy> rkey = {};
};

class RemoteKeys {
 public:
  explicit RemoteKeys(Peers& peers) : peers_(peers) {}

  // The entry stays for at least as long as the result is held.
  std::shared_ptr<RemoteWindow> find(Peer& peer, uint64_t key);
  // Asks the peer if that is still to be done.
  bool answered(RemoteWindow& window, Peer& peer, uint64_t key);
  void hear_answer(Peer& peer, uint64_t key, Bytes answer);
  void clear() { cache_.clear(); }

 private:
  using Name = std::pair<uint64_t, uint64_t>;  // the peer's index and the window's key
  struct HashName {
    size_t operator()(const Name& name) const { return name.second; }
  };

  Peers& peers_;
  std::unordered_map<Name, std::shared_ptr<RemoteWindow>, HashName> cache_;
};

}  // namespace nabe::net::ucx
