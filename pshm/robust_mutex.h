// A mutex between processes. Whoever locks it next learns that its holder has died.
#pragma once

#include <pthread.h>

namespace nabe::pshm {

inline void initialize_robust(pthread_mutex_t& mutex) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &attributes);
}

}  // namespace nabe::pshm
