// Polling, returned messages, and what a handler may ask of its token.
#include "core/api/am2/front.h"

using namespace nabe;
using namespace nabe::am2;

namespace {

const Token& token_of(void* handle) { return *static_cast<const Token*>(handle); }

}  // namespace

[[gnu::no_sanitize("undefined")]] void am2::on_returned(Token& token) {
  // By Objection.
  static constexpr auto kReasons = std::to_array<std::pair<int, const char*>>({
      {0, ""},
      {EBADENDPOINT, "EBADENDPOINT: its endpoint has been freed"},
      {EBADTAG, "EBADTAG: its endpoint does not accept the tag"},
      {EBADHANDLER, "EBADHANDLER: it has no such handler"},
      {EBADSEGOFF, "EBADSEGOFF: the offset is outside its segment"},
      {EBADLENGTH, "EBADLENGTH: the data ends past its segment"},
      {ECONGESTION, "ECONGESTION: 64 MiB of messages wait for a poll of its bundle"},
  });
  const auto [status, reason] = kReasons[static_cast<size_t>(token.envelope->objection)];
  const am::Function function = token.endpoint->handlers[0];
  if (!function) {
    fail(nullptr,
         "rank %u returned a %s for its handler %u with %s; to go on instead, set handler 0",
         source_of(token)._rank, token.is_request() ? "request" : "reply", token.envelope->handler,
         reason);
  }
  endpoint_of(token)->returned += 1;
  const op_t opcode = (token.is_request() ? AM_REQUEST_M : AM_REPLY_M) + token.envelope->category;
  reinterpret_cast<void (*)(int, op_t, void*)>(function)(status, opcode, &token);
}

int AM_Poll(eb_t bundle) {
  if (!given(__func__, bundle)) return AM_ERR_BAD_ARG;
  enter(__func__);
  context().am2.serve(bundle);
  context().engine.poll_for_program();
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
  enter(__func__);
  context().am2.serve(nullptr);
  context().engine.wait_until({__func__}, [&] { return context().am2.has_pooled(*bundle); });
  return AM_OK;
}

int AM_GetSourceEndpoint(void* token, en_t* name) {
  if (!given(__func__, token, name)) return AM_ERR_BAD_ARG;
  *name = source_of(token_of(token));
  return AM_OK;
}

int AM_GetDestEndpoint(void* token, ep_t* ep) {
  if (!given(__func__, token, ep)) return AM_ERR_BAD_ARG;
  *ep = endpoint_of(token_of(token));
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
