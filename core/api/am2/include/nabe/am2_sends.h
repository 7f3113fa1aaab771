// AM-2's requests and replies, from AM_Request0 to AM_ReplyXfer16. Part of amudp.h.
// Each gathers its arguments and makes one library call; its source is reusable on return.
#ifndef NABE_AM2_SENDS_H_
#define NABE_AM2_SENDS_H_

#include <amudp.h>
#include <nabe/arguments.h>

NABE_BEGIN_API

// `_words` are the handler with its category above it, then `_args` arguments.
int nabe_am2_request(ep_t _ep, amudp_node_t _index, const int32_t* _words, unsigned _args);
int nabe_am2_request_data(ep_t _ep, amudp_node_t _index, const int32_t* _words, unsigned _args,
                          const void* _from, size_t _bytes, uintptr_t _offset);
int nabe_am2_reply(void* _token, const int32_t* _words, unsigned _args);
int nabe_am2_reply_data(void* _token, const int32_t* _words, unsigned _args, const void* _from,
                        size_t _bytes, uintptr_t _offset);

#define NABE_AM2_TO_request ep_t _ep, amudp_node_t _index
#define NABE_AM2_TO_reply void* _token  // NOLINT(bugprone-macro-parentheses)
#define NABE_AM2_PASS_request _ep, _index
#define NABE_AM2_PASS_reply _token
#define NABE_AM2_WORDS(M, Category) \
  const int32_t _words[] = {_handler | amudp_##Category << 8 NABE_ARGUMENTS(M)};

#define NABE_AM2_DEFINE_XFER(M, Name, way)                                                \
  NABE_INLINE int AM_##Name##M(NABE_AM2_TO_##way, uintptr_t _offset, handler_t _handler,  \
                               const void* _from, size_t _bytes NABE_PARAMETERS(M)) {     \
    NABE_AM2_WORDS(M, Long)                                                               \
    return nabe_am2_##way##_data(NABE_AM2_PASS_##way, _words, M, _from, _bytes, _offset); \
  }
#define NABE_AM2_DEFINE_ON(M, Way, way)                                                    \
  NABE_INLINE int AM_##Way##M(NABE_AM2_TO_##way, handler_t _handler NABE_PARAMETERS(M)) {  \
    NABE_AM2_WORDS(M, Short)                                                               \
    return nabe_am2_##way(NABE_AM2_PASS_##way, _words, M);                                 \
  }                                                                                        \
  NABE_INLINE int AM_##Way##I##M(NABE_AM2_TO_##way, handler_t _handler, const void* _from, \
                                 size_t _bytes NABE_PARAMETERS(M)) {                       \
    NABE_AM2_WORDS(M, Medium)                                                              \
    return nabe_am2_##way##_data(NABE_AM2_PASS_##way, _words, M, _from, _bytes, 0);        \
  }                                                                                        \
  NABE_AM2_DEFINE_XFER(M, Way##Xfer, way)
#define NABE_AM2_DEFINE(M)                \
  NABE_AM2_DEFINE_ON(M, Request, request) \
  NABE_AM2_DEFINE_ON(M, Reply, reply) NABE_AM2_DEFINE_XFER(M, RequestXferAsync, request)
NABE_EACH_COUNT(NABE_AM2_DEFINE)

NABE_END_API
#endif
