// The contract between the operations and whatever carries them to a peer. Any thread may call a
// transport, and no call waits: one that finds no room returns false, having done nothing.
// Requests, replies and remote operations each have room of their own, so none waits behind
// another.
#pragma once

#include <memory>
#include <vector>

#include "core/directory/block.h"
#include "core/directory/directory.h"
#include "core/health/hang_detector.h"
#include "core/progress/engine.h"
#include "core/transport/message.h"

namespace nabe {

using pshm::Channel;
using IfFull = pshm::Outbox::IfFull;
// Bytes that are sent as one.
using Body = std::initializer_list<Bytes>;

inline size_t size_of(Body body) {
  size_t size = 0;
  for (const Bytes part : body) size += part.size();
  return size;
}

// Takes what arrives. Only deliver() may send or call the transport.
class Receiver {
 public:
  // An active message, on a thread that polls and is marked as being in a handler.
  virtual void deliver(pshm::Message message) = 0;
  // The rest come on any thread, whether or not the program polls. This one returns false if the
  // answer will follow, through Transport::answer().
  virtual bool serve(Rank source, uint64_t tag, Bytes request, std::vector<std::byte>& answer) = 0;
  // Returns the size of the request and its answer together, as try_ask() was told.
  virtual size_t take_answer(Rank source, uint64_t tag, Bytes answer) = 0;
  virtual void take_post(Bytes message) = 0;
  // What DepartureWitness::inquire() gives at other ranks, once this one has left.
  virtual uint64_t collectives_begun(uint32_t address) = 0;

 protected:
  ~Receiver() = default;
};

// The key of memory that no card can reach. Its owner must then copy it, in a remote operation.
inline constexpr nabe_net_key kUnexposed = {UINT64_MAX, UINT64_MAX};
constexpr bool is_exposed(const nabe_net_key& key) {
  return key.key != kUnexposed.key || key.origin != kUnexposed.origin;
}

// Where in a peer's exposed memory.
struct Place {
  Rank rank;
  nabe_net_key key;
  uint64_t offset;
};

struct Transfer {
  Counter* done = nullptr;  // each is raised if the transfer is accepted
  Counter* local = nullptr;
  std::vector<std::byte> copy = {};  // a write's source, if the program's could not be kept
  // An active message to send once the data has landed.
  Rank rank = kNoRank;
  Channel channel = Channel::kRequest;
  uint64_t tag = 0;
  std::vector<std::byte> message = {};
};

// The part of a transport that reads and writes exposed memory without its owner.
class Rdma {
 public:
  // Each takes `transfer` if it starts.
  virtual bool try_write(const Place& place, Bytes from, std::unique_ptr<Transfer>& transfer) = 0;
  virtual bool try_read(const Place& place, std::span<std::byte> to,
                        std::unique_ptr<Transfer>& transfer) = 0;
  // Whether more transfers are likely to follow, so that remote operations would be quicker for one
  // of this size.
  virtual bool prefers_packets(Rank rank, size_t size) = 0;
  virtual void withdraw(nabe_net_window* window) = 0;

 protected:
  ~Rdma() = default;
};

// Memory that peers may reach under `key`, for as long as this lives.
struct Window {
  struct Withdraw {
    void operator()(nabe_net_window* window) const { rdma->withdraw(window); }
    Rdma* rdma;
  };

  nabe_net_key key = kUnexposed;
  std::unique_ptr<nabe_net_window, Withdraw> handle = {};
  std::string refusal = {};  // why a card has refused the memory, if one has
};

// The engine polls it as a Source.
class Transport : public Source, public DepartureWitness {
 public:
  // ---- Active messages, which arrive once, in any order. ----
  virtual bool try_send(const Peer& peer, Channel channel, const am::Frame& frame,
                        IfFull if_full) = 0;
  // Finds room for a message. If `body` is then set, the message is to be written there, and
  // committed or cancelled before this thread's next on the channel. Otherwise try_send() follows.
  virtual bool try_reserve(const Peer& peer, Channel channel, size_t size, IfFull if_full,
                           std::byte*& body) = 0;
  virtual void commit(const Peer& /*peer*/, Channel /*channel*/, am::Tag /*tag*/, size_t /*size*/,
                      size_t /*reserved*/) {}
  virtual void cancel(const Peer& /*peer*/, Channel /*channel*/) {}
  // After a refusal: whether only the peer's program can make room.
  virtual bool is_held_up_by_peer(const Peer& peer, Channel channel) = 0;

  // ---- Remote operations: a read, a write or an atomic, which the peer's Receiver serves. ----
  // Both ends call this before the first, the one that serves with true. Throws.
  virtual void expect_operations(bool /*as_server*/) {}
  virtual bool try_ask(const Peer& peer, uint64_t tag, Body request, size_t answer_size) = 0;
  // For a remote operation whose server has moved the data through rdma_for().
  virtual void answer(Rank /*rank*/, uint64_t /*tag*/, Body /*body*/) {}
  // A collective's message. It is never refused, so the collective must bound how many it sends.
  virtual void post(Rank rank, Body message) = 0;

  // ---- Direct access to memory, where the transport has it. ----
  // A peer's block, mapped here; empty if it cannot be.
  virtual Block map(const Block::Location& /*location*/) { return {}; }
  // `device` is the number of the thread's current device, if the memory is on that.
  virtual Window expose(std::span<std::byte> /*memory*/, bool /*writable*/,
                        std::optional<int> /*device*/) {
    return {};
  }
  // Null unless this transport reaches memory that has been exposed under the key.
  virtual Rdma* rdma_for(const nabe_net_key& /*key*/) { return nullptr; }
  // What takes its place for the host memory that a local endpoint moves; null if nothing does.
  virtual Rdma* rdma_of(uint32_t /*endpoint*/) { return nullptr; }
  // Readies memory to be the local side of those transfers.
  virtual Window expose_to_own(uint32_t /*endpoint*/, std::span<std::byte> /*memory*/) {
    return {};
  }

 protected:
  ~Transport() = default;
};

}  // namespace nabe
