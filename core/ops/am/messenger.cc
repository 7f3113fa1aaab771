#include "core/ops/am/messenger.h"

namespace nabe::am {

bool Messenger::send_by_transport(Channel channel, const Peer& peer, const Outgoing& message,
                                  const SendOptions& options) {
  const bool is_long = message.kind == kLong;
  if (const size_t limit = is_long ? kMaxLong : kMaxMedium; message.size > limit) {
    fail(options.call, "a payload of %zu bytes is over the limit of %zu; %s", message.size, limit,
         is_long ? "split it, or use a put" : "split it, or send a Long");
  }
  if (!(is_long ? send_long(channel, peer, message, options)
                : send_frame(channel, peer, frame_of(channel, message), options)))
    return false;
  finish(channel, message.size, options);
  return true;
}

[[gnu::always_inline]] inline void Messenger::copy_to_self(Channel channel, const Frame& frame) {
  alignas(std::max_align_t) std::array<std::byte, 2048> small;
  std::unique_ptr<std::byte[]> large;
  if (frame.size() > small.size())
    large = std::make_unique_for_overwrite<std::byte[]>(frame.size());
  std::byte* body = large ? large.get() : small.data();
  write_frame(body, frame);
  deliver_at_once(channel, frame.tag, {body, frame.size()});
}

bool Messenger::send_frame(Channel channel, const Peer& peer, const Frame& frame,
                           const SendOptions& options) {
  if (is_self(peer)) {
    copy_to_self(channel, frame);
    return true;
  }
  return transports_.visit(peer, [&](auto& transport) {
    return with_room(channel, peer, options, [&](IfFull if_full) {
      return transport.try_send(peer, channel, frame, if_full);
    });
  });
}

bool Messenger::makes_no_room(const Peer& peer, Channel channel) {
  Transport& transport = transports_.to(peer);
  return hangs_.has_left(peer._job_rank, 0, transport) &&
         transport.is_held_up_by_peer(peer, channel);
}

int Messenger::finish_inline(pshm::Doorbell& bell, bool poll) {
  bell.ring();
  if (poll) engine_.poll_between_sends();
  return 0;
}

void Messenger::send_to_self(Channel channel, Tag tag, Bytes payload, std::span<const Arg> words) {
  copy_to_self(channel, {tag, payload, {}, words});
}

void Messenger::fail_reply(const Token* token, const char* call) {
  if (!(this_thread.restrictions & (ThreadState::kInRequest | ThreadState::kInReply))) {
    fail(call, "a reply may only be sent from the handler that was given the token");
  }
  if (this_thread.restrictions & ThreadState::kInReply) fail(call, "a reply handler may not reply");
  if (this_thread.restrictions != ThreadState::kInRequest) {
    this_thread.restrictions &= ~ThreadState::kInRequest;
    admit_thread(call);  // names the other restriction
  }
  if (!token) fail(call, "the token is null");
  fail(call, "handler %u has already replied to this request", token->tag.handler());
}

}  // namespace nabe::am
