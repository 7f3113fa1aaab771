// The one path by which every active message leaves: any kind, request or reply, from any front.
// Its inline part, for a leased lane with room, takes no lock and makes no system call.
#pragma once

#include <cstring>

#include "core/am/handlers.h"
#include "core/am/room.h"

namespace nabe::am {

struct Outgoing {
  uint8_t handler;
  Trait kind;
  uint8_t args;
  // The arguments. The library's own handlers take none, and find these after the payload.
  std::span<const Arg> words;
  const void* payload = nullptr;
  size_t size = 0;
  void* destination = nullptr;  // of a Long
  Ends ends = {};
};

// A larger Long crosses the network by RMA; a smaller one travels in its message.
inline constexpr size_t kMaxCarried = kMaxMedium;

// Whether the payload can still be in use when the send returns.
inline bool may_complete_later(const Peer& peer, const Outgoing& message) {
  return message.kind == kLong && message.size > kMaxCarried && !is_neighbour(peer);
}

inline Tag tag_of(Channel channel, const Outgoing& message) {
  return {directory.me(), message.handler, static_cast<uint8_t>(message.kind | trait_of(channel)),
          message.args, message.ends};
}

// The caller has just stored each word. A wider load would wait for those stores to retire, and
// they queue behind the previous message's cache miss.
inline void write_words(std::byte* at, std::span<const Arg> words) {
  for (const Arg& source : words) {
    const Arg word = __atomic_load_n(&source, __ATOMIC_RELAXED);
    std::memcpy(at, &word, sizeof word);
    at += sizeof word;
  }
}

// Counts a message, and returns how many this thread has sent.
inline uint64_t note_sent(size_t size) {
  if (!__builtin_constant_p(size) || size != 0) this_thread.bytes_sent += size;
  return this_thread.messages_sent += 1;
}

// A thread that only sends still serves its peers.
inline bool poll_is_due(Channel channel, uint64_t sent, bool immediate) {
  return channel == Channel::kRequest && sent >= this_thread.poll_at && !immediate;
}

inline void after_sending(Channel channel, uint64_t sent, const SendOptions& options) {
  if (poll_is_due(channel, sent, options.immediate)) [[unlikely]]
    engine.poll_between_sends();
}

// What is left to do after a send that needs more than a store. Returns zero, so that a front can
// jump to it.
int finish_send(pshm::Doorbell& bell, bool poll);

// Sends through a leased lane with credit in hand, if there is one and the body has at most kMost
// bytes; then calls on_sent() and returns finish_send()'s zero. Otherwise returns otherwise(). With
// a kMost that fits a slot it makes no call but those, so the front that it is inlined in needs no
// stack frame.
template <size_t kMost, class Otherwise, class Sent = void (*)()>
[[gnu::always_inline]] inline int send_by_lane(
    Channel channel, const Peer& peer, const Outgoing& message, bool immediate,
    Otherwise&& otherwise, Sent&& on_sent = [] {}) {
  const size_t size = message.size + message.words.size_bytes();
  if (!is_neighbour(peer) || message.size > std::min(kMost, kMaxMedium) || size > kMost)
      [[unlikely]]
    return otherwise();
  pshm::Outbox::Route& route =
      this_thread.routes[size_t{peer._neighbour} * pshm::kChannels + index(channel)];
  const uint64_t tag = tag_of(channel, message).bits();
  const auto fill = [&](std::byte* body) __attribute__((always_inline)) {
    nabe_copy(body, message.payload, message.size);
    write_words(body + message.size, message.words);
  };
  // In an exchange, the lines ahead are better left with the reader.
  const bool streaming = this_thread.messages_sent - this_thread.sent_at_delivery > 1;
  if (size <= pshm::Lane::Slot::kInline) {
    if (!route.lane.post(tag, size, streaming, fill)) [[unlikely]]
      return otherwise();
  } else {
    std::byte* body = route.lane.reserve(size);
    if (!body) [[unlikely]]
      return otherwise();
    fill(body);
    route.lane.commit(tag, size, size);
    if (streaming) route.lane.warm(true);
  }
  on_sent();
  const uint64_t sent = note_sent(message.size);
  const bool poll = poll_is_due(channel, sent, immediate);
  return poll || route.bell->has_sleepers() ? finish_send(*route.bell, poll) : 0;
}

// GASNet's clients count on a message to their own rank being handled before the send returns.
void deliver_at_once(Channel channel, Tag tag, std::span<std::byte> body);
void send_to_self(Channel channel, Tag tag, Bytes payload, std::span<const Arg> words);

bool send_slowly(Channel channel, const Peer& peer, const Outgoing& message,
                 const SendOptions& options);

// The caller has entered, or is sending a reply. Returns false only if the send was
// immediate and found no room.
[[gnu::always_inline]] inline bool send(Channel channel, const Peer& peer, const Outgoing& message,
                                        const SendOptions& options) {
  const auto slowly = [&] {
    if (is_self(peer) && message.kind != kLong && message.size <= kMaxMedium) {
      send_to_self(channel, tag_of(channel, message),
                   {static_cast<const std::byte*>(message.payload), message.size}, message.words);
      after_sending(channel, note_sent(message.size), options);
      return false;
    }
    // Copies, so that the fast path keeps the originals in registers.
    return !send_slowly(channel, peer, Outgoing(message), SendOptions(options));
  };
  return (message.kind == kLong ? slowly()
                                : send_by_lane<pshm::kMaxBody>(channel, peer, message,
                                                               options.immediate, slowly)) == 0;
}

[[noreturn]] void fail_reply(const Token* token, const char* call);

inline bool may_reply(const Token* token) {
  return this_thread.restrictions == ThreadState::kInRequest && token && !token->replied;
}

// Where a reply goes, if this thread may send it now.
inline const Peer& reply_peer(const Token* token, const char* call) {
  if (!may_reply(token)) [[unlikely]]
    fail_reply(token, call);
  return directory.peer(token->tag.source());
}

[[gnu::always_inline]] inline bool reply(Token* token, Outgoing message,
                                         const SendOptions& options) {
  const Peer& peer = reply_peer(token, options.call);
  message.ends = token->tag.reply_ends();
  return token->replied = send(Channel::kReply, peer, message, options);
}

}  // namespace nabe::am
