// The one path by which every active message leaves: any kind, request or reply, from any front.
// Its inline part, for a leased lane with room, takes no lock and makes no system call.
#pragma once

#include <cstring>

#include "core/am/handlers.h"
#include "core/event/event.h"
#include "core/progress/engine.h"
#include "core/segment/directory.h"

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
};

struct SendOptions {
  const char* call;
  bool immediate = false;
  Counter* local = nullptr;  // without it, the payload may be reused on return
};

// A larger Long crosses the network by RMA; a smaller one travels in its message.
inline constexpr size_t kMaxCarried = kMaxMedium;

// Whether the payload can still be in use when the send returns.
inline bool may_complete_later(const Peer& peer, const Outgoing& message) {
  return message.kind == kLong && message.size > kMaxCarried && !is_neighbour(peer);
}

inline Tag tag_of(Channel channel, const Outgoing& message) {
  return {directory.me(), message.handler, static_cast<uint8_t>(message.kind | trait_of(channel)),
          message.args};
}

inline void write_payload(std::byte* body, const void* payload, size_t size) {
  const auto* from = static_cast<const std::byte*>(payload);
  if (size - 16 <= 32) {
    std::memcpy(body, from, 16);
    if (size > 32) std::memcpy(body + 16, from + 16, 16);
    std::memcpy(body + size - 16, from + size - 16, 16);
  } else if (size - 8 <= 8) {
    std::memcpy(body, from, 8);
    std::memcpy(body + size - 8, from + size - 8, 8);
  } else if (size != 0) {
    std::memcpy(body, from, size);
  }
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

// Counts a message, and returns how many this thread has sent since it polled.
inline uint64_t note_sent(size_t size) {
  this_thread.bytes_sent += size;
  return (this_thread.messages_sent += 1) - this_thread.sent_at_poll;
}

void poll_between_requests();

// A thread that only sends still serves its peers.
inline void after_sending(Channel channel, uint64_t burst, const SendOptions& options) {
  constexpr uint64_t kRequestsPerPoll = 64;
  if (channel == Channel::kRequest && burst >= kRequestsPerPoll && !options.immediate)
      [[unlikely]] {
    poll_between_requests();
  }
}

bool send_slowly(Channel channel, const Peer& peer, const Outgoing& message,
                 const SendOptions& options);

// The caller has entered, or is sending a reply. Returns false only if the send was
// immediate and found no room.
[[gnu::always_inline]] inline bool send(Channel channel, const Peer& peer, const Outgoing& message,
                                        const SendOptions& options) {
  if (is_neighbour(peer) && message.kind != kLong && message.size <= kMaxMedium) [[likely]] {
    pshm::Outbox::Route& route =
        this_thread.routes[peer._neighbour * pshm::kChannels + index(channel)];
    const size_t size = message.size + message.words.size_bytes();
    if (std::byte* body = route.lane.reserve(size)) [[likely]] {
      write_payload(body, message.payload, message.size);
      write_words(body + message.size, message.words);
      route.lane.commit(tag_of(channel, message).bits(), size, size);
      const uint64_t burst = note_sent(message.size);
      // In a stream, take lines well ahead; in an exchange, leave them with the reader.
      if (burst > 2) route.lane.warm(12);
      route.bell->ring();
      after_sending(channel, burst, options);
      return true;
    }
  }
  // Copies, so that the fast path keeps the originals in registers.
  return send_slowly(channel, peer, Outgoing(message), SendOptions(options));
}

// Waiting on a reply's behalf runs only reply handlers.
inline Reason blocked(Channel channel, const Peer& peer, const SendOptions& options) {
  return {options.call, peer._job_rank,
          channel == Channel::kReply ? Scope::kReplies : Scope::kEverything};
}

// Tries `attempt` until it finds room; or just once, and returns false, if the send is immediate.
template <class Attempt>
bool with_room(Channel channel, const Peer& peer, const SendOptions& options, Attempt&& attempt) {
  if (attempt()) [[likely]]
    return true;
  this_thread.stalls += 1;
  if (options.immediate) return false;
  engine.wait_until(blocked(channel, peer, options), attempt);
  return true;
}

[[noreturn]] void fail_reply(const Token* token, const char* call);

// Where a reply goes, if this thread may send it now.
inline const Peer& reply_peer(const Token* token, const char* call) {
  if (this_thread.restrictions != ThreadState::kInRequest || !token || token->replied)
      [[unlikely]] {
    fail_reply(token, call);
  }
  return directory.peer(token->tag.source());
}

[[gnu::always_inline]] inline bool reply(Token* token, const Outgoing& message,
                                         const SendOptions& options) {
  const Peer& peer = reply_peer(token, options.call);
  return token->replied = send(Channel::kReply, peer, message, options);
}

}  // namespace nabe::am
