// The other networks that this one knows, and sending to them. A peer is connected at its first
// use, and is lost for good at its first error. What UCX cannot send at once is copied, and few
// copies wait for any one peer, so a stalled peer holds up no other.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "net/ucx/messages.h"
#include "net/ucx/worker.h"

namespace nabe::net::ucx {

class Peers;

struct Peer {
  bool lost() const { return !why_lost.empty(); }
  std::string name() const;

  Peers* all;
  uint64_t index, id;
  std::vector<std::byte> address = {};  // empty while it is known only from a request
  ucp_ep_h endpoint = nullptr;
  unsigned copies = 0;          // messages that UCX still holds
  unsigned unsent_packets = 0;  // those of them that are Nabe's, and those that UCX gave up on
  unsigned transfers = 0;       // from here to there, and not yet reported
  std::vector<Receipt> receipts = {};  // that it is owed
  std::string why_lost = {};
};

class Peers {
 public:
  explicit Peers(Worker& worker);

  uint64_t own_id() const { return own_id_; }
  Bytes own_address() const { return own_address_; }

  size_t size() const { return peers_.size(); }
  Peer& add(const void* address);
  // Throws if there is no such peer, or it is lost.
  Peer& usable(uint64_t index);
  Peer& with_id(uint64_t id);
  void hear_hello(Peer& peer, Bytes address);
  // Returns false if the peer cannot be connected to, or not yet.
  bool connect(Peer& peer);

  // Each returns whether the message was taken; if so, its bytes may be reused.
  bool send_packet(Peer& peer, Bytes packet) {
    return send(peer, Message::kPacket, nullptr, packet);
  }
  bool send(Peer& peer, Message kind, Header header, Bytes body = {}) {
    header.to = peer.id;
    header.from = own_id_;
    return send(peer, kind, &header, body);
  }

  void lose(Peer& peer, ucs_status_t status);
  bool has_news() const { return !newly_lost_.empty() || !newly_connected_.empty(); }
  // Deals with the news, outside UCX's callbacks. Returns the peers that were lost since last time.
  std::vector<Peer*> take_news();
  // Waits a short while for what was sent to arrive, then disconnects.
  void close() noexcept;

 private:
  struct Copy {
    Peer* peer = nullptr;
    Message kind = {};
    Header header;
    std::vector<std::byte> body;
  };

  bool send(Peer& peer, Message kind, const Header* header, Bytes body);
  void finish(Copy& copy, ucs_status_t status);
  void disconnect(Peer& peer);
  // Counts a request that was started with counted() among the unfinished.
  ucp_request_param_t counted();
  void count(ucs_status_ptr_t request);

  Worker& worker_;
  uint64_t own_id_ = random_id();
  std::vector<std::byte> own_address_;
  std::deque<Peer> peers_;
  std::unordered_map<uint64_t, Peer*> by_id_;
  std::deque<Copy> copies_;
  std::vector<Copy*> spare_copies_;
  unsigned unfinished_ = 0;  // flushes and closes
  std::vector<Peer*> newly_lost_;
  std::set<std::string> newly_connected_;
};

}  // namespace nabe::net::ucx
