#include <sched.h>

#include <cerrno>
#include <cstring>

#include "core/base/fail.h"
#include "nabe/tools_threads.h"

namespace {

void require(const char* call, int error) {
  if (error != 0) [[unlikely]]
    nabe::fail(call, "%s", std::strerror(error));
}

// GASNETT_RWLOCK_INITIALIZER relies on pthreads' own being all zeros, as in glibc and musl.
pthread_rwlock_t* native(gasnett_rwlock_t* lock) {
  static_assert(sizeof(pthread_rwlock_t) <= sizeof *lock);
  static_assert(alignof(pthread_rwlock_t) <= alignof(gasnett_rwlock_t));
  return reinterpret_cast<pthread_rwlock_t*>(lock);
}

}  // namespace

void gasnett_mutex_init(gasnett_mutex_t* mutex) {
  require(__func__, pthread_mutex_init(mutex, nullptr));
}
void gasnett_mutex_destroy(gasnett_mutex_t* mutex) {
  require(__func__, pthread_mutex_destroy(mutex));
}
int gasnett_mutex_destroy_ignoreerr(gasnett_mutex_t* mutex) { return pthread_mutex_destroy(mutex); }
void gasnett_mutex_lock(gasnett_mutex_t* mutex) { require(__func__, pthread_mutex_lock(mutex)); }
int gasnett_mutex_trylock(gasnett_mutex_t* mutex) { return pthread_mutex_trylock(mutex); }
void gasnett_mutex_unlock(gasnett_mutex_t* mutex) {
  require(__func__, pthread_mutex_unlock(mutex));
}

void gasnett_cond_init(gasnett_cond_t* cond) {
  require(__func__, pthread_cond_init(cond, nullptr));
}
void gasnett_cond_destroy(gasnett_cond_t* cond) { require(__func__, pthread_cond_destroy(cond)); }
void gasnett_cond_signal(gasnett_cond_t* cond) { require(__func__, pthread_cond_signal(cond)); }
void gasnett_cond_broadcast(gasnett_cond_t* cond) {
  require(__func__, pthread_cond_broadcast(cond));
}
void gasnett_cond_wait(gasnett_cond_t* cond, gasnett_mutex_t* mutex) {
  require(__func__, pthread_cond_wait(cond, mutex));
}

void gasnett_rwlock_init(gasnett_rwlock_t* lock) {
  require(__func__, pthread_rwlock_init(native(lock), nullptr));
}
void gasnett_rwlock_destroy(gasnett_rwlock_t* lock) {
  require(__func__, pthread_rwlock_destroy(native(lock)));
}
void gasnett_rwlock_rdlock(gasnett_rwlock_t* lock) {
  int error = 0;
  while ((error = pthread_rwlock_rdlock(native(lock))) == EAGAIN)
    sched_yield();  // too many readers
  require(__func__, error);
}
void gasnett_rwlock_wrlock(gasnett_rwlock_t* lock) {
  require(__func__, pthread_rwlock_wrlock(native(lock)));
}
int gasnett_rwlock_tryrdlock(gasnett_rwlock_t* lock) {
  return pthread_rwlock_tryrdlock(native(lock));
}
int gasnett_rwlock_trywrlock(gasnett_rwlock_t* lock) {
  return pthread_rwlock_trywrlock(native(lock));
}
void gasnett_rwlock_unlock(gasnett_rwlock_t* lock) {
  require(__func__, pthread_rwlock_unlock(native(lock)));
}
