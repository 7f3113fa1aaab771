// The transport between neighbours. An active message is written straight into the receiver's
// mailbox, and its handler reads it there. Remote operations have a queue of their own.
#pragma once

#include "core/health/lifetime.h"
#include "core/progress/deferred_work.h"
#include "core/transport/shm/services.h"

namespace nabe {

class ShmTransport final : public Transport {
 public:
  using Route = pshm::Outbox::Route;

  ShmTransport(Job& job, Lifetime& lifetime, const Directory& directory, Engine& engine,
               DeferredWork& deferred, Receiver& receiver)
      : job_(job),
        lifetime_(lifetime),
        directory_(directory),
        engine_(engine),
        deferred_(deferred),
        receiver_(receiver) {}

  // The inline path, which takes no lock and makes no system call. It sends a body of at most kMost
  // bytes to a neighbour, through a lane that this thread has leased and that has room. It returns
  // that route, whose bell the caller rings; otherwise null, and try_send() is needed.
  //
  // A stream's speed is set by how many stores a message takes, since they queue behind the slot's
  // cache miss. So the tag's `source` is added last, which keeps a register from being spilt.
  template <size_t kMost>
  [[gnu::always_inline]] static Route* try_lane(const Peer& peer, Channel channel,
                                                const am::Frame& frame, const am::Tag& source) {
    const size_t size = frame.size();
    if (!is_neighbour(peer)) [[unlikely]]
      return nullptr;
    if (frame.payload.size() > std::min(kMost, am::kMaxMedium)) [[unlikely]]
      return nullptr;
    if (size > kMost) [[unlikely]]
      return nullptr;
    Route& route = route_to(peer, channel);
    const auto fill = [&](std::byte* body) __attribute__((always_inline)) {
      am::write_words(store(body, frame.payload), frame.words);
      return frame.tag.bits() | source.bits();
    };
    if (size <= pshm::Lane::Slot::kInline) {
      if (!route.lane.post(size, fill)) [[unlikely]]
        return nullptr;
    } else {
      std::byte* body = route.lane.reserve(size);
      if (!body) [[unlikely]]
        return nullptr;
      route.lane.commit(fill(body), size, size);
    }
    if (is_streaming()) route.lane.warm(true);
    return &route;
  }

  bool try_send(const Peer& peer, Channel channel, const am::Frame& frame,
                IfFull if_full) override {
    std::byte* body = nullptr;
    if (!try_reserve(peer, channel, frame.size(), if_full, body)) return false;
    write_frame(body, frame);
    commit(peer, channel, frame.tag, frame.size(), frame.size());
    return true;
  }
  bool try_reserve(const Peer& peer, Channel channel, size_t size, IfFull if_full,
                   std::byte*& body) override {
    body = route_to(peer, channel).lane.reserve(size);
    if (!body) body = this_thread.outbox->reserve(peer._neighbour, channel, size, if_full);
    return body != nullptr;
  }
  void commit(const Peer& peer, Channel channel, am::Tag tag, size_t size,
              size_t reserved) override {
    Route& route = route_to(peer, channel);
    if (!route.lane.lane())
      return this_thread.outbox->commit(peer._neighbour, channel, tag.bits(), size, reserved);
    route.lane.commit(tag.bits(), size, reserved);
    if (is_streaming()) route.lane.warm(true);
    route.bell->ring();
  }
  void cancel(const Peer& peer, Channel channel) override {
    this_thread.outbox->cancel(peer._neighbour, channel);
  }
  bool is_held_up_by_peer(const Peer& /*peer*/, Channel /*channel*/) override { return true; }

  void expect_operations(bool as_server) override;
  bool try_ask(const Peer& peer, uint64_t tag, Body request, size_t answer_size) override {
    return services_.load()->queue().try_ask(peer._neighbour, tag, request, answer_size);
  }
  void post(Rank rank, Body message) override;
  Block map(const Block::Location& location) override {
    return location.offset != 0 ? Block::join(job_.region(), location) : Block();
  }

  // What a neighbour has sent is in the mailbox as soon as its send returns.
  bool has_drained(Rank /*rank*/) override { return true; }
  std::optional<uint64_t> inquire(Rank /*rank*/, uint32_t /*address*/) override {
    return kUnknownCount;
  }

  bool poll(Scope /*scope*/) override { return services_ && services_.load()->poll(); }
  // An answer may be late because its server naps.
  void resting(bool /*to_sleep*/) override {
    if (services_) services_.load()->queue().hurry_servers();
  }
  void stop_thread() {
    services_ = nullptr;
    owned_.reset();
  }

 private:
  static Route& route_to(const Peer& peer, Channel channel) {
    return this_thread.routes[size_t{peer._neighbour} * pshm::kChannels + index(channel)];
  }
  // In an exchange, the lines ahead are better left with the reader.
  static bool is_streaming() {
    return this_thread.messages_sent - this_thread.sent_at_delivery > 1;
  }

  Job& job_;
  Lifetime& lifetime_;
  const Directory& directory_;
  Engine& engine_;
  DeferredWork& deferred_;
  Receiver& receiver_;
  std::unique_ptr<NeighbourServices> owned_;
  std::atomic<NeighbourServices*> services_ = nullptr;
};

// The receiving half of active messages. It knows its receiver's own type, so that a message costs
// no virtual call.
template <class FinalReceiver>
class ShmReader final : public MailboxReader {
 public:
  explicit ShmReader(FinalReceiver& receiver) : receiver_(receiver) {}

  unsigned drain(pshm::Inbox& inbox, pshm::Inbox::Queues queues) override {
    const unsigned requests = drain<Channel::kRequest>(inbox, queues);
    return requests + drain<Channel::kReply>(inbox, queues);
  }

 private:
  template <Channel kChannel>
  [[gnu::always_inline]] unsigned drain(pshm::Inbox& inbox, pshm::Inbox::Queues queues) {
    queues &= pshm::Inbox::queues_of(kChannel);
    if (queues == 0) return 0;
    const HandlerScope scope(kChannel);
    this_thread.sent_at_delivery = this_thread.messages_sent;
    unsigned count = 0;
    do {
      count += inbox.drain(
          std::countr_zero(queues),
          [](uint32_t sender) { pshm::Outbox::expect_to_answer(this_thread.routes, sender); },
          [&receiver = receiver_](pshm::Message message) { receiver.deliver(message); });
    } while ((queues &= queues - 1) != 0);
    HandlerScope::account(kChannel, count);
    return count;
  }

  FinalReceiver& receiver_;
};

}  // namespace nabe
