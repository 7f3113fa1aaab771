#include "core/am/draft.h"

#include "core/job/fail.h"
#include "core/link/link.h"

namespace nabe::am {
namespace {

// A request's commit may poll, and a handler may then prepare a reply.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::array<Draft, pshm::kChannels> drafts;

}  // namespace

Draft* Draft::prepare(Channel channel, const Peer& peer, const Proposal& proposal,
                      const SendOptions& options) {
  const size_t limit = most_negotiable(proposal.kind, proposal.buffer != nullptr);
  if (proposal.least > limit || proposal.least > proposal.most || proposal.args > kMaxArgs)
      [[unlikely]] {
    if (proposal.args > kMaxArgs) {
      fail(options.call, "%u arguments are over the limit of %u", proposal.args, kMaxArgs);
    }
    fail(options.call, "least_payload is %zu bytes, over %s of %zu", proposal.least,
         proposal.least > limit ? "the limit" : "most_payload", std::min(limit, proposal.most));
  }
  const bool in_place = is_neighbour(peer) && proposal.kind == kMedium;
  size_t size = std::min(proposal.most, limit);
  std::byte* body = nullptr;
  const auto reserve = [&](size_t bytes) {
    return body = this_thread.outbox->reserve(
               peer._neighbour, channel, bytes + proposal.args * sizeof(Arg), if_full(options));
  };
  const bool room = is_self(peer) || with_room(channel, peer, options, [&] {
                      if (!is_neighbour(peer))
                        return link::the_link->has_room(peer._job_rank, link::class_of(channel));
                      if (reserve(in_place ? size : sizeof(Landing))) return true;
                      return in_place && options.immediate && reserve(size = proposal.least);
                    });
  if (!room) return nullptr;
  if (body && !in_place) this_thread.outbox->cancel(peer._neighbour, channel);

  Draft& draft = drafts[index(channel)];
  if ((in_place ? is_self(peer) : !proposal.buffer) && !draft.staging_) {
    if (!drafts[0].staging_ && !drafts[1].staging_) {
      at_thread_exit([] {
        for (Draft& each : drafts) delete[] std::exchange(each.staging_, nullptr);
      });
    }
    draft.staging_ = new std::byte[pshm::kMaxBody];
  }
  if (is_self(peer)) body = draft.staging_;
  draft.peer_ = peer;
  draft.channel_ = channel;
  draft.kind_ = proposal.kind;
  draft.args_ = proposal.args;
  draft._size = size;
  draft.body_ = in_place ? body : nullptr;
  draft._address = proposal.buffer ? const_cast<void*>(proposal.buffer)
                   : in_place      ? body
                                   : draft.staging_;
  this_thread.restrictions |= ThreadState::kPrepared;
  return &draft;
}

Draft& Draft::open(nabe_draft* handle, Channel channel, Trait kind, const char* call) {
  auto* draft = static_cast<Draft*>(handle);
  if (!(this_thread.restrictions & ThreadState::kPrepared) || draft != &drafts[index(channel)] ||
      draft->kind_ != kind) [[unlikely]] {
    fail(
        call,
        "the descriptor is not from this thread's last Prepare of the same name, or has been used");
  }
  return *draft;
}

bool Draft::commit(const Outgoing& message, const SendOptions& options) {
  if (message.size > _size || message.args != args_) [[unlikely]] {
    fail(options.call,
         "%zu bytes and %u arguments do not fit the %zu bytes and %u arguments that were prepared",
         message.size, message.args, _size, args_);
  }
  this_thread.restrictions &= ~ThreadState::kPrepared;
  if (!body_) {
    if (token ? reply(token, message, options) : send(channel_, Peer(peer_), message, options))
      return true;
    this_thread.restrictions |= ThreadState::kPrepared;
    return false;
  }
  if (token) token->replied = true;
  if (_address != body_) nabe_copy(body_, _address, message.size);
  write_words(body_ + message.size, message.words);
  const size_t words = message.words.size_bytes();
  const Tag tag = tag_of(channel_, message);
  if (is_self(peer_)) {
    deliver_at_once(channel_, tag, {body_, message.size + words});
  } else {
    this_thread.outbox->commit(peer_._neighbour, channel_, tag.bits(), message.size + words,
                               _size + words);
  }
  after_sending(channel_, note_sent(message.size), options);
  return true;
}

void Draft::cancel() {
  this_thread.restrictions &= ~ThreadState::kPrepared;
  if (body_ && !is_self(peer_)) this_thread.outbox->cancel(peer_._neighbour, channel_);
}

}  // namespace nabe::am
