// Puts records into packets, and packets on the network. A lone record leaves at once; those that
// follow it closely share packets. What is in flight to a peer is bounded by its windows, and
// a peer costs nothing until it is used. Not thread-safe.
#pragma once

#include <deque>
#include <initializer_list>
#include <memory>
#include <unordered_map>

#include "core/link/network.h"
#include "core/link/packet.h"
#include "core/progress/thread.h"

namespace nabe::link {

// A record's body, in parts.
using Body = std::initializer_list<Bytes>;

class Sender {
 public:
  Sender(Network& network, const Job& job);

  // NABE_NET_NO_PEER while its address is on its way.
  uint64_t peer(Rank rank) { return peer(connection(rank)); }

  // A window admits one record past its size, so that any record fits.
  bool has_room(Rank rank, Class kind) {
    return connection(rank).in_flight[index_of(kind)] < credit_;
  }
  void charge(Rank rank, Class kind, uint32_t bytes) {
    connection(rank).in_flight[index_of(kind)] += bytes;
  }
  void release(Rank rank, Class kind, uint32_t bytes);
  // This rank has handled `bytes` of the peer's records, and says so in its next packet.
  // Returns whether that should leave now.
  bool owe(Rank rank, pshm::Channel channel, uint32_t bytes);

  // Counts a peer's whole packets, which may come in any order.
  void note_arrival(Rank rank, uint32_t serial);
  // Whether none that it sent before the latest is still on its way.
  bool has_all_from(Rank rank) { return connection(rank).arrived == connection(rank).expected; }

  // Whether something has just left for the peer, with no pause since.
  bool in_burst(Rank rank);
  void note_departure(Rank rank);
  // The program has paused, so whatever it sends next is lone.
  void note_pause() { ++pauses_; }

  void append(Rank rank, Class kind, uint64_t tag, Body body);
  void flush(Rank rank) { seal(connection(rank)); }
  // Offers everything to the network; returns whether a packet left.
  bool flush();
  bool holds_packets() const { return !unsent_.empty(); }
  // Since when it has held any; the end of time if it holds none. Any thread may ask.
  Clock::time_point oldest() const { return oldest_; }

 private:
  using Buffer = std::array<std::byte, kMaxPacket>;

  struct Connection {
    Rank rank = kNoRank;
    uint64_t peer = NABE_NET_NO_PEER;
    std::unique_ptr<Buffer> open;
    size_t size = sizeof(PacketHeader);
    std::deque<std::vector<std::byte>> refused;
    std::array<uint32_t, kCreditClasses> in_flight = {};
    std::array<uint32_t, pshm::kChannels> owed = {};
    uint32_t serial = 0;
    uint32_t arrived = 0;
    uint32_t expected = 0;  // the highest serial that has arrived, plus one
    uint64_t pauses = 0;
    Clock::time_point departed;
    bool listed = false;
  };

  static unsigned index_of(Class kind) { return static_cast<unsigned>(kind); }
  Connection& connection(Rank rank) { return rank == latest_rank_ ? *latest_ : connect(rank); }
  Connection& connect(Rank rank);
  uint64_t peer(Connection& to) {
    return to.peer != NABE_NET_NO_PEER ? to.peer : to.peer = network_.add_peer(to.rank);
  }
  bool send(Connection& to, Bytes packet) {
    return peer(to) != NABE_NET_NO_PEER && network_.send(to.peer, packet);
  }
  void open(Connection& to);
  bool seal(Connection& to);

  Network& network_;
  Secret secret_;
  Rank me_;
  uint32_t credit_;
  uint64_t pauses_ = 1;
  Observed<Clock::time_point> oldest_ = Clock::time_point::max();
  std::unordered_map<Rank, Connection> connections_;
  Rank latest_rank_ = kNoRank;
  Connection* latest_ = nullptr;
  std::vector<Connection*> unsent_;
  std::vector<std::unique_ptr<Buffer>> spare_;
};

}  // namespace nabe::link
