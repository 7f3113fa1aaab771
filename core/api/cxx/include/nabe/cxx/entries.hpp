// What the C++ API needs from the library besides the GASNet-EX calls. Not for direct use.
#pragma once

#if !defined(GASNET_SEQ) && !defined(GASNET_PAR) && !defined(GASNET_PARSYNC)
#define GASNET_PAR 1
#endif

#include <gasnet_coll.h>
#include <gasnet_ratomic.h>

NABE_BEGIN_API

[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void nabe_cxx_fail(const char* call,
                                                                      const char* format, ...);
// Returns whether this call joined the job, or only found it joined.
bool nabe_cxx_join(size_t segment_bytes, uint32_t ranks, bool threaded);
void nabe_cxx_finalize();
void nabe_cxx_quiesce(const char* call);
// An exception is destroying `what`, which needs the other ranks. Dooms the job, and returns.
void nabe_cxx_abandon(const char* what);
gex_TM_t nabe_cxx_world(const char* call);

// Blocks. `operands` holds two values, and `result` has room for one.
void nabe_cxx_atomic(nabe_type type, gex_OP_t op, gex_Rank_t rank, void* address,
                     const void* operands, void* result);

// A typed message's body is its span's elements, then `words`, of which the last is the handler's.
enum { NABE_CXX_MOST_WORDS = 30 };
struct nabe_cxx_handler {
  void (*invoke)(gex_Token_t token, const void* body, size_t size, void* function);
  void* function;
  uint64_t signature;
};
// Collective. Gives the handler's word, before any message for it can arrive.
void nabe_cxx_add_handler(const nabe_cxx_handler* handler, int32_t* word);
// Collective. Quiesces, before a handler is removed.
void nabe_cxx_drain_handler();
void nabe_cxx_remove_handler(int32_t word);
// Each returns zero.
int nabe_cxx_request(gex_Rank_t rank, const int32_t* words, size_t count, const void* span,
                     size_t span_bytes);
int nabe_cxx_request_words(gex_Rank_t rank, const int32_t* words, size_t count);
int nabe_cxx_reply(gex_Token_t token, const int32_t* words, size_t count, const void* span,
                   size_t span_bytes);
// Ends the job over a message that has arrived.
[[gnu::cold]] void nabe_cxx_refuse(gex_Token_t token, size_t size, const char* problem);
gex_Rank_t nabe_cxx_source(gex_Token_t token);

NABE_END_API
