// Delivery. A message is checked against its endpoint before any of it is used, and then runs its
// handler, waits in the endpoint's pool, or goes back to its sender's handler 0.
#include <algorithm>
#include <utility>

#include "core/api/am2/front.h"
#include "core/job/fail.h"

using namespace nabe;
using namespace nabe::am2;
using am::Channel;

namespace {

// A bundle that is never polled must not use up the memory, nor hold up the others.
constexpr size_t kMostPooled = size_t{64} << 20;

size_t tail_bytes(am::Tag tag) { return sizeof(Envelope) + tag.args() * sizeof(am::Arg); }
const std::byte* bytes_at(const Envelope* envelope) {
  return reinterpret_cast<const std::byte*>(envelope);
}

[[noreturn]] void fail_returned(const Token& token) {
  const Envelope& envelope = *token.envelope;
  const int status = envelope.status;
  fail(nullptr, "rank %u returned a %s for its handler %u with %s; to go on instead, set handler 0",
       token.source()._rank, token.is_request() ? "request" : "reply", envelope.handler,
       status == EBADTAG       ? "EBADTAG: its endpoint does not accept the tag"
       : status == EBADHANDLER ? "EBADHANDLER: it has no such handler"
       : status == EBADSEGOFF  ? "EBADSEGOFF: the offset is outside its segment"
       : status == EBADLENGTH  ? "EBADLENGTH: the data ends past its segment"
       : status == ECONGESTION ? "ECONGESTION: 64 MiB of messages wait for a poll of its bundle"
                               : "EBADENDPOINT: its endpoint has been freed");
}

[[gnu::no_sanitize("undefined")]] void run_returned(Token& token) {
  const amudp_handler_fn_t function = token.endpoint->handlers[0];
  if (!function) fail_returned(token);
  token.endpoint->returned += 1;
  const op_t opcode = (token.is_request() ? AM_REQUEST_M : AM_REPLY_M) + token.envelope->category;
  reinterpret_cast<void (*)(int, op_t, void*)>(function)(token.envelope->status, opcode, &token);
}

// Calls handler(fixed..., arguments...).
template <class... Fixed>
[[gnu::always_inline]] inline void invoke(const Token& token, Fixed... fixed) {
  const amudp_handler_fn_t function = token.endpoint->handlers[token.envelope->handler];
  const std::byte* args = bytes_at(token.envelope + 1);
#define NABE_TYPE(i) , am::Arg
#define NABE_LOAD(i) , load<am::Arg>(args + (i) * sizeof(am::Arg))
#define NABE_CASE(M)                                                                \
  case M:                                                                           \
    return reinterpret_cast<void (*)(Fixed... NABE_EACH_##M(NABE_TYPE))>(function)( \
        fixed... NABE_EACH_##M(NABE_LOAD));
  switch (token.core.tag.args()) {
    NABE_EACH_COUNT(NABE_CASE)
    default: __builtin_unreachable();  // the core has checked
  }
}

[[gnu::always_inline]] inline void run(Token& token, void* data, size_t size) {
  const unsigned category = token.envelope->category;
  token.endpoint->traffic[!token.on_request_channel()][category].received += 1;
  if (category == amudp_Short) return invoke<void*>(token, &token);
  invoke<void*>(token, &token, data, size);
}

// Only the envelope and the arguments go back.
void return_to_sender(Token& token, int status) {
  const am::Tag tag = token.core.tag;
  std::vector body(bytes_at(token.envelope), bytes_at(token.envelope) + tail_bytes(tag));
  reinterpret_cast<Envelope*>(body.data())->status = status;
  const auto attempt = [tag, body](Channel channel, bool immediate) {
    return am::send(channel, directory.peer(tag.source()),
                    {am::kAm2Handler, am::kMedium, tag.args(), {}, body.data(), body.size()},
                    {"AM_Poll", immediate});
  };
  if (token.on_request_channel()) {
    attempt(Channel::kReply, false);
  } else {
    defer([attempt] { return attempt(Channel::kRequest, true); });  // a reply handler may not send
  }
}

// Why the endpoint cannot take the message, or zero. A reply needs no tag, as it was asked for.
[[gnu::always_inline]] inline int objection(const Token& token) {
  const amudp_ep* ep = token.endpoint;
  const Envelope& envelope = *token.envelope;
  if (!ep) return EBADENDPOINT;
  if (ep->tag == AM_NONE ||
      (token.on_request_channel() && ep->tag != envelope.route.tag && ep->tag != AM_ALL)) {
    return EBADTAG;
  }
  return envelope.handler != 0 && ep->handlers[envelope.handler] ? 0 : EBADHANDLER;
}

int range_objection(const SegmentView& segment, uint64_t offset, size_t size) {
  if (size == 0) return 0;
  if (offset >= segment.size || segment.base + offset == 0) return EBADSEGOFF;
  return size <= segment.size - offset ? 0 : EBADLENGTH;
}

size_t pool_bytes(const Held& held) { return sizeof held + held.body.size(); }

void hold(const Token& token, std::byte* data, size_t size, bool landed) {
  const std::byte* tail = bytes_at(token.envelope);
  amudp_ep& ep = *token.endpoint;
  ep.pool.push_back({token.core.tag,
                     {landed ? tail : data, tail + tail_bytes(token.core.tag)},
                     landed ? data : nullptr,
                     size});
  ep.pool_bytes += pool_bytes(ep.pool.back());
  ++pooled;
}

// Transfers, returned messages, those that must wait, and mistakes.
[[gnu::noinline]] void arrive_slowly(Token& token, std::byte* data, size_t size) {
  const Envelope& envelope = *token.envelope;
  ep_t ep = token.endpoint;
  if (envelope.category > amudp_Long) return;
  if (token.returned()) {
    if (ep) ep->bundle == served ? run_returned(token) : hold(token, data, size, false);
    return;
  }
  const bool transfer = envelope.category == amudp_Long;
  if (size < offset_bytes(envelope.category)) return;
  size -= offset_bytes(envelope.category);
  const uint64_t offset = transfer ? load<uint64_t>(data + size) : 0;
  int status = objection(token);
  if (status == 0 && transfer) status = range_objection(ep->segment, offset, size);
  if (status == 0 && ep->bundle != served && ep->pool_bytes >= kMostPooled) status = ECONGESTION;
  if (status != 0) return return_to_sender(token, status);

  if (transfer) {
    auto* landing = reinterpret_cast<std::byte*>(ep->segment.base + offset);
    std::copy_n(std::exchange(data, landing), size, landing);
  }
  ep->bundle == served ? run(token, data, size) : hold(token, data, size, transfer);
}

// The core's handler. It leaves the arguments where they are, after `size` bytes.
void arrive(am::Token* core, std::byte* body, size_t size) {
  if (size < sizeof(Envelope)) [[unlikely]]
    return;
  size -= sizeof(Envelope);
  const auto* envelope = reinterpret_cast<const Envelope*>(body + size);
  const bool is_request = core->tag.traits() & am::kRequest;
  Token token = {{core->tag},
                 endpoints[is_request ? envelope->route.responder : envelope->route.requester],
                 envelope};
  if (envelope->category >= amudp_Long || token.returned() || objection(token) != 0 ||
      token.endpoint->bundle != served) [[unlikely]] {
    return arrive_slowly(token, body, size);
  }
  run(token, body, size);
}

[[gnu::noinline]] void empty_pools(const amudp_eb& bundle) {
  // A handler may add an endpoint to the bundle, or move one away.
  for (size_t i = 0; i < bundle.endpoints.size(); ++i) {
    for (ep_t ep = bundle.endpoints[i]; !ep->pool.empty();) {
      Held held = std::move(ep->pool.front());
      ep->pool.pop_front();
      ep->pool_bytes -= pool_bytes(held);
      --pooled;
      const std::byte* tail = &held.body[held.body.size() - tail_bytes(held.tag)];
      Token token = {{held.tag}, ep, reinterpret_cast<const Envelope*>(tail)};
      const am::HandlerScope scope(token.on_request_channel() ? Channel::kRequest
                                                              : Channel::kReply);
      token.returned() ? run_returned(token)
                       : run(token, held.landed ? held.landed : held.body.data(), held.size);
    }
  }
}

const Token& token_of(void* handle) { return *static_cast<const Token*>(handle); }

}  // namespace

void am2::register_with_core() {
  am::handlers.add(am::kAm2Handler,
                   {reinterpret_cast<am::Function>(arrive), am::kMedium | am::kRequest | am::kReply,
                    std::nullopt, "AM-2"});
}

void am2::serve(eb_t bundle, const char* call) {
  enter(call);
  served = bundle;
  if (pooled != 0 && bundle) [[unlikely]]
    empty_pools(*bundle);
}

int AM_Poll(eb_t bundle) {
  if (!given(__func__, bundle)) return AM_ERR_BAD_ARG;
  serve(bundle, __func__);
  engine.poll_for_program();
  return AM_OK;
}

int AM_SetEventMask(eb_t bundle, int mask) {
  if (!given(__func__, bundle)) return AM_ERR_BAD_ARG;
  if (mask != AM_NOEVENTS && mask != AM_NOTEMPTY) {
    return refuse(AM_ERR_BAD_ARG, __func__, "%d is neither AM_NOEVENTS nor AM_NOTEMPTY", mask);
  }
  bundle->event_mask = mask;
  return AM_OK;
}

int AM_GetEventMask(eb_t bundle, int* mask) {
  if (!given(__func__, bundle, mask)) return AM_ERR_BAD_ARG;
  *mask = bundle->event_mask;
  return AM_OK;
}

int AM_WaitSema(eb_t bundle) {
  if (!given(__func__, bundle)) return AM_ERR_BAD_ARG;
  if (std::exchange(bundle->event_mask, AM_NOEVENTS) == AM_NOEVENTS) {
    return refuse(AM_ERR_BAD_ARG, __func__,
                  "it would never return; call AM_SetEventMask with AM_NOTEMPTY before each wait");
  }
  serve(nullptr, __func__);
  engine.wait_until({__func__}, [&] {
    return pooled != 0 &&
           std::ranges::any_of(bundle->endpoints, [](ep_t ep) { return !ep->pool.empty(); });
  });
  return AM_OK;
}

int AM_GetSourceEndpoint(void* token, en_t* name) {
  if (!given(__func__, token, name)) return AM_ERR_BAD_ARG;
  *name = token_of(token).source();
  return AM_OK;
}

int AM_GetDestEndpoint(void* token, ep_t* ep) {
  if (!given(__func__, token, ep)) return AM_ERR_BAD_ARG;
  *ep = token_of(token).endpoint;
  return AM_OK;
}

int AM_GetMsgTag(void* handle, tag_t* tag) {
  if (!given(__func__, handle, tag)) return AM_ERR_BAD_ARG;
  const Token& token = token_of(handle);
  *tag = token.is_request() ? token.envelope->route.tag : token.endpoint->tag;
  return AM_OK;
}

int AMUDP_GetTokenInfo(void* handle, handler_t* handler, amudp_category_t* category,
                       int* is_request) {
  if (!given(__func__, handle, handler, category, is_request)) return AM_ERR_BAD_ARG;
  const Token& token = token_of(handle);
  *handler = token.envelope->handler;
  *category = static_cast<amudp_category_t>(token.envelope->category);
  *is_request = token.is_request();
  return AM_OK;
}
