// Mutexes, condition variables, reader-writer locks and thread keys, over pthreads.
// They are real in every threading mode. None is recursive or works between processes, and an
// error that the caller is not handed ends the job.
#ifndef NABE_TOOLS_THREADS_H_
#define NABE_TOOLS_THREADS_H_

#include <pthread.h>

#include "tools_annotations.h"

typedef pthread_mutex_t gasnett_mutex_t;
typedef pthread_cond_t gasnett_cond_t;
// Room for a pthread_rwlock_t, which <pthread.h> hides from strict ISO C.
typedef struct nabe_rwlock {
  unsigned long _words[8];
} gasnett_rwlock_t;

#define GASNETT_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define GASNETT_COND_INITIALIZER PTHREAD_COND_INITIALIZER
#define GASNETT_RWLOCK_INITIALIZER {{0}}

#pragma GCC visibility push(default)
GASNETT_BEGIN_EXTERNC

// Each try returns zero if it took the lock, and otherwise pthreads' error number.
void gasnett_mutex_init(gasnett_mutex_t* _mutex);
void gasnett_mutex_destroy(gasnett_mutex_t* _mutex);
int gasnett_mutex_destroy_ignoreerr(gasnett_mutex_t* _mutex);
void gasnett_mutex_lock(gasnett_mutex_t* _mutex);
int gasnett_mutex_trylock(gasnett_mutex_t* _mutex);
void gasnett_mutex_unlock(gasnett_mutex_t* _mutex);

void gasnett_cond_init(gasnett_cond_t* _cond);
void gasnett_cond_destroy(gasnett_cond_t* _cond);
void gasnett_cond_signal(gasnett_cond_t* _cond);
void gasnett_cond_broadcast(gasnett_cond_t* _cond);
// Does not poll, and may return without a signal.
void gasnett_cond_wait(gasnett_cond_t* _cond, gasnett_mutex_t* _mutex);

void gasnett_rwlock_init(gasnett_rwlock_t* _lock);
void gasnett_rwlock_destroy(gasnett_rwlock_t* _lock);
void gasnett_rwlock_rdlock(gasnett_rwlock_t* _lock);
void gasnett_rwlock_wrlock(gasnett_rwlock_t* _lock);
int gasnett_rwlock_tryrdlock(gasnett_rwlock_t* _lock);
int gasnett_rwlock_trywrlock(gasnett_rwlock_t* _lock);
void gasnett_rwlock_unlock(gasnett_rwlock_t* _lock);

GASNETT_END_EXTERNC
#pragma GCC visibility pop

// Only GASNet's debug build checks these.
#define gasnett_mutex_assertlocked(mutex) ((void)sizeof(mutex))
#define gasnett_mutex_assertunlocked(mutex) ((void)sizeof(mutex))
#define gasnett_rwlock_assertlocked(lock) ((void)sizeof(lock))
#define gasnett_rwlock_assertrdlocked(lock) ((void)sizeof(lock))
#define gasnett_rwlock_assertwrlocked(lock) ((void)sizeof(lock))
#define gasnett_rwlock_assertunlocked(lock) ((void)sizeof(lock))

// A key is a thread-local pointer that starts as null, so it needs no initialisation.
#define NABE_THREADKEY(key) nabe_threadkey_##key
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration.
#define GASNETT_THREADKEY_DEFINE(key) __thread void* NABE_THREADKEY(key)
#define GASNETT_THREADKEY_DECLARE(key) extern GASNETT_THREADKEY_DEFINE(key)
#define gasnett_threadkey_get(key) ((void*)NABE_THREADKEY(key))
#define gasnett_threadkey_set(key, value) ((void)(NABE_THREADKEY(key) = (value)))
#define gasnett_threadkey_init(key) ((void)gasnett_threadkey_get(key))
#define gasnett_threadkey_get_noinit gasnett_threadkey_get
#define gasnett_threadkey_set_noinit gasnett_threadkey_set

#endif  // NABE_TOOLS_THREADS_H_
