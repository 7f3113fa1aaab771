// Requests and replies: each puts an envelope after its payload, and takes the core's send path.
#include "core/api/am2/front.h"

using namespace nabe;
using namespace nabe::am2;
using am::Channel;

namespace {

constexpr std::array<std::array<const char*, amudp_NumCategories>, pshm::kChannels> kCalls = {
    {{"AM_Request", "AM_RequestI", "AM_RequestXfer"}, {"AM_Reply", "AM_ReplyI", "AM_ReplyXfer"}}};

struct Content {
  amudp_category_t category;
  const int32_t* words;  // the handler's, then the arguments
  unsigned args;
  const void* data = nullptr;
  size_t size = 0;
  uint64_t offset = 0;
};

amudp_category_t category_of(const int32_t* words) {
  return words[0] >> 8 == amudp_Long ? amudp_Long : amudp_Medium;
}

void count(amudp_ep& ep, Channel channel, const Content& content) {
  Traffic& traffic = ep.traffic[index(channel)][content.category];
  traffic.sent += 1;
  traffic.bytes_sent += content.size + content.args * sizeof(am::Arg);
}

// With no payload before it, the route can be read from where it is.
am::Outgoing short_message(const Route& route, const Content& content) {
  return {am::kAm2Handler,
          am::kMedium,
          static_cast<uint8_t>(content.args),
          {content.words, content.args + 1},
          &route,
          sizeof route};
}

bool is_mapped(ep_t ep, amudp_node_t to) {
  return ep && to < ep->translations.size() && ep->translations[to].peer;
}

// Calls send(message, options).
template <Channel kChannel, bool kIsShort, class Send>
[[gnu::always_inline]] inline int post(amudp_ep& ep, const Route& route, const Content& content,
                                       Send&& send) {
  const char* call = kCalls[index(kChannel)][content.category];
  const auto args = static_cast<uint8_t>(content.args);
  if (content.size > AMUDP_MAX_MEDIUM) [[unlikely]] {
    return refuse(AM_ERR_BAD_ARG, call, "a payload of %zu bytes is over the limit of %d; split it",
                  content.size, AMUDP_MAX_MEDIUM);
  }
  if (content.size != 0 && !given(call, content.data)) [[unlikely]]
    return AM_ERR_BAD_ARG;
  count(ep, kChannel, content);

  const std::span words(content.words, content.args + 1);
  if constexpr (kIsShort) {
    send(short_message(route, content), call);
  } else {
    constexpr size_t kBefore = (sizeof content.offset + sizeof route) / sizeof(am::Arg);
    std::array<am::Arg, kBefore + 1 + am::kMaxArgs> tail;
    auto* bytes = reinterpret_cast<std::byte*>(tail.data());
    std::memcpy(bytes, &content.offset, sizeof content.offset);
    std::memcpy(bytes + sizeof content.offset, &route, sizeof route);
    am::write_words(bytes + kBefore * sizeof(am::Arg), words);
    const size_t unused =
        (sizeof content.offset - offset_bytes(content.category)) / sizeof(am::Arg);
    send(am::Outgoing{am::kAm2Handler, am::kMedium, args,
                      std::span(tail).subspan(unused, kBefore - unused + words.size()),
                      content.data, content.size},
         call);
  }
  return AM_OK;
}

template <bool kIsShort>
[[gnu::always_inline]] inline int request(ep_t ep, amudp_node_t to, const Content& content) {
  const char* call = kCalls[0][content.category];
  enter(call);
  if (!is_mapped(ep, to)) [[unlikely]] {
    mapped(ep, to, call);
    return AM_ERR_BAD_ARG;
  }
  const Translation& translation = ep->translations[to];
  served = ep->bundle;  // a request may poll
  return post<Channel::kRequest, kIsShort>(
      *ep, translation.route, content,
      [&](const am::Outgoing& message, const char* name) __attribute__((always_inline)) {
        am::send(Channel::kRequest, *translation.peer, message, {name});
      });
}

template <bool kIsShort>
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
  return post<Channel::kReply, kIsShort>(
      *token.endpoint, token.envelope->route, content,
      [&](const am::Outgoing& message, const char* name)
          __attribute__((always_inline)) { am::reply(&token.core, message, {name}); });
}

[[gnu::noinline]] int request_any_short(ep_t ep, amudp_node_t to, const int32_t* words,
                                        unsigned args) {
  return request<true>(ep, to, {amudp_Short, words, args});
}

}  // namespace

// Takes a valid message that fits a slot, with no stack frame, and leaves all else to the above.
int nabe_am2_request(ep_t ep, amudp_node_t to, const int32_t* words, unsigned args) {
  static_assert(AM_OK == 0);
  const auto otherwise = [=] { return request_any_short(ep, to, words, args); };
  if (this_thread.restrictions != 0 || !is_mapped(ep, to)) [[unlikely]]
    return otherwise();
  const Translation& translation = ep->translations[to];
  const Content content = {amudp_Short, words, args};
  served = ep->bundle;
  return am::send_by_lane<pshm::Lane::Slot::kInline>(
      Channel::kRequest, *translation.peer, short_message(translation.route, content), false,
      otherwise, [&] { count(*ep, Channel::kRequest, content); });
}

int nabe_am2_request_data(ep_t ep, amudp_node_t to, const int32_t* words, unsigned args,
                          const void* from, size_t bytes, uintptr_t offset) {
  return request<false>(ep, to, {category_of(words), words, args, from, bytes, offset});
}

int nabe_am2_reply(void* token, const int32_t* words, unsigned args) {
  return reply<true>(token, {amudp_Short, words, args});
}

int nabe_am2_reply_data(void* token, const int32_t* words, unsigned args, const void* from,
                        size_t bytes, uintptr_t offset) {
  return reply<false>(token, {category_of(words), words, args, from, bytes, offset});
}
