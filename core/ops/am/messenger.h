// The one path by which every active message leaves: any kind, request or reply, from any front.
// A send first tries the inline path through shared memory, and otherwise the peer's transport.
#pragma once

#include "core/ops/am/handlers.h"
#include "core/ops/rma/rma.h"

namespace nabe::am {

struct Outgoing {
  // Whether the payload can still be in use when the send returns. A smaller Long that its
  // receiver has to copy travels in its message.
  bool may_complete_later() const { return kind == kLong && size > kMaxMedium; }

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

inline bool may_reply(const Token* token) {
  return this_thread.restrictions == ThreadState::kInRequest && token && !token->replied;
}

class Messenger {
 public:
  Messenger(const HangDetector& hangs, const Directory& directory, Engine& engine,
            Transports& transports, const Handlers& handlers, rma::Rma& rma)
      : from_me_(directory.me(), 0, 0, 0),
        hangs_(hangs),
        directory_(directory),
        engine_(engine),
        transports_(transports),
        handlers_(handlers),
        rma_(rma) {}

  // Tries only the inline path, for a body of at most kMost bytes. If that sends it, calls
  // on_sent() and returns zero; otherwise returns otherwise(). With a kMost that fits a slot it
  // makes only tail calls, so the front that it is inlined in needs no stack frame.
  template <size_t kMost, class Otherwise, class Sent = void (*)()>
  [[gnu::always_inline]] int send_inline(
      Channel channel, const Peer& peer, const Outgoing& message, bool immediate,
      Otherwise&& otherwise, Sent&& on_sent = [] {}) {
    const Frame frame = {
        tag_without_source(channel, message), payload_of(message), {}, message.words};
    ShmTransport::Route* route = ShmTransport::try_lane<kMost>(peer, channel, frame, from_me_);
    if (!route) [[unlikely]]
      return otherwise();
    on_sent();
    const bool poll = count_sent(channel, message.size, immediate);
    return poll || route->bell->has_sleepers() ? finish_inline(*route->bell, poll) : 0;
  }

  // The caller has entered, or is sending a reply. Returns false only if the send was immediate and
  // found no room.
  [[gnu::always_inline]] bool send(Channel channel, const Peer& peer, const Outgoing& message,
                                   const SendOptions& options) {
    if (is_self(peer) && message.kind != kLong && message.size <= kMaxMedium) {
      send_to_self(channel, tag_of(channel, message), payload_of(message), message.words);
      finish(channel, message.size, options);
      return true;
    }
    const auto slowly = [&] [[gnu::always_inline]] {
      // Copies, so that the fast path keeps the originals in registers.
      return !send_by_transport(channel, peer, Outgoing(message), SendOptions(options));
    };
    return (message.kind == kLong ? slowly()
                                  : send_inline<pshm::kMaxBody>(channel, peer, message,
                                                                options.immediate, slowly)) == 0;
  }

  // Where a reply goes, if this thread may send it now.
  const Peer& reply_peer(const Token* token, const char* call) const {
    if (!may_reply(token)) [[unlikely]]
      fail_reply(token, call);
    return directory_.peer(token->tag.source());
  }
  [[gnu::always_inline]] bool reply(Token* token, Outgoing message, const SendOptions& options) {
    const Peer& peer = reply_peer(token, options.call);
    message.ends = token->tag.reply_ends();
    return token->replied = send(Channel::kReply, peer, message, options);
  }

  // One of the `attempts` to send a message. If it fails and the receiver has left, the job ends.
  template <class Attempt>
  bool try_again(Channel channel, const Peer& peer, const char* call, uint64_t& attempts,
                 Attempt&& attempt) {
    // A sender that has found a ring full this often has also asked for a lane.
    constexpr uint64_t kEnough = 64;
    const bool last = ++attempts > kEnough && makes_no_room(peer, channel);
    if (attempt()) [[likely]]
      return true;
    if (last) hangs_.give_up(peer._job_rank, call);
    return false;
  }

 private:
  friend class Draft;

  bool is_self(const Peer& peer) const { return peer._job_rank == from_me_.source(); }
  static Tag tag_without_source(Channel channel, const Outgoing& message) {
    return Tag(0, message.handler, message.kind | trait_of(channel), message.args, message.ends);
  }
  Tag tag_of(Channel channel, const Outgoing& message) const {
    return Tag(from_me_.bits() | tag_without_source(channel, message).bits());
  }
  static Bytes payload_of(const Outgoing& message) {
    return {static_cast<const std::byte*>(message.payload), message.size};
  }
  [[gnu::always_inline]] Frame frame_of(Channel channel, const Outgoing& message) const {
    return {tag_of(channel, message), payload_of(message), {}, message.words};
  }

  // Returns whether a poll is due: a thread that only sends still serves its peers.
  [[gnu::always_inline]] static bool count_sent(Channel channel, size_t size, bool immediate) {
    if (!__builtin_constant_p(size) || size != 0) this_thread.bytes_sent += size;
    const uint64_t sent = this_thread.messages_sent += 1;
    return channel == Channel::kRequest && sent >= this_thread.poll_at && !immediate;
  }
  void finish(Channel channel, size_t size, const SendOptions& options) {
    if (count_sent(channel, size, options.immediate)) [[unlikely]]
      engine_.poll_between_sends();
  }
  int finish_inline(pshm::Doorbell& bell, bool poll);

  // Waiting on a reply's behalf runs only reply handlers.
  static Reason blocked(Channel channel, const Peer& peer, const SendOptions& options) {
    return {options.call, peer._job_rank,
            channel == Channel::kReply ? Scope::kReplies : Scope::kEverything};
  }
  // Calls attempt(if_full) until it finds room; or just once, if the send is immediate.
  template <class Attempt>
  [[gnu::always_inline]] bool with_room(Channel channel, const Peer& peer,
                                        const SendOptions& options, Attempt&& attempt) {
    if (attempt(options.immediate ? IfFull::kGivesUp : IfFull::kWaits)) [[likely]]
      return true;
    if (options.immediate) {
      this_thread.stalls += 1;
      return false;
    }
    uint64_t attempts = 0;
    return engine_.with_room(blocked(channel, peer, options), false, [&] {
      return try_again(channel, peer, options.call, attempts,
                       [&] { return attempt(IfFull::kWaits); });
    });
  }
  bool makes_no_room(const Peer& peer, Channel channel);

  bool send_by_transport(Channel channel, const Peer& peer, const Outgoing& message,
                         const SendOptions& options);
  bool send_frame(Channel channel, const Peer& peer, const Frame& frame,
                  const SendOptions& options);
  // GASNet's clients count on a message to their own rank being handled before the send returns.
  [[gnu::always_inline]] void deliver_at_once(Channel channel, Tag tag, std::span<std::byte> body) {
    const HandlerScope scope(channel);
    handlers_.deliver({tag.bits(), body});
    HandlerScope::account(channel, 1);
    engine_.ring();  // another thread may be waiting for it
  }
  void copy_to_self(Channel channel, const Frame& frame);
  void send_to_self(Channel channel, Tag tag, Bytes payload, std::span<const Arg> words);
  [[noreturn]] static void fail_reply(const Token* token, const char* call);

  // longs.cc
  bool send_long(Channel channel, const Peer& peer, const Outgoing& message,
                 const SendOptions& options);
  template <class First>
  bool send_after(Channel channel, const Peer& peer, const Frame& frame, const SendOptions& options,
                  First&& first);

  Tag from_me_;  // with only its source
  const HangDetector& hangs_;
  const Directory& directory_;
  Engine& engine_;
  Transports& transports_;
  const Handlers& handlers_;
  rma::Rma& rma_;
};

}  // namespace nabe::am
