// Puts records into packets, and packets on the wire. A lone record leaves at once; those that
// follow it closely share packets. What is in flight to a peer is bounded by credit, which the peer
// returns as it handles the records. A peer costs nothing until it is used. Not thread-safe.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "core/transport/network/packet.h"
#include "core/transport/transport.h"

namespace nabe::network {

class Wire {
 public:
  virtual size_t packet_size() const = 0;  // the most that send() takes
  // NABE_NET_NO_PEER while the rank's address is on its way.
  virtual uint64_t add_peer(Rank rank) = 0;
  virtual bool send(uint64_t peer, Bytes packet) = 0;

 protected:
  ~Wire() = default;
};

class Sender {
 public:
  // Records that are sent within this time of each other, with no poll between, are a burst.
  static constexpr std::chrono::microseconds kBurstGap{20};
  static constexpr uint32_t kShortBurst = 16;  // records

  // `credit` is in bytes, for each peer and each class of record that needs any.
  Sender(Wire& wire, const Secret& secret, Rank me, uint32_t credit,
         Clock::time_point (*now)() = Clock::now)
      : wire_(wire), secret_(secret), me_(me), credit_(credit), now_(now) {}

  // NABE_NET_NO_PEER while its address is on its way.
  uint64_t peer(Rank rank) { return peer(connection(rank)); }

  // One record may overdraw the credit, so that any record fits.
  bool has_room(Rank rank, Class kind) {
    return connection(rank).in_flight[index_of(kind)] < credit_;
  }
  // Any thread may ask this.
  bool all_have_room(Class kind) const { return exhausted_[index_of(kind)] == 0; }
  void charge(Rank rank, Class kind, uint32_t bytes) {
    const bool had_room = has_room(rank, kind);
    connection(rank).in_flight[index_of(kind)] += bytes;
    if (had_room && !has_room(rank, kind)) exhausted_[index_of(kind)] += 1;
  }
  void release(Rank rank, Class kind, uint32_t bytes);
  // This rank has handled `bytes` of the peer's records, and says so in its next packet.
  // Returns whether that should leave now.
  bool owe(Rank rank, pshm::Channel channel, uint32_t bytes);

  // Counts a peer's whole packets, which may come in any order.
  void note_arrival(Rank rank, uint32_t serial);
  // Whether none that it sent before the latest is still on its way.
  bool has_all_from(Rank rank) { return connection(rank).arrived == connection(rank).expected; }

  // Whether enough has just left for the peer, with no pause since, for the next to be held back.
  bool in_burst(Rank rank);
  void note_departure(Rank rank);
  // The program has paused, so whatever it sends next is lone.
  void note_pause() { ++pauses_; }
  // The program has gone to compute, and left packets here. Programs repeat themselves, so bursts
  // as short as these are no longer held back, until there has been a long one.
  void note_left_behind();

  // Takes credit for `bytes` and appends the record, which leaves at once unless it is in a burst.
  bool try_send(Rank rank, Class kind, uint64_t tag, Body body, size_t bytes);
  // The same, whether or not there is credit.
  void send(Rank rank, Class kind, uint64_t tag, Body body, size_t bytes);
  void append(Rank rank, Class kind, uint64_t tag, Body body);
  void flush(Rank rank) { seal(connection(rank)); }
  // Offers everything to the network; returns whether a packet left.
  bool flush();
  bool holds_packets() const { return !unsent_.empty(); }
  // Since when it has held any; the end of time if it holds none.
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
    uint32_t burst = 0;  // records and transfers in the latest
    bool listed = false;
  };

  static unsigned index_of(Class kind) { return static_cast<unsigned>(kind); }
  Connection& connection(Rank rank) { return rank == latest_rank_ ? *latest_ : connect(rank); }
  Connection& connect(Rank rank);
  uint64_t peer(Connection& to) {
    return to.peer != NABE_NET_NO_PEER ? to.peer : to.peer = wire_.add_peer(to.rank);
  }
  bool transmit(Connection& to, Bytes packet) {
    return peer(to) != NABE_NET_NO_PEER && wire_.send(to.peer, packet);
  }
  bool has_just_sent(const Connection& to) const {
    return to.pauses == pauses_ && now_() - to.departed < kBurstGap;
  }
  void open(Connection& to);
  bool seal(Connection& to);

  Wire& wire_;
  Secret secret_;
  Rank me_;
  uint32_t credit_;
  Clock::time_point (*now_)();
  uint64_t pauses_ = 1;
  uint32_t eager_ = 1;  // how many of a burst leave at once
  Clock::time_point oldest_ = Clock::time_point::max();
  std::array<Observed<int32_t>, kCreditClasses> exhausted_;  // connections without credit
  std::unordered_map<Rank, Connection> connections_;
  Rank latest_rank_ = kNoRank;
  Connection* latest_ = nullptr;
  std::vector<Connection*> unsent_;
  std::vector<std::unique_ptr<Buffer>> spare_;
};

}  // namespace nabe::network
