/* What lets a poll that has nothing to do return without a call. Not for direct use. */
#ifndef NABE_ABI_POLL_H
#define NABE_ABI_POLL_H

#include <nabe/abi.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* A queue has a message once `_stamp` has reached `_least`. */
typedef struct __attribute__((__aligned__(64))) {
  const uint32_t* _stamp;
  uint32_t _least;
} nabe_watch_t;

/* Where a thread looks. The other pointers are good once its restrictions are zero. */
typedef struct {
  const uint32_t* _restrictions;
  const uint32_t* _wanted; /* two words, which are zero unless there is work besides messages */
  const uint32_t* _door;   /* two sets of queues in use; in the first, the upper half is work */
  const nabe_watch_t* _queues;
  uint64_t* _idle_polls;
} nabe_lookout_t;
extern NABE_THREAD_LOCAL nabe_lookout_t nabe_lookout;

/* The library sees one idle poll in this many, so that it can yield. */
#define NABE_POLLS_PER_CALL 64

#define NABE_PEEK(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)

/* Whether this thread may poll, and would find nothing. */
NABE_INLINE int nabe_all_quiet(void) {
  const nabe_lookout_t _at = nabe_lookout;
  uint32_t _busy;
  if (!NABE_LIKELY(*_at._restrictions == 0)) return 0;
  _busy = NABE_PEEK(_at._door[0]);
  if (!NABE_LIKELY((NABE_PEEK(_at._wanted[0]) | NABE_PEEK(_at._wanted[1]) | _busy >> 16) == 0))
    return 0;
  for (_busy |= NABE_PEEK(_at._door[1]); _busy != 0; _busy &= _busy - 1) {
    const nabe_watch_t* const _queue = _at._queues + (unsigned)__builtin_ctz(_busy);
    const uint32_t _least = __atomic_load_n(&_queue->_least, __ATOMIC_ACQUIRE);
    const uint32_t* const _stamp = NABE_PEEK(_queue->_stamp);
    if (!NABE_LIKELY((int32_t)(NABE_PEEK(*_stamp) - _least) < 0)) return 0;
  }
  return 1;
}

/* Returns whether the poll needs no call, and so has been counted. */
NABE_INLINE int nabe_try_idle_poll(void) {
  uint64_t _polls;
  if (!nabe_all_quiet()) return 0;
  _polls = NABE_PEEK(*nabe_lookout._idle_polls) + 1;
  if (!NABE_LIKELY(_polls % NABE_POLLS_PER_CALL != 0)) return 0;
  __atomic_store_n(nabe_lookout._idle_polls, _polls, __ATOMIC_RELAXED);
  return 1;
}

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
