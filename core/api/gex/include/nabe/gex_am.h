// Sending active messages. Each numbered call gathers its arguments and makes one library call.
// The limits are the same for every peer, and a Medium's source is reusable on return.
#ifndef NABE_GEX_AM_H_
#define NABE_GEX_AM_H_

#include "arguments.h"
#include "gex_handlers.h"

NABE_BEGIN_API

#define gex_AM_MaxArgs() 16U
#define gex_AM_LUBRequestMedium() ((size_t)65416)
#define gex_AM_LUBReplyMedium() gex_AM_LUBRequestMedium()
#define gex_AM_LUBRequestLong() ((size_t)0x7fffffff)
#define gex_AM_LUBReplyLong() gex_AM_LUBRequestLong()

NABE_INLINE size_t nabe_am_limit(const void* _peer, gex_Rank_t _rank, const gex_Event_t* _lc,
                                 gex_Flags_t _flags, unsigned _args, size_t _limit) {
  (void)_peer, (void)_rank, (void)_lc, (void)_args;
  return _flags & GEX_FLAG_AM_PREPARE_LEAST_ALLOC ? gex_AM_LUBRequestMedium() : _limit;
}
#define gex_AM_MaxRequestMedium(tm, rank, lc, flags, args) \
  nabe_am_limit(tm, rank, lc, flags, args, gex_AM_LUBRequestMedium())
#define gex_AM_MaxRequestLong(tm, rank, lc, flags, args) \
  nabe_am_limit(tm, rank, lc, flags, args, gex_AM_LUBRequestLong())
#define gex_AM_MaxReplyMedium gex_AM_MaxRequestMedium
#define gex_AM_MaxReplyLong gex_AM_MaxRequestLong
#define gex_Token_MaxReplyMedium(token, lc, flags, args) \
  gex_AM_MaxReplyMedium(token, 0, lc, flags, args)
#define gex_Token_MaxReplyLong(token, lc, flags, args) \
  gex_AM_MaxReplyLong(token, 0, lc, flags, args)

// The handler, the number of arguments and GEX_FLAG_IMMEDIATE, in one register.
#define NABE_HEAD(M, handler, flags) \
  ((unsigned)(handler) | (M) << 8 | ((flags) & GEX_FLAG_IMMEDIATE) << 16)

int nabe_request_short(gex_TM_t _tm, gex_Rank_t _rank, unsigned _head, const int32_t* _words);
int nabe_request_medium(gex_TM_t _tm, gex_Rank_t _rank, unsigned _head, const int32_t* _words,
                        const void* _from, size_t _bytes);
int nabe_request_long(gex_TM_t _tm, gex_Rank_t _rank, unsigned _head, const int32_t* _words,
                      const void* _from, size_t _bytes, void* _to, gex_Event_t* _lc);
int nabe_reply_short(gex_Token_t _token, unsigned _head, const int32_t* _words);
int nabe_reply_medium(gex_Token_t _token, unsigned _head, const int32_t* _words, const void* _from,
                      size_t _bytes);
int nabe_reply_long(gex_Token_t _token, unsigned _head, const int32_t* _words, const void* _from,
                    size_t _bytes, void* _to, gex_Event_t* _lc);

#define NABE_TO_Request gex_TM_t _tm, gex_Rank_t _rank
#define NABE_TO_Reply gex_Token_t _token
#define NABE_PASS_Request _tm, _rank
#define NABE_PASS_Reply _token

#define NABE_DEFINE_SENDS_ON(M, Way, way)                                                          \
  NABE_INLINE int gex_AM_##Way##Short##M(NABE_TO_##Way, gex_AM_Index_t _handler,                   \
                                         gex_Flags_t _flags NABE_PARAMETERS(M)) {                  \
    NABE_WORDS(M)                                                                                  \
    return nabe_##way##_short(NABE_PASS_##Way, NABE_HEAD(M, _handler, _flags),                     \
                              NABE_WORDS_OR_NULL(M));                                              \
  }                                                                                                \
  NABE_INLINE int gex_AM_##Way##Medium##M(NABE_TO_##Way, gex_AM_Index_t _handler,                  \
                                          const void* _from, size_t _bytes, gex_Event_t* _lc,      \
                                          gex_Flags_t _flags NABE_PARAMETERS(M)) {                 \
    NABE_WORDS(M)                                                                                  \
    nabe_complete_locally(_lc);                                                                    \
    return nabe_##way##_medium(NABE_PASS_##Way, NABE_HEAD(M, _handler, _flags),                    \
                               NABE_WORDS_OR_NULL(M), _from, _bytes);                              \
  }                                                                                                \
  NABE_INLINE int gex_AM_##Way##Long##M(NABE_TO_##Way, gex_AM_Index_t _handler, const void* _from, \
                                        size_t _bytes, void* _to, gex_Event_t* _lc,                \
                                        gex_Flags_t _flags NABE_PARAMETERS(M)) {                   \
    NABE_WORDS(M)                                                                                  \
    return nabe_##way##_long(NABE_PASS_##Way, NABE_HEAD(M, _handler, _flags),                      \
                             NABE_WORDS_OR_NULL(M), _from, _bytes, _to, _lc);                      \
  }
#define NABE_DEFINE_SENDS(M) \
  NABE_DEFINE_SENDS_ON(M, Request, request) NABE_DEFINE_SENDS_ON(M, Reply, reply)
NABE_EACH_COUNT(NABE_DEFINE_SENDS)

#define gex_AM_RequestShort(tm, rank, h, ...) \
  NABE_COUNTED(gex_AM_RequestShort, , __VA_ARGS__)(tm, rank, h, __VA_ARGS__)
#define gex_AM_RequestMedium(tm, rank, h, from, n, lc, ...) \
  NABE_COUNTED(gex_AM_RequestMedium, , __VA_ARGS__)(tm, rank, h, from, n, lc, __VA_ARGS__)
#define gex_AM_RequestLong(tm, rank, h, from, n, to, lc, ...) \
  NABE_COUNTED(gex_AM_RequestLong, , __VA_ARGS__)(tm, rank, h, from, n, to, lc, __VA_ARGS__)
#define gex_AM_ReplyShort(token, h, ...) \
  NABE_COUNTED(gex_AM_ReplyShort, , __VA_ARGS__)(token, h, __VA_ARGS__)
#define gex_AM_ReplyMedium(token, h, from, n, lc, ...) \
  NABE_COUNTED(gex_AM_ReplyMedium, , __VA_ARGS__)(token, h, from, n, lc, __VA_ARGS__)
#define gex_AM_ReplyLong(token, h, from, n, to, lc, ...) \
  NABE_COUNTED(gex_AM_ReplyLong, , __VA_ARGS__)(token, h, from, n, to, lc, __VA_ARGS__)

NABE_END_API
#endif
