#include "core/ops/am/draft.h"

#include "core/base/fail.h"

namespace nabe::am {
namespace {

// A request's commit may poll, and a handler may then prepare a reply.
[[gnu::tls_model("initial-exec")]] constinit thread_local std::array<Draft, pshm::kChannels> drafts;

}  // namespace

Draft* Draft::prepare(Messenger& messenger, Channel channel, const Peer& peer,
                      const Proposal& proposal, const SendOptions& options) {
  const size_t limit = most_negotiable(proposal.kind, proposal.buffer != nullptr);
  if (proposal.least > limit || proposal.least > proposal.most || proposal.args > kMaxArgs)
      [[unlikely]] {
    if (proposal.args > kMaxArgs) {
      fail(options.call, "%u arguments are over the limit of %u", proposal.args, kMaxArgs);
    }
    fail(options.call, "least_payload is %zu bytes, over %s of %zu", proposal.least,
         proposal.least > limit ? "the limit" : "most_payload", std::min(limit, proposal.most));
  }
  const bool is_medium = proposal.kind == kMedium;
  const bool to_self = messenger.is_self(peer);
  size_t size = std::min(proposal.most, limit);
  std::byte* body = nullptr;
  const bool room = to_self || messenger.transports_.visit(peer, [&](auto& transport) {
    const bool found = messenger.with_room(channel, peer, options, [&](IfFull if_full) {
      const auto reserve = [&](size_t bytes) {
        return transport.try_reserve(peer, channel, bytes + proposal.args * sizeof(Arg), if_full,
                                     body);
      };
      return reserve(is_medium ? size : sizeof(Landing)) ||
             (is_medium && options.immediate && reserve(size = proposal.least));
    });
    if (body && !is_medium) transport.cancel(peer, channel);
    return found;
  });
  if (!room) return nullptr;
  const bool in_place = is_medium && (to_self || body);

  Draft& draft = drafts[index(channel)];
  if ((in_place ? to_self : !proposal.buffer) && !draft.staging_) {
    if (!drafts[0].staging_ && !drafts[1].staging_) {
      at_thread_exit([] {
        for (Draft& each : drafts) delete[] std::exchange(each.staging_, nullptr);
      });
    }
    draft.staging_ = new std::byte[pshm::kMaxBody];
  }
  if (to_self) body = draft.staging_;
  draft.messenger_ = &messenger;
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
    if (token ? messenger_->reply(token, message, options)
              : messenger_->send(channel_, Peer(peer_), message, options))
      return true;
    this_thread.restrictions |= ThreadState::kPrepared;
    return false;
  }
  if (token) token->replied = true;
  if (_address != body_) nabe_copy(body_, _address, message.size);
  write_words(body_ + message.size, message.words);
  const size_t words = message.words.size_bytes();
  const Tag tag = messenger_->tag_of(channel_, message);
  if (messenger_->is_self(peer_)) {
    messenger_->deliver_at_once(channel_, tag, {body_, message.size + words});
  } else {
    messenger_->transports_.visit(peer_, [&](auto& transport) {
      transport.commit(peer_, channel_, tag, message.size + words, _size + words);
    });
  }
  messenger_->finish(channel_, message.size, options);
  return true;
}

void Draft::cancel() {
  this_thread.restrictions &= ~ThreadState::kPrepared;
  if (body_ && !messenger_->is_self(peer_))
    messenger_->transports_.to(peer_).cancel(peer_, channel_);
}

}  // namespace nabe::am
