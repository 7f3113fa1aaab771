/* The state that a thread's inline calls read. Not for direct use. */
#ifndef NABE_ABI_POLL_H
#define NABE_ABI_POLL_H

#include "abi.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef uint64_t __attribute__((__may_alias__)) nabe_word_t;

/* A poll has nothing to do for as long as each of its thread's watched words keeps its value. The
 * library chooses the words, so a program knows nothing of the queues that they lie in. */
typedef struct {
  const nabe_word_t* _word;
  uint64_t _value;
} nabe_watch_t;

typedef struct {
  nabe_watch_t _watches[3];
  const nabe_watch_t* _more; /* null, or a list that ends with a null word */
  uint64_t _idle_polls;
  uint8_t _notice_handler; /* that the next non-contiguous put is to notify, or zero */
} nabe_thread_t;

/* The number is the version of every layout in these abi headers. It is in the symbol's name, so a
 * program that was compiled for other layouts does not link or load. */
#define nabe_thread nabe_thread_v1
extern NABE_THREAD_LOCAL nabe_thread_t nabe_thread;

/* The library sees one idle poll in this many, so that it can yield. */
#define NABE_POLLS_PER_CALL 64

NABE_INLINE int nabe_unchanged(const nabe_watch_t* _watch) {
  return NABE_LIKELY(__atomic_load_n(_watch->_word, __ATOMIC_RELAXED) == _watch->_value);
}

/* If the first word has changed, the others may no longer be mapped. */
NABE_INLINE int nabe_all_quiet(void) {
  const nabe_watch_t* _watch = nabe_thread._watches;
  if (!nabe_unchanged(_watch) || !nabe_unchanged(_watch + 1) || !nabe_unchanged(_watch + 2))
    return 0;
  for (_watch = nabe_thread._more; _watch && _watch->_word; ++_watch) {
    if (!nabe_unchanged(_watch)) return 0;
  }
  return 1;
}

/* Returns whether the poll needs no call, and so has been counted. */
NABE_INLINE int nabe_try_idle_poll(void) {
  uint64_t _polls;
  if (!nabe_all_quiet()) return 0;
  _polls = nabe_thread._idle_polls + 1;
  if (!NABE_LIKELY(_polls % NABE_POLLS_PER_CALL != 0)) return 0;
  __atomic_store_n(&nabe_thread._idle_polls, _polls, __ATOMIC_RELAXED);
  return 1;
}

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
