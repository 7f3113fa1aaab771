// Requests and replies.
#include "core/api/am2/front.h"

using namespace nabe;
using namespace nabe::am2;

namespace {

constexpr std::array<std::array<const char*, amudp_NumCategories>, pshm::kChannels> kCalls = {
    {{"AM_Request", "AM_RequestI", "AM_RequestXfer"}, {"AM_Reply", "AM_ReplyI", "AM_ReplyXfer"}}};

Category category_of(const int32_t* words) {
  return words[0] >> 8 == amudp_Long ? kTransfer : kMedium;
}

bool is_mapped(ep_t ep, amudp_node_t to) {
  return ep && to < ep->translations.size() && ep->translations[to].peer;
}

bool is_sendable(const Content& content, const char* call) {
  if (content.size <= AMUDP_MAX_MEDIUM) [[likely]]
    return content.size == 0 || given(call, content.data);
  return !refuse(AM_ERR_BAD_ARG, call, "a payload of %zu bytes is over the limit of %d; split it",
                 content.size, AMUDP_MAX_MEDIUM);
}

[[gnu::always_inline]] inline int request(ep_t ep, amudp_node_t to, const Content& content) {
  const char* call = kCalls[0][content.category];
  enter(call);
  if (!is_mapped(ep, to)) [[unlikely]] {
    mapped(ep, to, call);
    return AM_ERR_BAD_ARG;
  }
  const Translation& translation = ep->translations[to];
  if (!is_sendable(content, call)) return AM_ERR_BAD_ARG;
  context().am2.served = ep->bundle;  // a request may poll
  Endpoints::pack(*ep, Channel::kRequest, translation.route, content,
                  [&](const am::Outgoing& message) __attribute__((always_inline)) {
                    context().messenger.send(Channel::kRequest, *translation.peer, message, {call});
                  });
  return AM_OK;
}

[[gnu::always_inline]] inline int reply(void* handle, const Content& content) {
  const char* call = kCalls[1][content.category];
  if (!given(call, handle)) [[unlikely]]
    return AM_ERR_BAD_ARG;
  Token& token = *static_cast<Token*>(handle);
  if (token.core.replied || !token.on_request_channel() || token.returned()) [[unlikely]] {
    return refuse(AM_ERR_RESOURCE, call, "%s",
                  token.core.replied ? "the handler has already replied to this request"
                                     : "only a request's handler may reply");
  }
  if (!is_sendable(content, call)) return AM_ERR_BAD_ARG;
  Endpoints::pack(*token.endpoint, Channel::kReply, token.envelope->route, content,
                  [&](const am::Outgoing& message) __attribute__((always_inline)) {
                    context().messenger.reply(&token.core, message, {call});
                  });
  return AM_OK;
}

[[gnu::noinline]] int request_any_short(ep_t ep, amudp_node_t to, const int32_t* words,
                                        unsigned args) {
  return request(ep, to, {kShort, words, args});
}

}  // namespace

// Takes a valid message that fits a slot, with no stack frame, and leaves all else to the above.
int nabe_am2_request(ep_t ep, amudp_node_t to, const int32_t* words, unsigned args) {
  static_assert(AM_OK == 0);
  const auto otherwise = [=] { return request_any_short(ep, to, words, args); };
  if (this_thread.restrictions != 0 || !is_mapped(ep, to)) [[unlikely]]
    return otherwise();
  const Translation& translation = ep->translations[to];
  const Content content = {kShort, words, args};
  context().am2.served = ep->bundle;
  return context().messenger.send_inline<pshm::Lane::Slot::kInline>(
      Channel::kRequest, *translation.peer, Endpoints::short_message(translation.route, content),
      false, otherwise, [&] { Endpoints::count(*ep, Channel::kRequest, content); });
}

int nabe_am2_request_data(ep_t ep, amudp_node_t to, const int32_t* words, unsigned args,
                          const void* from, size_t bytes, uintptr_t offset) {
  return request(ep, to, {category_of(words), words, args, from, bytes, offset});
}

int nabe_am2_reply(void* token, const int32_t* words, unsigned args) {
  return reply(token, {kShort, words, args});
}

int nabe_am2_reply_data(void* token, const int32_t* words, unsigned args, const void* from,
                        size_t bytes, uintptr_t offset) {
  return reply(token, {category_of(words), words, args, from, bytes, offset});
}
