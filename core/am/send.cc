#include "core/am/send.h"

#include "core/job/fail.h"
#include "core/link/link.h"
#include "core/rma/device_rma.h"
#include "core/rma/service.h"

namespace nabe::am {
namespace {

// A message, with its Long data resolved.
struct Frame {
  Tag tag;
  Bytes payload;
  Bytes landing;
  std::span<const Arg> words;

  size_t size() const { return payload.size() + landing.size() + words.size_bytes(); }
};

[[gnu::always_inline]] inline void write_frame(std::byte* body, const Frame& frame) {
  write_words(store(store(body, frame.payload), frame.landing), frame.words);
}

[[gnu::always_inline]] inline void copy_to_self(Channel channel, const Frame& frame) {
  alignas(std::max_align_t) std::array<std::byte, 2048> small;
  std::unique_ptr<std::byte[]> large;
  if (frame.size() > small.size())
    large = std::make_unique_for_overwrite<std::byte[]>(frame.size());
  std::byte* body = large ? large.get() : small.data();
  write_frame(body, frame);
  deliver_at_once(channel, frame.tag, {body, frame.size()});
}

// `first` runs once there is room, before the message can be seen.
template <class First>
bool post_to_neighbour(Channel channel, const Peer& peer, const Frame& frame,
                       const SendOptions& options, First&& first) {
  if (is_self(peer)) {
    first();
    copy_to_self(channel, frame);
    return true;
  }
  pshm::Outbox& outbox = *this_thread.outbox;
  std::byte* body = nullptr;
  if (!with_room(channel, peer, options, [&] {
        return (body = outbox.reserve(peer._neighbour, channel, frame.size(), if_full(options)));
      })) {
    return false;
  }
  first();
  write_frame(body, frame);
  outbox.commit(peer._neighbour, channel, frame.tag.bits(), frame.size(), frame.size());
  return true;
}

bool post(Channel channel, const Peer& peer, const Frame& frame, const SendOptions& options) {
  if (is_neighbour(peer)) return post_to_neighbour(channel, peer, frame, options, [] {});
  return with_room(channel, peer, options, [&] {
    return link::the_link->try_send(peer._job_rank, link::class_of(channel), frame.tag.bits(),
                                    {frame.payload, frame.landing, std::as_bytes(frame.words)});
  });
}

bool write_then_post(Channel channel, const Peer& peer, const Frame& frame,
                     const link::Place& place, Bytes data, const SendOptions& options) {
  Counter written = 0;
  auto transfer = std::make_unique<link::Transfer>();
  transfer->local = options.local ? options.local : &written;
  transfer->rank = peer._job_rank;
  transfer->kind = link::class_of(channel);
  transfer->tag = frame.tag.bits();
  for (const Bytes part : {frame.landing, std::as_bytes(frame.words)}) {
    transfer->message.insert(transfer->message.end(), part.begin(), part.end());
  }
  if (!with_room(channel, peer, options,
                 [&] { return link::the_link->try_write(place, data, transfer); })) {
    return false;
  }
  engine.wait_until(blocked(channel, peer, options), [&] { return idle(written); });
  return true;
}

// A payload may be in host memory even if the sending endpoint has a device segment.
uint32_t endpoint_holding(const Outgoing& message) {
  const uint32_t endpoint = message.ends.from;
  const auto address = reinterpret_cast<uintptr_t>(message.payload);
  return endpoint != 0 && directory.segment(directory.me(), endpoint).holds(address, 1) ? endpoint
                                                                                        : 0;
}

bool send_long(Channel channel, const Peer& peer, Frame frame, const Outgoing& message,
               const SendOptions& options) {
  const Landing landing = {reinterpret_cast<uintptr_t>(message.destination), message.size};
  frame.landing = bytes_of(landing);
  if (message.size == 0) return post(channel, peer, frame, options);

  const SegmentView segment =
      directory.require({peer, message.ends.to}, message.destination, message.size, options.call);
  const uint64_t offset = landing.address - segment.base;
  const Target target = {peer, message.ends.to, endpoint_holding(message)};
  const bool on_host = !rma::involves_device(target, segment);
  if (on_host && !segment.local && message.size <= kMaxCarried) {
    frame.tag = frame.tag.with(kCarried);
    return post(channel, peer, frame, options);
  }
  const Bytes data = std::exchange(frame.payload, {});
  if (on_host && segment.local) {
    return post_to_neighbour(channel, peer, frame, options,
                             [&] { nabe_copy(segment.local + offset, data.data(), data.size()); });
  }
  if (on_host && !is_neighbour(peer) && link::is_exposed(segment.key)) {
    return write_then_post(channel, peer, frame, {peer._job_rank, segment.key, offset}, data,
                           options);
  }
  // Only the target or a device can do the writing. The message's place is held meanwhile, so only
  // reply handlers may run, which send nothing.
  const auto have_written = [&] {
    const Reason reason = {options.call, peer._job_rank, Scope::kReplies};
    Counter written = 0;
    if (on_host) {
      rma::ask_to_write(target, message.destination, data, written, reason, false);
    } else {
      rma::start({true, target, message.destination, data.data(), data.size()}, {&written}, reason,
                 false);
    }
    engine.wait_until(reason, [&] { return idle(written); });
  };
  if (is_neighbour(peer)) return post_to_neighbour(channel, peer, frame, options, have_written);
  const auto has_room = [&] {
    return link::the_link->has_room(peer._job_rank, link::class_of(channel));
  };
  if (!with_room(channel, peer, options, has_room)) return false;
  have_written();
  SendOptions committed = options;
  committed.immediate = false;
  return post(channel, peer, frame, committed);
}

void check_size(Trait kind, size_t size, const char* call) {
  const size_t limit = kind == kLong ? kMaxLong : kMaxMedium;
  if (size > limit) {
    fail(call, "a payload of %zu bytes is over the limit of %zu; %s", size, limit,
         kind == kLong ? "split it, or use a put" : "split it, or send a Long");
  }
}

}  // namespace

int finish_send(pshm::Doorbell& bell, bool poll) {
  bell.ring();
  if (poll) engine.poll_between_sends();
  return 0;
}

void deliver_at_once(Channel channel, Tag tag, std::span<std::byte> body) {
  const HandlerScope scope(channel);
  handlers.deliver({tag.bits(), body});
  HandlerScope::account(channel, 1);
  engine.ring();  // another thread may be waiting for it
}

void send_to_self(Channel channel, Tag tag, Bytes payload, std::span<const Arg> words) {
  copy_to_self(channel, {tag, payload, {}, words});
}

bool send_slowly(Channel channel, const Peer& peer, const Outgoing& message,
                 const SendOptions& options) {
  check_size(message.kind, message.size, options.call);
  const Frame frame = {tag_of(channel, message),
                       {static_cast<const std::byte*>(message.payload), message.size},
                       {},
                       message.words};
  if (!(message.kind == kLong ? send_long(channel, peer, frame, message, options)
                              : post(channel, peer, frame, options))) {
    return false;
  }
  after_sending(channel, note_sent(message.size), options);
  return true;
}

void fail_reply(const Token* token, const char* call) {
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
