// Point-to-point transfers between a group's members in different neighborhoods, matched by
// collective and round. Small data travels in its message; large data is offered, and then read,
// or else sent in pieces.
#pragma once

#include <nabe/plugin.h>

#include <oneapi/tbb/concurrent_hash_map.h>

#include "core/ops/coll/group.h"
#include "core/transport/transport.h"

namespace nabe::coll {

inline constexpr uint32_t kNobody = ~uint32_t{0};

struct CollectiveMessage {
  enum class Form : uint32_t { kData, kOffer, kTaken, kProbe, kPiece, kPieceTaken };
  struct Header {
    uint64_t label;
    uint64_t sequence;
    uint32_t address;
    uint32_t sender;  // in the group
    uint32_t round;
    Form form;
  };

  Header header;
  std::vector<std::byte> contents;
};

// Sends this rank's messages, and keeps those that arrive until their collective takes them.
class Messages {
 public:
  using Form = CollectiveMessage::Form;

  explicit Messages(std::function<Transport&(Rank)> transport_to)
      : transport_to_(std::move(transport_to)) {}

  Transport& transport(const Group& group, uint32_t member) const {
    return transport_to_(group.member(member).job_rank);
  }
  void send(const Group& group, uint32_t to, uint32_t round, Form form, Bytes contents = {},
            Bytes more = {}) const;
  std::optional<CollectiveMessage> take(Group& group, uint32_t from, uint32_t round, Form form);

  // Messages are kept for an address while it is open. Its group, once formed, outlives it.
  void open(uint32_t address) { inboxes_.emplace(address, Inbox()); }
  void note_formed(const Group& group);
  void close(uint32_t address) { inboxes_.erase(address); }

  // As Receiver::take_post() and Receiver::collectives_begun().
  void receive(Bytes bytes);
  uint64_t collectives_begun(uint32_t address) const;

 private:
  struct Inbox {
    std::vector<CollectiveMessage> messages;
    const Group* group = nullptr;
  };
  // Leak checkers cannot see into oneTBB's own allocator.
  using Inboxes = tbb::concurrent_hash_map<uint32_t, Inbox, tbb::tbb_hash_compare<uint32_t>,
                                           std::allocator<std::pair<const uint32_t, Inbox>>>;

  std::function<Transport&(Rank)> transport_to_;
  Inboxes inboxes_;
};

// Sends `out` to one member and receives `in` from another, at once. Either may be kNobody.
// Two members that will swap again may both give a `loan`, and keep it and `out` until that swap's
// data has come. It saves them a message each.
Task swap(Group& group, uint32_t round, uint32_t to, Bytes out, uint32_t from,
          std::span<std::byte> in, Window* loan = nullptr);

}  // namespace nabe::coll
