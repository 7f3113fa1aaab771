#include "core/api/gex/front.h"
#include "core/ops/am/draft.h"

using namespace nabe;
using namespace nabe::gex;

namespace {

static_assert(gex_AM_MaxArgs() == am::kMaxArgs && gex_AM_LUBRequestMedium() == am::kMaxMedium &&
              gex_AM_LUBRequestLong() == am::kMaxLong);

bool is_immediate(unsigned head) { return head >> 16; }

[[gnu::always_inline]] inline am::Outgoing outgoing(am::Trait kind, unsigned head,
                                                    const int32_t* words, const char* call,
                                                    const void* from = nullptr, size_t bytes = 0,
                                                    void* to = nullptr) {
  const auto handler = static_cast<uint8_t>(head);
  const auto args = static_cast<uint8_t>(head >> 8);
  if (!(head & GEX_AM_INDEX_BASE)) [[unlikely]]
    fail_handler_index(handler, call);
  return {handler, kind, args, {words, args}, from, bytes, to};
}

[[gnu::always_inline]] inline const Peer& request_peer(gex_TM_t tm, Rank rank, const char* call) {
  enter(call);
  return Team::target(tm, rank, call).peer;
}

am::Outgoing between(am::Ends ends, am::Outgoing message) {
  message.ends = ends;
  return message;
}
am::Ends ends_of(gex_TM_t tm) { return static_cast<Team*>(tm)->ends(); }

am::Token* token_of(gex_Token_t token) { return reinterpret_cast<am::Token*>(token); }

// Calls send(options), and reports local completion as `lc` asks. Returns whether it sent.
template <class Send>
bool with_local_completion(const am::Outgoing& message, gex_Event_t* lc, SendOptions options,
                           Send&& send) {
  nabe_complete_locally(lc);
  if (!message.may_complete_later() || lc < GEX_EVENT_GROUP) [[likely]]
    return send(options);
  Event& event = wants_event(lc) ? new_event() : implicit_event();
  options.local = &event[Part::kSend];
  const bool sent = send(options);
  if (wants_event(lc)) *lc = to_event(hand_out(event));
  return sent;
}

constexpr const char* name_of(Channel channel, am::Trait kind) {
  if (channel == Channel::kRequest)
    return kind == am::kShort ? "gex_AM_RequestShort" : "gex_AM_RequestMedium";
  return kind == am::kShort ? "gex_AM_ReplyShort" : "gex_AM_ReplyMedium";
}

template <am::Trait kKind>
[[gnu::noinline]] int request_any(gex_TM_t tm, Rank rank, unsigned head, const int32_t* words,
                                  const void* from, size_t bytes) {
  constexpr const char* kCall = name_of(Channel::kRequest, kKind);
  const Peer& peer = request_peer(tm, rank, kCall);
  return !context().messenger.send(
      Channel::kRequest, peer,
      between(ends_of(tm), outgoing(kKind, head, words, kCall, from, bytes)),
      {kCall, is_immediate(head)});
}

template <am::Trait kKind>
[[gnu::noinline]] int reply_any(gex_Token_t token, unsigned head, const int32_t* words,
                                const void* from, size_t bytes) {
  constexpr const char* kCall = name_of(Channel::kReply, kKind);
  return !context().messenger.reply(token_of(token),
                                    outgoing(kKind, head, words, kCall, from, bytes),
                                    {kCall, is_immediate(head)});
}

// These two take a valid message that fits a slot, and leave all else to the two above.
template <am::Trait kKind>
[[gnu::always_inline]] inline int request(gex_TM_t tm, Rank rank, unsigned head,
                                          const int32_t* words, const void* from, size_t bytes) {
  const auto otherwise = [=] { return request_any<kKind>(tm, rank, head, words, from, bytes); };
  if (this_thread.restrictions != 0 || !(head & GEX_AM_INDEX_BASE) || !Team::has_member(tm, rank))
      [[unlikely]]
    return otherwise();
  return context().messenger.send_inline<pshm::Lane::Slot::kInline>(
      Channel::kRequest, tm->_peers[rank], outgoing(kKind, head, words, nullptr, from, bytes),
      is_immediate(head), otherwise);
}

template <am::Trait kKind>
[[gnu::always_inline]] inline int reply(gex_Token_t token, unsigned head, const int32_t* words,
                                        const void* from, size_t bytes) {
  am::Token* request = token_of(token);
  if (!am::may_reply(request) || !(head & GEX_AM_INDEX_BASE)) [[unlikely]]
    return reply_any<kKind>(token, head, words, from, bytes);
  request->replied = true;
  return context().messenger.send_inline<pshm::Lane::Slot::kInline>(
      Channel::kReply, context().directory.peer(request->tag.source()),
      between(request->tag.reply_ends(), outgoing(kKind, head, words, nullptr, from, bytes)), false,
      [=] {
        request->replied = false;
        return reply_any<kKind>(token, head, words, from, bytes);
      });
}

gex_AM_SrcDesc_t prepare(Channel channel, const Peer& peer, gex_TM_t tm, gex_Token_t token,
                         const am::Proposal& proposal, gex_Event_t* lc, gex_Flags_t flags,
                         const char* call) {
  am::Draft* draft =
      am::Draft::prepare(context().messenger, channel, peer, proposal, {call, immediate(flags)});
  if (!draft) return GEX_AM_SRCDESC_NO_OP;
  draft->token = token_of(token);
  draft->ends = tm ? ends_of(tm) : draft->token->tag.reply_ends();
  draft->completion = proposal.buffer ? lc : nullptr;
  return draft;
}

int cancel(gex_AM_SrcDesc_t sd, Channel channel, am::Trait kind, gex_Flags_t flags,
           const char* call) {
  if (flags != 0) return refuse(GASNET_ERR_BAD_ARG, call, "the flags must be zero");
  am::Draft::open(sd, channel, kind, call).cancel();
  return GASNET_OK;
}

}  // namespace

int nabe_request_short(gex_TM_t tm, gex_Rank_t rank, unsigned head, const int32_t* words) {
  return request<am::kShort>(tm, rank, head, words, nullptr, 0);
}

int nabe_request_medium(gex_TM_t tm, gex_Rank_t rank, unsigned head, const int32_t* words,
                        const void* from, size_t bytes) {
  return request<am::kMedium>(tm, rank, head, words, from, bytes);
}

int nabe_request_long(gex_TM_t tm, gex_Rank_t rank, unsigned head, const int32_t* words,
                      const void* from, size_t bytes, void* to, gex_Event_t* lc) {
  constexpr const char* kCall = "gex_AM_RequestLong";
  const Peer& peer = request_peer(tm, rank, kCall);
  const am::Outgoing message =
      between(ends_of(tm), outgoing(am::kLong, head, words, kCall, from, bytes, to));
  return !with_local_completion(
      message, lc, {kCall, is_immediate(head)}, [&](const SendOptions& options) {
        return context().messenger.send(Channel::kRequest, peer, message, options);
      });
}

int nabe_reply_short(gex_Token_t token, unsigned head, const int32_t* words) {
  return reply<am::kShort>(token, head, words, nullptr, 0);
}

int nabe_reply_medium(gex_Token_t token, unsigned head, const int32_t* words, const void* from,
                      size_t bytes) {
  return reply<am::kMedium>(token, head, words, from, bytes);
}

int nabe_reply_long(gex_Token_t token, unsigned head, const int32_t* words, const void* from,
                    size_t bytes, void* to, gex_Event_t* lc) {
  constexpr const char* kCall = "gex_AM_ReplyLong";
  const am::Outgoing message = outgoing(am::kLong, head, words, kCall, from, bytes, to);
  return !with_local_completion(
      message, lc, {kCall, is_immediate(head)}, [&](const SendOptions& options) {
        return context().messenger.reply(token_of(token), message, options);
      });
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t tm, gex_Rank_t rank, const void* buffer,
                                             size_t least, size_t most, gex_Event_t* lc,
                                             gex_Flags_t flags, unsigned args) {
  return prepare(Channel::kRequest, request_peer(tm, rank, __func__), tm, nullptr,
                 {am::kMedium, args, buffer, least, most}, lc, flags, __func__);
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t tm, gex_Rank_t rank, const void* buffer,
                                           size_t least, size_t most, void* /*to*/, gex_Event_t* lc,
                                           gex_Flags_t flags, unsigned args) {
  return prepare(Channel::kRequest, request_peer(tm, rank, __func__), tm, nullptr,
                 {am::kLong, args, buffer, least, most}, lc, flags, __func__);
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t token, const void* buffer, size_t least,
                                           size_t most, gex_Event_t* lc, gex_Flags_t flags,
                                           unsigned args) {
  return prepare(Channel::kReply, context().messenger.reply_peer(token_of(token), __func__),
                 nullptr, token, {am::kMedium, args, buffer, least, most}, lc, flags, __func__);
}

gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t token, const void* buffer, size_t least,
                                         size_t most, void* /*to*/, gex_Event_t* lc,
                                         gex_Flags_t flags, unsigned args) {
  return prepare(Channel::kReply, context().messenger.reply_peer(token_of(token), __func__),
                 nullptr, token, {am::kLong, args, buffer, least, most}, lc, flags, __func__);
}

int gex_AM_CancelRequestMedium(gex_AM_SrcDesc_t sd, gex_Flags_t flags) {
  return cancel(sd, Channel::kRequest, am::kMedium, flags, __func__);
}
int gex_AM_CancelRequestLong(gex_AM_SrcDesc_t sd, gex_Flags_t flags) {
  return cancel(sd, Channel::kRequest, am::kLong, flags, __func__);
}
int gex_AM_CancelReplyMedium(gex_AM_SrcDesc_t sd, gex_Flags_t flags) {
  return cancel(sd, Channel::kReply, am::kMedium, flags, __func__);
}
int gex_AM_CancelReplyLong(gex_AM_SrcDesc_t sd, gex_Flags_t flags) {
  return cancel(sd, Channel::kReply, am::kLong, flags, __func__);
}

int nabe_commit(gex_AM_SrcDesc_t sd, unsigned traits, unsigned head, const int32_t* words,
                size_t bytes, void* to) {
  static constexpr std::array kNames = {"gex_AM_CommitRequestMedium", "gex_AM_CommitRequestLong",
                                        "gex_AM_CommitReplyMedium", "gex_AM_CommitReplyLong"};
  const Channel channel = traits & am::kReply ? Channel::kReply : Channel::kRequest;
  const am::Trait kind = traits & am::kLong ? am::kLong : am::kMedium;
  const char* call = kNames[index(channel) * 2 + (kind == am::kLong)];
  am::Draft& draft = am::Draft::open(sd, channel, kind, call);
  const am::Outgoing message =
      between(draft.ends, outgoing(kind, head, words, call, draft._address, bytes, to));
  return !with_local_completion(
      message, static_cast<gex_Event_t*>(draft.completion), {call, is_immediate(head)},
      [&](const SendOptions& options) { return draft.commit(message, options); });
}
