// Memory barriers between threads, and between processes that share memory.
// A write barrier is a release fence and a read barrier is an acquire fence. Only the full barrier
// also orders a store before a later load.
#ifndef NABE_TOOLS_FENCES_H_
#define NABE_TOOLS_FENCES_H_

#include "tools_mode.h"

#define gasnett_compiler_fence() __asm__ __volatile__("" : : : "memory")

#define gasnett_local_wmb() __atomic_thread_fence(__ATOMIC_RELEASE)
#define gasnett_local_rmb() __atomic_thread_fence(__ATOMIC_ACQUIRE)
#define gasnett_local_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)

// These vanish from a client without threads.
#define gasnett_weak_wmb() (NABE_THREADED ? gasnett_local_wmb() : (void)0)
#define gasnett_weak_rmb() (NABE_THREADED ? gasnett_local_rmb() : (void)0)
#define gasnett_weak_mb() (NABE_THREADED ? gasnett_local_mb() : (void)0)

#ifdef __aarch64__
#define gasnett_spinloop_hint() __asm__ __volatile__("yield" : : : "memory")
#else
#define gasnett_spinloop_hint() __asm__ __volatile__("pause" : : : "memory")
#endif

#endif  // NABE_TOOLS_FENCES_H_
