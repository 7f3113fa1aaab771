// Active messages with a negotiated payload: Prepare, then Commit or Cancel, on one thread.
// A Medium to a neighbour is written straight into its queue.
#ifndef NABE_GEX_NEGOTIATED_H_
#define NABE_GEX_NEGOTIATED_H_

#include "gex_am.h"

NABE_BEGIN_API

#define GASNET_SUPPORTS_AM_CANCEL 20240418L
#define GASNET_SUPPORTS_AM_COMMIT_V2 20240906L

typedef struct nabe_draft* gex_AM_SrcDesc_t;
#define GEX_AM_SRCDESC_NO_OP ((gex_AM_SrcDesc_t)0)

NABE_INLINE void* gex_AM_SrcDescAddr(gex_AM_SrcDesc_t _sd) { return _sd->_address; }
NABE_INLINE size_t gex_AM_SrcDescSize(gex_AM_SrcDesc_t _sd) { return _sd->_size; }

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t _tm, gex_Rank_t _rank, const void* _buffer,
                                             size_t _least, size_t _most, gex_Event_t* _lc,
                                             gex_Flags_t _flags, unsigned int _args);
gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t _tm, gex_Rank_t _rank, const void* _buffer,
                                           size_t _least, size_t _most, void* _to, gex_Event_t* _lc,
                                           gex_Flags_t _flags, unsigned int _args);
gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t _token, const void* _buffer, size_t _least,
                                           size_t _most, gex_Event_t* _lc, gex_Flags_t _flags,
                                           unsigned int _args);
gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t _token, const void* _buffer, size_t _least,
                                         size_t _most, void* _to, gex_Event_t* _lc,
                                         gex_Flags_t _flags, unsigned int _args);

int gex_AM_CancelRequestMedium(gex_AM_SrcDesc_t _sd, gex_Flags_t _flags);
int gex_AM_CancelRequestLong(gex_AM_SrcDesc_t _sd, gex_Flags_t _flags);
int gex_AM_CancelReplyMedium(gex_AM_SrcDesc_t _sd, gex_Flags_t _flags);
int gex_AM_CancelReplyLong(gex_AM_SrcDesc_t _sd, gex_Flags_t _flags);

// `_traits` are the GEX_FLAG_AM_ bits that the call's name stands for.
int nabe_commit(gex_AM_SrcDesc_t _sd, unsigned _traits, unsigned _head, const int32_t* _words,
                size_t _bytes, void* _to);

#define NABE_DEFINE_COMMITS_ON(M, Way, WAY)                                                       \
  NABE_INLINE int gex_AM_Commit##Way##Medium##M##_v2(gex_AM_SrcDesc_t _sd,                        \
                                                     gex_AM_Index_t _handler, size_t _bytes,      \
                                                     gex_Flags_t _flags NABE_PARAMETERS(M)) {     \
    NABE_WORDS(M)                                                                                 \
    return nabe_commit(_sd, GEX_FLAG_AM_##WAY | GEX_FLAG_AM_MEDIUM,                               \
                       NABE_HEAD(M, _handler, _flags), NABE_WORDS_OR_NULL(M), _bytes, NULL);      \
  }                                                                                               \
  NABE_INLINE int gex_AM_Commit##Way##Long##M##_v2(gex_AM_SrcDesc_t _sd, gex_AM_Index_t _handler, \
                                                   size_t _bytes, void* _to,                      \
                                                   gex_Flags_t _flags NABE_PARAMETERS(M)) {       \
    NABE_WORDS(M)                                                                                 \
    return nabe_commit(_sd, GEX_FLAG_AM_##WAY | GEX_FLAG_AM_LONG, NABE_HEAD(M, _handler, _flags), \
                       NABE_WORDS_OR_NULL(M), _bytes, _to);                                       \
  }                                                                                               \
  NABE_INLINE void gex_AM_Commit##Way##Medium##M(gex_AM_SrcDesc_t _sd, gex_AM_Index_t _handler,   \
                                                 size_t _bytes NABE_PARAMETERS(M)) {              \
    gex_AM_Commit##Way##Medium##M##_v2(_sd, _handler, _bytes, 0 NABE_ARGUMENTS(M));               \
  }                                                                                               \
  NABE_INLINE void gex_AM_Commit##Way##Long##M(gex_AM_SrcDesc_t _sd, gex_AM_Index_t _handler,     \
                                               size_t _bytes, void* _to NABE_PARAMETERS(M)) {     \
    gex_AM_Commit##Way##Long##M##_v2(_sd, _handler, _bytes, _to, 0 NABE_ARGUMENTS(M));            \
  }
#define NABE_DEFINE_COMMITS(M) \
  NABE_DEFINE_COMMITS_ON(M, Request, REQUEST) NABE_DEFINE_COMMITS_ON(M, Reply, REPLY)
NABE_EACH_COUNT(NABE_DEFINE_COMMITS)

#define gex_AM_CommitRequestMedium(sd, h, ...) \
  NABE_COUNTED(gex_AM_CommitRequestMedium, , __VA_ARGS__)(sd, h, __VA_ARGS__)
#define gex_AM_CommitReplyMedium(sd, h, ...) \
  NABE_COUNTED(gex_AM_CommitReplyMedium, , __VA_ARGS__)(sd, h, __VA_ARGS__)
#define gex_AM_CommitRequestLong(sd, h, n, ...) \
  NABE_COUNTED(gex_AM_CommitRequestLong, , __VA_ARGS__)(sd, h, n, __VA_ARGS__)
#define gex_AM_CommitReplyLong(sd, h, n, ...) \
  NABE_COUNTED(gex_AM_CommitReplyLong, , __VA_ARGS__)(sd, h, n, __VA_ARGS__)
#define gex_AM_CommitRequestMedium_v2(sd, h, n, ...) \
  NABE_COUNTED(gex_AM_CommitRequestMedium, _v2, __VA_ARGS__)(sd, h, n, __VA_ARGS__)
#define gex_AM_CommitReplyMedium_v2(sd, h, n, ...) \
  NABE_COUNTED(gex_AM_CommitReplyMedium, _v2, __VA_ARGS__)(sd, h, n, __VA_ARGS__)
#define gex_AM_CommitRequestLong_v2(sd, h, n, to, ...) \
  NABE_COUNTED(gex_AM_CommitRequestLong, _v2, __VA_ARGS__)(sd, h, n, to, __VA_ARGS__)
#define gex_AM_CommitReplyLong_v2(sd, h, n, to, ...) \
  NABE_COUNTED(gex_AM_CommitReplyLong, _v2, __VA_ARGS__)(sd, h, n, to, __VA_ARGS__)

NABE_END_API
#endif
