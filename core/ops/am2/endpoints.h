// AM-2's endpoints. All of a process's share its one mailbox, so a message waits in its endpoint's
// pool whenever another bundle of endpoints, or none, is being polled.
#pragma once

#include <deque>

#include "core/ops/am/messenger.h"
#include "core/ops/am2/envelope.h"

namespace nabe::am2 {

struct Endpoint;

struct Bundle {
  std::vector<Endpoint*> endpoints;
};

// What a handler is given.
struct Token {
  bool on_request_channel() const { return core.tag.traits() & am::kRequest; }
  bool returned() const { return envelope->objection != Objection::kNone; }
  // A returned message comes back on the other channel.
  bool is_request() const { return on_request_channel() != returned(); }
  uint16_t source_endpoint() const {
    return on_request_channel() ? envelope->route.requester : envelope->route.responder;
  }

  am::Token core;
  Endpoint* endpoint;
  const Envelope* envelope;
};

struct Endpoint {
  struct Traffic {
    uint64_t sent = 0;
    uint64_t bytes_sent = 0;
    uint64_t received = 0;
  };
  // A message that has been accepted. A transfer's data is already in the segment.
  struct Held {
    am::Tag tag;
    std::vector<std::byte> body;
    void* landed;
    size_t size;
  };

  Bundle* bundle = nullptr;
  uint64_t tag = kNoTag;
  uint16_t id = 0;
  SegmentView segment;  // a null base with the largest size makes offsets addresses
  void (*on_returned)(Token& token) = nullptr;
  std::array<std::array<Traffic, kCategories>, pshm::kChannels> traffic;
  std::deque<Held> pool;
  size_t pool_bytes = 0;
  std::array<am::Function, 256> handlers = {};
};

struct Content {
  Category category;
  const am::Arg* words;  // the envelope's last, then the arguments
  unsigned args;
  const void* data = nullptr;
  size_t size = 0;
  uint64_t offset = 0;
};

// Not thread-safe.
class Endpoints {
 public:
  Endpoints(const Directory& directory, DeferredWork& deferred, am::Messenger& messenger)
      : directory_(directory), deferred_(deferred), messenger_(messenger) {}

  // Gives it an id, or returns false if none is free.
  bool add(Endpoint& endpoint, Bundle& bundle);
  void remove(Endpoint& endpoint);
  Endpoint* find(uint16_t id) const { return id < by_id_.size() ? by_id_[id] : nullptr; }

  // Lets polls run the handlers of this bundle, or of none, and runs those that wait in its pools.
  void serve(const Bundle* bundle) {
    served = bundle;
    if (pooled_ != 0 && bundle) [[unlikely]]
      empty_pools(*bundle);
  }
  bool has_pooled(const Bundle& bundle) const {
    return pooled_ != 0 && std::ranges::any_of(bundle.endpoints, [](const Endpoint* each) {
             return !each->pool.empty();
           });
  }
  // For the handler kAm2Handler. It leaves the arguments where they are, after `size` bytes.
  void arrive(const am::Token& core, std::byte* body, size_t size);

  // Counts the message, puts it in its envelope, and calls send(am::Outgoing).
  template <class Send>
  [[gnu::always_inline]] static void pack(Endpoint& from, Channel channel, const Route& route,
                                          const Content& content, Send&& send) {
    count(from, channel, content);
    if (content.category == kShort) return send(short_message(route, content));
    constexpr size_t kBefore = (sizeof content.offset + sizeof route) / sizeof(am::Arg);
    std::array<am::Arg, kBefore + 1 + am::kMaxArgs> tail;
    auto* bytes = reinterpret_cast<std::byte*>(tail.data());
    am::write_words(store(store(bytes, bytes_of(content.offset)), bytes_of(route)),
                    {content.words, content.args + 1});
    const size_t unused =
        (sizeof content.offset - offset_bytes(content.category)) / sizeof(am::Arg);
    send(am::Outgoing{am::kAm2Handler, am::kMedium, static_cast<uint8_t>(content.args),
                      std::span(tail).subspan(unused, kBefore - unused + content.args + 1),
                      content.data, content.size});
  }
  // The parts of that, for the inline path. With no payload before it, the route is read in place.
  static am::Outgoing short_message(const Route& route, const Content& content) {
    return {am::kAm2Handler,
            am::kMedium,
            static_cast<uint8_t>(content.args),
            {content.words, content.args + 1},
            &route,
            sizeof route};
  }
  static void count(Endpoint& from, Channel channel, const Content& content) {
    Endpoint::Traffic& traffic = from.traffic[index(channel)][content.category];
    traffic.sent += 1;
    traffic.bytes_sent += content.size + content.args * sizeof(am::Arg);
  }

  const Bundle* served = nullptr;  // whose handlers a poll may run

 private:
  void arrive_slowly(Token& token, std::byte* data, size_t size);
  void hold(const Token& token, std::byte* data, size_t size, bool landed);
  void empty_pools(const Bundle& bundle);
  void return_to_sender(const Token& token, Objection objection);

  std::vector<Endpoint*> by_id_;  // zero is never used, so a name of zeros is nobody's
  size_t pooled_ = 0;             // messages, in all pools
  uint16_t last_id_ = 0;
  const Directory& directory_;
  DeferredWork& deferred_;
  am::Messenger& messenger_;
};

}  // namespace nabe::am2
